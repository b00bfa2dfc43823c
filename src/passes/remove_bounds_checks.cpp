#include "analysis/ranges.hpp"
#include "ir/builder.hpp"
#include "passes/passes.hpp"

namespace cubist::passes {

void remove_bounds_checks(ir::Kernel kernel) {
  ir::Builder builder(kernel);
  const auto decided = analysis::find_decided_comparisons(kernel);
  for (auto [comparison, outcome] : decided) {
    comparison.replaceAllUsesWith(builder.boolean(outcome));
    comparison.erase();
  }
}

}  // namespace cubist::passes
