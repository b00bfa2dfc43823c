#pragma once

// WGSL's compilers clamp every index that is not a constant, and NVIDIA's driver cannot prove any
// such clamp redundant. In a flat array, `base + constant` then costs three instructions and a
// register at each access. In an array of rows, most constants select the row, and the few clamped
// columns are shared.

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/analysis/ranges.hpp"

namespace cubist::wgsl {

/// A sum of multiples of values, and a constant. It does not wrap.
struct LinearIndex {
  struct Term {
    mlir::Value value;
    std::uint64_t factor;
  };
  std::vector<Term> terms;
  std::uint64_t constant = 0;
};

struct RowAndColumn {
  LinearIndex row;
  LinearIndex column;
};

class RowSplitter {
 public:
  explicit RowSplitter(ir::Kernel kernel) : bounds_(analysis::find_upper_bounds(kernel)) {}

  /// The length of rows that saves a shared array most; 0 if it is best left flat.
  [[nodiscard]] std::uint64_t best_length(mlir::Value memory, std::uint64_t count) const;
  /// Nothing if the index must be divided at run time.
  [[nodiscard]] std::optional<RowAndColumn> split(mlir::Value index, std::uint64_t length,
                                                  std::uint64_t count) const;

 private:
  [[nodiscard]] std::optional<LinearIndex> linear(mlir::Value index) const;
  [[nodiscard]] bool add(LinearIndex& sum, mlir::Value value, std::uint64_t factor,
                         int depth) const;
  [[nodiscard]] bool add_quotient(LinearIndex& sum, mlir::Operation* division, std::uint64_t factor,
                                  int depth) const;
  [[nodiscard]] std::optional<RowAndColumn> split(const LinearIndex& index, std::uint64_t length,
                                                  std::uint64_t count) const;

  llvm::DenseMap<mlir::Value, std::uint64_t> bounds_;
};

}  // namespace cubist::wgsl
