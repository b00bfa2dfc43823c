// Runs Cubist's passes on IR in text form: `cubist-opt --simplify kernel.mlir`.

#include <array>
#include <memory>

#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassRegistry.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>

#include "compiler/llvm/cpu/passes/arrange.hpp"
#include "compiler/llvm/nvptx/target.hpp"
#include "compiler/passes/accesses/accesses.hpp"
#include "compiler/passes/inline_calls.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist {
namespace {

using Run = mlir::LogicalResult (*)(ir::Kernel);

struct Entry {
  llvm::StringLiteral flag;
  Run run;
};

/// Runs on each kernel in turn. It is a module's pass, since some add functions.
class KernelPass : public mlir::PassWrapper<KernelPass, mlir::OperationPass<mlir::ModuleOp>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(KernelPass)

  explicit KernelPass(Entry entry) : entry_(entry) {}
  [[nodiscard]] llvm::StringRef getArgument() const override { return entry_.flag; }
  void getDependentDialects(mlir::DialectRegistry& registry) const override {
    ir::register_dialects(registry);
  }

 protected:
  void runOnOperation() override {
    for (const ir::Kernel kernel : llvm::filter_to_vector(
             getOperation().getOps<ir::Kernel>(), [](ir::Kernel op) { return op.isPublic(); })) {
      if (failed(entry_.run(kernel))) signalPassFailure();
    }
  }

 private:
  Entry entry_;
};

template <auto Pass, auto... Options>
mlir::LogicalResult always(ir::Kernel kernel) {
  Pass(kernel, Options...);
  return mlir::success();
}

/// Passes that need a target get a Hopper GPU with 48 KB of shared memory.
template <auto Pass>
mlir::LogicalResult on_gpu(ir::Kernel kernel) {
  return Pass(kernel, nvptx::describe_gpu(90, 48 << 10).target);
}

/// Has no optional feature but a fused `fma`.
Target shader_target() {
  return {
      .backend = "vulkan", .architecture = {}, .features = {Feature::fused_fma}, .max_lanes = 4};
}

bool keeps_nothing(mlir::Operation* /*op*/) { return false; }
bool is_on_integers(ir::AtomicOp atomic) { return atomic.getType().isInteger(); }

constexpr std::array entries{
    Entry{"expand-routines", on_gpu<passes::expand_routines>},
    Entry{"inline-calls", always<passes::inline_calls>},
    Entry{"lower-narrow-floats",
          [](ir::Kernel kernel) {
            passes::lower_narrow_floats(kernel, shader_target());
            return mlir::success();
          }},
    Entry{"lower-narrow-floats-for-hopper",
          [](ir::Kernel kernel) {
            passes::lower_narrow_floats(kernel, nvptx::describe_gpu(90, 0).target);
            return mlir::success();
          }},
    Entry{"promote-locals", always<passes::promote_locals>},
    Entry{"verify-barriers", passes::verify_barriers},
    Entry{"place-arrays", on_gpu<passes::place_arrays>},
    Entry{"lower-to-log", always<passes::lower_to_log, true>},
    Entry{"lower-prints-to-log", always<passes::lower_to_log, false>},
    Entry{"simplify", always<passes::simplify>},
    Entry{"propagate-constants", passes::propagate_constants},
    Entry{"remove-bounds-checks", always<passes::remove_bounds_checks>},
    Entry{"hoist-loop-invariants", always<passes::hoist_loop_invariants>},
    Entry{"unroll-hinted-loops", always<passes::unroll_hinted_loops>},
    Entry{"unroll-small-loops", always<passes::unroll_small_loops>},
    Entry{"unroll-inner-loops", always<passes::unroll_inner_loops, false>},
    Entry{"skip-zeroing", always<passes::skip_zeroing>},
    Entry{"version-loops", always<passes::version_loops>},
    Entry{"merge-bounds-checks", always<passes::merge_bounds_checks>},
    Entry{"widen-accesses", always<passes::widen_accesses>},
    Entry{"mark-buffer-access", always<passes::mark_buffer_access>},
    Entry{"mark-uniform", always<passes::mark_uniform, false>},
    Entry{"explain-uniformity", always<passes::mark_uniform, true>},
    Entry{"replace-missing-instructions",
          [](ir::Kernel kernel) {
            return passes::replace_missing_instructions(kernel, shader_target());
          }},
    Entry{"split-vectors",
          [](ir::Kernel kernel) {
            passes::split_vectors(kernel, shader_target());
            return mlir::success();
          }},
    Entry{"fuse-products", always<shader::fuse_products>},
    Entry{"round-by-adding", always<shader::round_by_adding>},
    Entry{"narrow-ballots",
          [](ir::Kernel kernel) { return shader::narrow_ballots(kernel, shader_target()); }},
    Entry{"expand-plane-operations", always<shader::expand_plane_operations, keeps_nothing>},
    Entry{"type-memory", always<shader::type_memory, shader::MemoryTyping{}>},
    Entry{"emulate-atomics", always<shader::emulate_atomics, is_on_integers>},
    Entry{"expand-repacks", always<shader::expand_repacks>},
    Entry{"widen-small-integers", always<shader::widen_small_integers>},
    Entry{"align-loops", always<cpu::align_loops>},
    Entry{"split-at-barriers", always<cpu::split_at_barriers>},
    Entry{"specialise-interior", always<cpu::specialise_interior>},
    Entry{"prefetch-ahead", always<cpu::prefetch_ahead>},
    Entry{"jam-planes",
          [](ir::Kernel kernel) {
            Target wide = shader_target();
            wide.simd_registers = 32;
            wide.simd_bytes = 128;
            cpu::jam_planes(kernel, wide);
            return mlir::success();
          }},
};

}  // namespace
}  // namespace cubist

int main(int argc, char** argv) {
  for (const cubist::Entry& entry : cubist::entries) {
    mlir::registerPass([entry] { return std::make_unique<cubist::KernelPass>(entry); });
  }
  mlir::DialectRegistry registry;
  cubist::ir::register_dialects(registry);
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "Cubist's passes\n", registry));
}
