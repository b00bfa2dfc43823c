#include "compiler/shader/spirv/legalise.hpp"

#include <mlir/IR/Verifier.h>

#include "compiler/ir/location.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/shader/hidden_zero.hpp"
#include "compiler/shader/shader_passes.hpp"
#include "compiler/shader/spirv/collectives.hpp"
#include "compiler/shader/spirv/instructions.hpp"
#include "compiler/shader/spirv/memory.hpp"

namespace cubist::vulkan {
namespace {

mlir::LogicalResult hold_shared_memory_in_words(ir::Kernel kernel) {
  for (const ir::SharedOp array : kernel.getOps<ir::SharedOp>()) {
    for (mlir::Operation* user : array->getUsers()) {
      if (llvm::isa<ir::LoadOp, ir::StoreOp>(user) || user->getResult(0).getType().isInteger(32))
        continue;
      return ir::reject(user->getLoc(), ErrorKind::unsupported)
             << "this vulkan device does not support atomics of 64 bits in a kernel whose shared "
                "arrays overlap or are seen as several types";
    }
  }
  passes::type_memory(kernel, {.scope = passes::MemoryTyping::Scope::shared});
  return mlir::success();
}

/// Drivers that count and reverse bits at every width are trusted with the rest too.
bool computes_narrow_integers(const Target& target) {
  return target.has(Feature::narrow_integers) && target.has(Feature::bit_reversal);
}

/// Mesa 22 ends the process if it sees that an operand of a compare-exchange was a float.
bool is_exchanged(mlir::OpOperand& use) {
  return llvm::isa<ir::CompareExchangeOp>(use.getOwner()) && use.getOperandNumber() >= 3;
}

}  // namespace

void legalise(const passes::Compilation& compilation, const Processor& processor) {
  const ir::Kernel kernel = compilation.kernel();
  const Target& target = processor.target;
  if (target.has(Feature::fused_fma)) passes::fuse_products(kernel);
  passes::round_by_adding(kernel);
  passes::expand_plane_operations(
      kernel, [&](mlir::Operation* op) { return has_plane_instruction(op, processor); });
  passes::emulate_atomics(kernel, [&](ir::AtomicOp atomic) {
    if (atomic.getType().isInteger()) return true;
    const bool has_floats =
        ir::space_of(atomic.getMemory()) == ir::Space::global || processor.aliases_shared_memory;
    return has_floats && atomic.getKind() == ir::Combiner::add &&
           target.has(atomic.getType().isF32() ? Feature::f32_atomic_add : Feature::f64_atomic_add);
  });
  if (!processor.aliases_shared_memory &&
      !plain_shared_variables_serve(kernel, target, target.max_shared_bytes)) {
    compilation.require(hold_shared_memory_in_words(kernel));
  }
  if (!target.has(Feature::narrow_integers)) {
    passes::type_memory(kernel, {.scope = passes::MemoryTyping::Scope::narrow});
  }
  passes::simplify(kernel);
  passes::HiddenZero zero(kernel);
  if (!target.supports.int64) compilation.require(passes::narrow_ballots(kernel, target));
  if (!computes_narrow_integers(target)) {
    passes::expand_repacks(kernel);
    passes::widen_small_integers(kernel);
    zero.hide_narrow_accesses();
    passes::simplify(kernel);
  }
  zero.hide_hazards(processor.is_lavapipe);
  if (processor.is_lavapipe) zero.hide(is_exchanged);
  compilation.require(mlir::verify(kernel));
}

}  // namespace cubist::vulkan
