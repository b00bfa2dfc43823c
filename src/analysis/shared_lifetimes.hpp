#pragma once

#include <cstddef>

#include <llvm/ADT/DenseMap.h>

#include "ir/kernel.hpp"

namespace cubist::analysis {

/// When each shared array is in use. One that a loop uses is in use for the whole loop.
class SharedLifetimes {
 public:
  explicit SharedLifetimes(ir::Kernel kernel);

  /// Whether the cube always passes a barrier between its uses of the one and of the other.
  [[nodiscard]] bool can_share_space(ir::SharedOp a, ir::SharedOp b) const;

 private:
  /// In program order: the last barrier that is sure to come before the uses, the uses, and the
  /// first barrier that is sure to come after them.
  struct Lifetime {
    std::size_t barrier_before;
    std::size_t first;
    std::size_t last;
    std::size_t barrier_after;
  };

  llvm::DenseMap<mlir::Operation*, Lifetime> lifetimes_;  ///< Only of arrays that are used.
};

}  // namespace cubist::analysis
