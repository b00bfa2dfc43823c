#include "compiler/ir/regroup.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::shader {

void expand_repacks(ir::Kernel kernel) {
  ir::Builder builder(kernel);
  kernel.walk([&](ir::RepackOp repack) {
    builder.stand_before(repack);
    repack.replaceAllUsesWith(ir::regroup(builder, repack.getValue(), repack.getType()).front());
    repack.erase();
  });
}

}  // namespace cubist::shader
