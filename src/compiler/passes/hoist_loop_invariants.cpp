#include <mlir/Interfaces/LoopLikeInterface.h>
#include <mlir/Transforms/LoopInvariantCodeMotionUtils.h>

#include "compiler/passes/passes.hpp"

namespace cubist::passes {

void hoist_loop_invariants(ir::Kernel kernel) {
  kernel.walk([](mlir::LoopLikeOpInterface loop) {
    mlir::moveLoopInvariantCode(
        loop.getLoopRegions(),
        [&](mlir::Value value, mlir::Region*) { return loop.isDefinedOutsideOfLoop(value); },
        // MLIR counts a counted loop as pure, but running one that was not asked for costs too
        // much.
        [](mlir::Operation* op, mlir::Region*) {
          return op->getNumRegions() == 0 && mlir::isPure(op);
        },
        [&](mlir::Operation* op, mlir::Region*) { loop.moveOutOfLoop(op); });
  });
}

}  // namespace cubist::passes
