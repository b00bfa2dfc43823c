#include <algorithm>

#include "compiler/analysis/uniformity.hpp"
#include "compiler/passes/passes.hpp"

namespace cubist::passes {

void mark_uniform(ir::Kernel kernel, bool explain) {
  const analysis::Uniformity uniformity(kernel);
  kernel.getBody().walk([&](mlir::Operation* op) {
    const auto mark = [&](llvm::StringRef name, ir::Level level) {
      op->setAttr(name, mlir::StringAttr::get(op->getContext(), ir::stringifyLevel(level)));
    };
    if (explain && op->getNumRegions() > 0)
      mark("cubist.entered", uniformity.of(&op->getRegion(0).front()));
    if (op->getNumResults() == 0 || op->hasTrait<mlir::OpTrait::ConstantLike>()) return;
    ir::Level dynamic = ir::Level::device;
    ir::Level strict = ir::Level::device;
    for (const mlir::Value result : op->getResults()) {
      dynamic = std::min(dynamic, uniformity.dynamic(result));
      strict = std::min(strict, uniformity.strict(result));
    }
    if (dynamic == ir::Level::none) return;
    mark("cubist.uniform", dynamic);
    if (explain) mark("cubist.strict", strict);
  });
}

}  // namespace cubist::passes
