#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Transforms/Passes.h>

#include "compiler/passes/passes.hpp"

namespace cubist::passes {

mlir::LogicalResult propagate_constants(ir::Kernel kernel) {
  // Without a loop, folding has found them all.
  const bool has_loop =
      kernel.walk([](mlir::LoopLikeOpInterface) { return mlir::WalkResult::interrupt(); })
          .wasInterrupted();
  if (!has_loop) return mlir::success();
  auto manager = mlir::PassManager::on<ir::Kernel>(kernel.getContext());
  manager.enableVerifier(false);
  manager.addPass(mlir::createSCCPPass());
  return manager.run(kernel);
}

}  // namespace cubist::passes
