#include "compiler/shader/passes.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

namespace cubist::shader {

bool has_narrow_lanes(mlir::Type type) {
  const mlir::Type lane = mlir::getElementTypeOrSelf(type);
  return lane.isInteger(8) || lane.isInteger(16);
}

bool compares_with_sign(mlir::Operation* op) {
  using enum mlir::arith::CmpIPredicate;
  auto compare = llvm::dyn_cast<mlir::arith::CmpIOp>(op);
  return compare && llvm::is_contained({slt, sle, sgt, sge}, compare.getPredicate());
}

bool counter_may_wrap(mlir::scf::ForOp loop) {
  const std::optional<llvm::APInt> step = loop.getConstantStep();
  llvm::APInt end;
  if (!step) return true;
  if (step->isOne()) return false;
  if (!mlir::matchPattern(loop.getUpperBound(), mlir::m_ConstantInt(&end))) return true;
  bool wraps = false;
  std::ignore = loop.getUnsignedCmp() ? end.uadd_ov(*step, wraps) : end.sadd_ov(*step, wraps);
  return wraps || step->isNegative();
}

mlir::Value memory_behind(mlir::Value memory) {
  const auto parameter = llvm::dyn_cast<mlir::BlockArgument>(memory);
  if (!parameter) return memory;
  auto function = llvm::cast<ir::Function>(parameter.getOwner()->getParentOp());
  if (function.isPublic()) return memory;
  return function.getSymbolUses(function->getParentOp())
      ->begin()
      ->getUser()
      ->getOperand(parameter.getArgNumber());
}

bool has_signed_atomics(mlir::Value memory) {
  return llvm::any_of(memory.getUsers(), [](mlir::Operation* user) {
    auto atomic = llvm::dyn_cast<ir::AtomicOp>(user);
    return atomic && atomic.getType().isInteger() &&
           (atomic.getKind() == ir::Combiner::minimum || atomic.getKind() == ir::Combiner::maximum);
  });
}

bool shared_arrays_are_plain(ir::Kernel kernel, const Target& target, std::uint64_t bytes) {
  std::uint64_t total = 0;
  for (ir::SharedOp array : kernel.getOps<ir::SharedOp>()) {
    total += array.getBytes();
    if (llvm::any_of(array->getUsers(), llvm::IsaPred<ir::MatrixLoadOp, ir::MatrixStoreOp>))
      return false;
    const auto accesses = llvm::filter_to_vector(array->getUsers(), llvm::IsaPred<ir::Access>);
    for (mlir::Operation* access : accesses) {
      const mlir::Type type = ir::accessed_type(access);
      const mlir::Type first = ir::accessed_type(accesses.front());
      if (ir::width_of(type) != ir::width_of(first) || ir::lanes_of(type) != ir::lanes_of(first))
        return false;
      if (has_narrow_lanes(type) && !target.has(Feature::narrow_integers)) return false;
    }
  }
  return total <= bytes;
}

}  // namespace cubist::shader
