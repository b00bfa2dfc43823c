#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "compiler/ir/kernel.hpp"

namespace cubist::analysis {

/// The scalar integer comparisons, and the high halves of products, that follow from the ranges of
/// their operands or from the conditions of the branches and loops around them, with their values.
///
/// MLIR's own range analysis gives a value one range everywhere, and so cannot use a guard.
std::vector<std::pair<mlir::Value, std::uint64_t>> find_decided_values(ir::Kernel kernel);

/// The greatest unsigned value of each scalar integer for which that is known.
llvm::DenseMap<mlir::Value, std::uint64_t> find_upper_bounds(ir::Kernel kernel);

}  // namespace cubist::analysis
