#include "compiler/analysis/ranges.hpp"
#include "compiler/ir/builder.hpp"
#include "compiler/passes/passes.hpp"

namespace cubist::passes {

bool remove_bounds_checks(ir::Kernel kernel) {
  ir::Builder builder(kernel);
  const auto decided = analysis::find_decided_values(kernel);
  for (auto [value, outcome] : decided) {
    value.replaceAllUsesWith(builder.constant_like(value, outcome));
    if (mlir::Operation* op = value.getDefiningOp(); op->use_empty()) op->erase();
  }
  return !decided.empty();
}

}  // namespace cubist::passes
