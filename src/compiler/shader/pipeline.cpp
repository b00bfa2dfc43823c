#include "compiler/shader/pipeline.hpp"

#include <mlir/IR/Verifier.h>

#include "compiler/abi/kernel.hpp"
#include "compiler/ir/location.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/pipeline.hpp"
#include "compiler/shader/opaque_zero.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::shader {
namespace {

/// Those on floats never have one: their order is the driver's, and they may drop a NaN.
bool has_plane_instruction(mlir::Operation* op, const Profile& profile) {
  if (!profile.has_plane_arithmetic || !profile.planes_are_subgroups) return false;
  if (llvm::isa<ir::ReduceOp>(op) && profile.workarounds.has(Workaround::reduce_by_shuffles))
    return false;
  return !llvm::isa<ir::ShuffleOp>(op) && op->getResult(0).getType().isInteger(32);
}

bool has_atomic_instruction(ir::AtomicOp atomic, const Profile& profile) {
  const ir::Combiner kind = atomic.getKind();
  if (atomic.getType().isInteger()) {
    const bool is_unsigned = kind == ir::Combiner::umin || kind == ir::Combiner::umax;
    return !(profile.has_typed_memory && is_unsigned && has_signed_atomics(atomic.getMemory()));
  }
  const bool holds_floats =
      ir::space_of(atomic.getMemory()) == ir::Space::global || profile.aliases_shared_memory;
  return holds_floats && kind == ir::Combiner::add &&
         profile.target.has(atomic.getType().isF32() ? Feature::f32_atomic_add
                                                     : Feature::f64_atomic_add);
}

/// `when` ends the message.
mlir::LogicalResult reject_wide_shared_atomics(ir::Kernel kernel, const Target& target,
                                               const char* when) {
  for (const ir::SharedOp array : kernel.getOps<ir::SharedOp>()) {
    for (mlir::Operation* user : array->getUsers()) {
      if (llvm::isa<ir::AtomicOp, ir::CompareExchangeOp>(user) &&
          ir::width_of(user->getResult(0)) == 64) {
        return ir::reject(user->getLoc(), ErrorKind::unsupported)
               << "this " << target.backend << " device does not support atomics of 64 bits "
               << when;
      }
    }
  }
  return mlir::success();
}

/// The last passes, which make no calls and so can take one function after another.
void legalise_arithmetic(const passes::Compilation& compilation, ir::Function function,
                         const Profile& profile) {
  const Workarounds workarounds = profile.workarounds;
  if (workarounds.has(Workaround::expand_long_divisions)) expand_long_divisions(function);
  passes::simplify(function);  // a repack that undoes another goes before it is expanded

  // Integers of other widths than 32 bits.
  OpaqueZero zero(function);
  if (!profile.target.supports.int64) compilation.require(narrow_ballots(function, profile.target));
  if (!profile.has_narrow_arithmetic) {
    expand_repacks(function);
    widen_small_integers(function);
    if (workarounds.has(Workaround::opaque_narrow_accesses)) zero.make_narrow_accesses_opaque();
    passes::simplify(function);
  }

  // Last, since these look for the very patterns that the driver will see.
  zero.make_calls_opaque();
  if (!profile.has_exact_float_operations) protect_arithmetic(function, zero);
  protect_loops(function, zero, workarounds);
  protect_from_miscompiles(zero, workarounds);
}

/// The whole order of the passes.
void legalise(const passes::Compilation& compilation, const Profile& profile) {
  const ir::Kernel kernel = compilation.kernel();
  const Target& target = profile.target;

  // Instructions that are faster, or safer, than those that the kernel names.
  for (const ir::Function function : ir::functions_of(kernel)) {
    if (target.has(Feature::fused_fma)) fuse_products(function);
    round_by_adding(function);
    if (profile.workarounds.has(Workaround::expand_long_conversions))
      expand_long_conversions(function);
    if (profile.workarounds.has(Workaround::round_doubles_by_floor))
      round_doubles_by_floor(function);
  }

  // Planes.
  expand_plane_operations(kernel,
                          [&](mlir::Operation* op) { return has_plane_instruction(op, profile); });
  bool needs_atomic_memory = false;
  if (!profile.has_plane_barrier ||
      profile.workarounds.has(Workaround::atomics_across_plane_barriers)) {
    const mlir::FailureOr<bool> is_any_left = widen_plane_barriers(kernel, profile);
    compilation.require(is_any_left);
    needs_atomic_memory = *is_any_left;
  }

  // Memory. Its types decide which atomics it has.
  widen_narrow_atomics(kernel);
  if (!profile.has_wide_shared_atomics)
    compilation.require(reject_wide_shared_atomics(kernel, target, "in shared memory"));
  if (!profile.has_typed_memory && !profile.aliases_shared_memory &&
      !shared_arrays_are_plain(kernel, target, target.max_shared_bytes)) {
    compilation.require(reject_wide_shared_atomics(
        kernel, target, "in a kernel whose shared arrays overlap or are seen as several types"));
    type_memory(kernel, {.scope = MemoryTyping::Scope::shared});
  }
  for (const ir::Function function : ir::functions_of(kernel)) {
    if (profile.has_typed_memory) {
      type_memory(function, {.all_atomic = needs_atomic_memory,
                             .has_halves = target.has(Feature::f16_conversion),
                             .has_padded_bindings = profile.has_padded_bindings,
                             .max_shared_bytes = target.max_shared_bytes});
    } else {
      split_misaligned_lanes(function);
      if (!target.has(Feature::narrow_integers))
        type_memory(function, {.scope = MemoryTyping::Scope::narrow});
    }
  }
  emulate_atomics(kernel, [&](ir::AtomicOp op) { return has_atomic_instruction(op, profile); });

  for (const ir::Function function : ir::functions_of(kernel))
    legalise_arithmetic(compilation, function, profile);
}

}  // namespace

abi::Field Shader::field_of(mlir::BlockArgument argument) const {
  using Kind = abi::Field::Kind;
  const unsigned number = argument.getArgNumber();
  if (number < parameters) return {Kind::scalar, number - abi::count_buffers(kernel())};
  if (argument == kernel().getArguments().back()) return {Kind::zero};
  return {Kind::offset, number - parameters};
}

Shader lower(const trace::Record& record, const Profile& profile, const Dump& dump) {
  const auto machine =
      profile.bounds_its_loops ? passes::Machine::gpu_without_unrolling : passes::Machine::gpu;
  passes::Compilation compilation = passes::optimise(record, profile.target, machine, dump);
  const unsigned parameters = compilation.kernel().getNumArguments();
  legalise(compilation, profile);
  compilation.dump(dump, "shader.mlir");
  compilation.require(mlir::verify(compilation.module()));
  return {std::move(compilation), parameters};
}

}  // namespace cubist::shader
