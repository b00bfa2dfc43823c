#pragma once

// Block sparsity. Before the main kernel, one kernel evaluates the masks on each block of scores,
// and another lists the blocks that they do not hide.

#include "kernels/attention/rules.hpp"

namespace cubist::kernels {

/// `{batches, groups of heads, tiles, 1 + blocks}`: a count, and then that many blocks in rising
/// order, each as twice its number plus 1 if some of it is hidden. An empty list has block 0 after
/// its count, as partly hidden.
using BlockLists = std::optional<Tensor<const U32>>;

struct BlockShape {
  int rows;
  int keys;
  std::uint64_t group = 1;  ///< The heads that are packed into rows, running fastest.
  bool lists_rows =
      false;  ///< Whether each block of keys lists its tiles of rows, not the reverse.
};

/// Nothing if the problem has no mask.
BlockLists list_blocks(const Stream& stream, const AttentionProblem& problem,
                       const BlockShape& shape);

struct Block {
  Index number;
  Bool is_partial;
};

/// The blocks that one tile visits.
class Blocks {
 public:
  /// Those of the list at `tile`; or without lists, those from `first` up to `end`.
  Blocks(const BlockLists& lists, const Coordinates& tile, const Index& first, const Index& end);

  /// Past the last step, a harmless one.
  Block operator[](const Index& step) const;

  Index count;

 private:
  const BlockLists& lists_;
  Index first_;  ///< A block's number, or the list's place.
};

}  // namespace cubist::kernels
