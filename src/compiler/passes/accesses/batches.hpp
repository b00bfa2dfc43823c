#pragma once

// Runs of loads or of stores that can be done at one place.

#include <cstdint>
#include <vector>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "compiler/ir/builder.hpp"

namespace cubist::passes {

/// An index as a sum of multiples of values, and a constant. It wraps as the index does.
struct LinearIndex {
  explicit LinearIndex(mlir::Value index);

  [[nodiscard]] bool is_neighbour_of(const LinearIndex& other) const;
  /// How many low bits of the sum without its constant are sure to be 0.
  [[nodiscard]] unsigned trailing_zeros() const;

  llvm::SmallVector<std::pair<mlir::Value, std::uint64_t>, 4> terms;
  std::int64_t offset = 0;
};

/// In the order of the block. All are loads or all are stores, and no two stores overlap.
using Batch = llvm::SmallVector<ir::Access, 4>;

struct BatchRule {
  llvm::function_ref<bool(ir::Access)> takes;
  llvm::function_ref<bool(ir::Access first, ir::Access next)> joins;
  /// The loads, none of which it takes, that may rise past any store.
  llvm::function_ref<bool(ir::LoadOp)> is_free = nullptr;
};

/// The batches of two or more throughout the kernel, but for its cold code.
std::vector<Batch> find_batches(ir::Kernel kernel, BatchRule rule);

/// Puts the builder at the first load or the last store, where all their operands then are.
/// Free loads among them rise too, so that all are in flight together.
void gather(ir::Builder& builder, const Batch& batch,
            llvm::function_ref<bool(ir::LoadOp)> is_free = nullptr);

}  // namespace cubist::passes
