#include "compiler/shader/wgsl/codegen.hpp"

#include <mlir/IR/Verifier.h>

#include "compiler/passes/passes.hpp"
#include "compiler/passes/pipeline.hpp"
#include "compiler/shader/shader_passes.hpp"
#include "compiler/shader/wgsl/rewrites.hpp"
#include "compiler/shader/wgsl/statements.hpp"
#include "cubist/error.hpp"

namespace cubist::wgsl {
namespace {

bool is_native(ir::AtomicOp atomic) {
  const bool is_unsigned =
      atomic.getKind() == ir::Combiner::umin || atomic.getKind() == ir::Combiner::umax;
  return atomic.getType().isInteger() && !(is_unsigned && has_signed_atomics(atomic.getMemory()));
}

}  // namespace

Code generate(const trace::Record& record, const Profile& profile, const Dump& dump) {
  const passes::Compilation compilation = passes::optimise(record, profile.target, dump);
  ir::Kernel kernel = compilation.kernel();
  const unsigned parameters = kernel.getNumArguments();

  if (profile.target.has(Feature::fused_fma)) passes::fuse_products(kernel);
  passes::round_by_adding(kernel);
  // A subgroup combines floats in an order of its own, and NVIDIA's driver may leave units out of a
  // reduction of integers.
  passes::expand_plane_operations(kernel, [](mlir::Operation*) { return false; });
  const mlir::FailureOr<bool> has_plane_barriers = widen_plane_barriers(kernel, profile);
  compilation.require(has_plane_barriers);
  // wgpu's plane barrier waits for the units, but orders no plain access.
  passes::type_memory(kernel, {.all_atomic = *has_plane_barriers,
                               .has_halves = profile.target.has(Feature::f16_conversion)});
  passes::emulate_atomics(kernel, is_native);
  passes::simplify(kernel);  // a repack that undoes another goes before it is expanded
  if (!profile.target.supports.int64)
    compilation.require(passes::narrow_ballots(kernel, profile.target));
  passes::expand_repacks(kernel);
  passes::widen_small_integers(kernel);
  passes::simplify(kernel);
  protect_arithmetic(kernel, profile);
  compilation.dump(dump, "shader.mlir");
  compilation.require(mlir::verify(kernel));

  Module module(kernel, parameters, profile, record.signature.flat_grid);
  Code code = module.finish(print_statements(kernel, module));
  code.log = compilation.log;
  if (code.shared_bytes > profile.target.max_shared_bytes) {
    throw Error(ErrorKind::limit_exceeded,
                record.signature.name + " needs " + std::to_string(code.shared_bytes) +
                    " bytes of shared memory, with padding and the values of uniform_load and "
                    "assume_uniform, and the device has " +
                    std::to_string(profile.target.max_shared_bytes));
  }
  if (dump) dump("wgsl", code.wgsl);
  return code;
}

}  // namespace cubist::wgsl
