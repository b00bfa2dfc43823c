#pragma once

#include <cstddef>
#include <vector>

#include "compiler/ir/kernel.hpp"

namespace cubist::analysis {

/// When a shared array is in use, as positions in program order. One that a loop uses is in use for
/// the whole loop.
struct SharedLifetime {
  ir::SharedOp array;
  std::size_t barrier_before;  ///< The last that is sure to come before the uses.
  std::size_t first;
  std::size_t last;
  std::size_t barrier_after;  ///< The first that is sure to come after them.

  /// Whether the cube always passes a barrier between the two arrays' uses.
  [[nodiscard]] bool precedes(const SharedLifetime& later) const {
    return barrier_after < later.first || last < later.barrier_before;
  }
};

/// Those of the arrays that are used, in the order of their first uses.
std::vector<SharedLifetime> find_shared_lifetimes(ir::Kernel kernel);

}  // namespace cubist::analysis
