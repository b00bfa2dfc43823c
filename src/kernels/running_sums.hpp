#pragma once

// Prefix sums of floats that never fall while the elements are not negative.
//
// Rounding is monotonic, so that holds if each span of a row starts from the very bits on which the
// span before it ends. As in Sklansky's scan, each element therefore takes the totals before it one
// by one, from the narrowest span outwards, and they are never added up first.

#include <optional>

#include "tasks.hpp"

namespace cubist::kernels {

/// For a row that is split into chunks.
struct ChunkBounds {
  Number before;  ///< The total of the earlier ones.
  /// The next one's `before`. That was added in another order, so this one's sums are held below
  /// it. It is infinite for a chunk with a negative element, and never NaN.
  Number ceiling;
};

void store_running_sums(const Task& task, const Sweep& sweep,
                        const std::optional<ChunkBounds>& bounds, const Destination& output,
                        bool is_exclusive);

}  // namespace cubist::kernels
