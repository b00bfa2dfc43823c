#include "ir/regroup.hpp"
#include "passes/shader_passes.hpp"

namespace cubist::passes {

void expand_repacks(ir::Kernel kernel) {
  ir::Builder builder(kernel);
  kernel.walk([&](ir::RepackOp repack) {
    builder.setInsertionPoint(repack);
    builder.setLoc(repack.getLoc());
    repack.replaceAllUsesWith(ir::regroup(builder, repack.getValue(), repack.getType()).front());
    repack.erase();
  });
}

}  // namespace cubist::passes
