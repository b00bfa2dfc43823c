#pragma once

// What the portable flash attention kernels share: a cube keeps a tile of queries in registers, and
// streams the keys and values past it.
//
// For GQA, the query heads of one key head are packed together as *rows*, heads running fastest, so
// that its keys are read once. Where rows are few, flash decoding splits the keys into *parts*,
// each with its own results and softmax state, which a second kernel merges.

#include "cubist/kernels/tile_stream.hpp"
#include "cubist/tiles.hpp"
#include "kernels/attention/blocks.hpp"
#include "kernels/attention/direct.hpp"
#include "kernels/attention/softmax.hpp"
#include "kernels/numerics/rounding.hpp"
#include "kernels/numerics/summation.hpp"

namespace cubist::kernels {

struct FlashTiling {
  int rows;  ///< Of a cube.
  int keys;  ///< Of one step.
  int stages;
  int size;  ///< The head sizes, padded.
  int value_size;
  Element held;       ///< The type of keys and values in shared memory.
  int ways = 1;       ///< The parts among which one cube splits its keys.
  int occupancy = 1;  ///< The cubes that each multiprocessor should get.
  int most_keys = 0;  ///< Of one part, if there is a limit.

  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::size_t shared_bytes() const;
};

/// A head size for a `FlashTiling`. The default step is the side of a tensor core's fragment.
constexpr int padded_head(std::uint64_t size, std::uint64_t step = 16) {
  return static_cast<int>(divide_up(size, step) * step);
}

/// For a tile of one column. The whole cube gets the answer.
Bool holds_in_every_row(const Tile& conditions);

/// A kernel's parameter.
struct FlashArguments {
  TiledTensor<const Number> q;
  TiledTensor<const Number> k;
  TiledTensor<const Number> v;
  TiledTensor<Number> out;            ///< With several parts, they are further batches.
  std::optional<Tensor<F32>> totals;  ///< Of the parts: a maximum and a total for each row.
  std::vector<Divisor> grid;          ///< Batches, key heads, runs of keys and tiles of rows.
  Divisor group;
  Index steps_each;  ///< The most in one run.
  std::optional<Spill> spill;
  F32 scale;  ///< For `exp2`.
  AttentionRules rules;
  BlockLists lists;
  Comptime<int> gather_width;
  Comptime<bool> is_grouped;
  Comptime<bool> is_padded;  ///< Whether the heads are shorter than the tiling's.
  Comptime<FlashTiling> tiling;
};

/// Calls `launch_kernel(cubes, arguments)`, and merges the parts if there are several.
void run_flash(const Stream& stream, const AttentionProblem& problem, const FlashTiling& tiling,
               const std::function<void(std::uint64_t, const FlashArguments&)>& launch_kernel);

/// `Kernel` takes the `FlashArguments`, and then `more`.
template <auto Kernel, class... More>
Candidate<Algorithm<AttentionProblem>> flash_candidate(const std::string& name,
                                                       const FlashTiling& tiling, int units,
                                                       const More&... more) {
  const auto run = [=](const Stream& stream, const AttentionProblem& problem) {
    run_flash(stream, problem, tiling, [&](std::uint64_t cubes, const FlashArguments& arguments) {
      launch_attention<Kernel>(stream, problem, {.cubes = cubes, .units = units}, arguments,
                               more...);
    });
  };
  return {name + " " + tiling.name(), run};
}

/// This cube's work. Rows count from its first, and may be past the last, as may columns.
class FlashCube {
 public:
  explicit FlashCube(const FlashArguments& arguments);

  /// Whether all its keys lie past the sequence's last. The merge does not read such a part.
  [[nodiscard]] Bool is_idle() const;

  /// Calls `work(first key, keys, values)` for each tile of the keys that its rows see.
  void stream_keys(
      const std::function<void(const Index&, const StagedTile&, const StagedTile&)>& work) const;

  /// @{
  /// The same for a kernel of tiles, with its loads and stores.
  [[nodiscard]] const Index& count_of_key_tiles() const { return steps_; }
  void for_key_tiles(const Index& first, const Index& count,
                     const std::function<void(const Block&, const Tile&, const Tile&)>& work) const;
  [[nodiscard]] Tile load_queries() const;
  /// For a kernel that loads keys and values by itself.
  [[nodiscard]] Block key_tile(const Index& step) const { return blocks_[first_step_ + step]; }
  [[nodiscard]] TileSource cache(const TiledTensor<const Number>& tensor) const;
  [[nodiscard]] TileSequence query_slices(int length) const;
  void store_results(const Tile& results) const;
  void store_totals(const Tile& maxima, const Tile& totals) const;
  /// @}

  [[nodiscard]] Number query(const Index& row, const Index& column) const;
  /// @{
  /// Those of its `Sequence`.
  [[nodiscard]] Index end_of_keys(const Index& row) const;
  [[nodiscard]] Bool sees_nothing(const Index& row) const;
  /// @}
  /// Whether the row lies past the sequence's queries, so that its results do not matter.
  [[nodiscard]] Bool is_padding(const Index& row) const {
    return query_of(row) >= sequence_.queries;
  }
  /// A score for `exp2` after the rules: `masked_score` if they hide it. Without `may_hide`, the
  /// caller knows that they do not.
  [[nodiscard]] F32 ruled(const F32& score, const Index& row, const Index& key,
                          bool may_hide = true) const;
  [[nodiscard]] const AttentionRules& rules() const { return arguments_.rules; }

  /// Whether its results are final, and not a part's. Rows that fail their test must then be
  /// recomputed.
  [[nodiscard]] bool is_whole() const { return !arguments_.totals; }
  /// Stores rows by `DirectAttention::attend_rows`.
  void redo(const Index& first, int rows, const Index& member, int units) const;

  void store(const Index& way, const Index& row, const Index& column, const F32& result) const;
  /// Called once for each way and row.
  void store_total(const Index& way, const Index& row, const F32& maximum, const F32& total) const;

 private:
  [[nodiscard]] Index query_of(const Index& row) const;
  [[nodiscard]] Bool exists(const Index& row) const;
  [[nodiscard]] Coordinates position(const Index& batch, const Index& row) const;
  [[nodiscard]] Index batch_of(const Index& way) const;

  const FlashArguments& arguments_;
  Coordinates at_;
  Sequence sequence_;
  Index first_row_;
  Index first_step_;
  Blocks blocks_;
  Index steps_;
};

}  // namespace cubist::kernels
