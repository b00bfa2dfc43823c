#pragma once

#include "kernels/rows/tasks.hpp"

namespace cubist::kernels {

/// One row that is read beside every row of a launch, as a norm's weight is.
struct BroadcastRow {
  /// `broadcast` has the shape of the plan's tensors.
  static BroadcastRow of(const Stream& stream, const Plan& plan, const AnyTensor& broadcast);

  [[nodiscard]] Numbers load(const Task& task, const Piece& piece) const;

  Source source;
  /// If not 0, `source` has this many copies of the row, and copy `k` is aligned at element `k`.
  Comptime<int> phases;
};

}  // namespace cubist::kernels
