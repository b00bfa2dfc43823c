#pragma once

#include <utility>
#include <vector>

#include "ir/kernel.hpp"

namespace cubist::analysis {

/// The scalar integer comparisons whose outcome follows from the ranges of their operands, or from
/// the conditions of the branches and loops around them, each with that outcome.
///
/// MLIR's own range analysis gives a value one range everywhere, and so cannot use a guard.
std::vector<std::pair<mlir::arith::CmpIOp, bool>> find_decided_comparisons(ir::Kernel kernel);

}  // namespace cubist::analysis
