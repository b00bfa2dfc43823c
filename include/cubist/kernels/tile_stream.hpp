#pragma once

/// @file
/// A portable, multistage software pipeline that brings the tiles of a matrix into shared memory
/// while a cube works on earlier ones: the main loop of a GEMM. It is used inside kernels, and by
/// the whole cube.

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <vector>

#include "cubist/lang/slice.hpp"

namespace cubist::kernels {

/// A matrix in a buffer, as contiguous lines: its rows, or if it is column-major its columns. The
/// start, the stride and the length count elements, and fill multiples of 16 bytes.
struct Lines {
  Slice<const Number> data;  ///< The buffer.
  Index start;               ///< Where the first line begins.
  Index stride;              ///< From one line to the next: the leading dimension.
  Index count;               ///< The number of lines.
  Index length;              ///< Of each line.
  /// In place of `stride`, as for a paged cache: where a line begins, from `start`. It is also
  /// asked for lines past the last, which are not read.
  std::function<Index(const Index& line)> locate{};
};

/// For `TileStream`.
struct TileStreamOptions {
  int lines = 0;   ///< Of one tile.
  int length = 0;  ///< Of its lines: a multiple of 16 bytes.
  /// Whether the next tile lies further along the same lines, and not on the next lines.
  bool along_lines = false;
  /// The tiles in shared memory: 2 is double buffering. More help only with `cp.async`.
  int stages = 2;
  std::optional<Type> held{};  ///< A wider type that the elements are converted to.
  int padding_period = 1;      ///< After so many lines come 16 spare bytes, against bank conflicts.

  /// The shared memory that a stream of such elements takes.
  [[nodiscard]] CUBIST_API std::size_t shared_bytes(Type element) const;
};

/// One tile in shared memory.
struct CUBIST_API StagedTile {
  /// The leading dimension, for `PlaneMatrix::load`, if there is padding after each line.
  [[nodiscard]] int stride() const;
  /// The memory from an element on.
  [[nodiscard]] Slice<const Number> from(const Index& line, const Index& place) const;

  Slice<const Number> data;  ///< The tile with its padding.
  /// @{
  /// As in `TileStreamOptions`.
  int length = 0;
  int padding_period = 1;
  /// @}
};

/// Successive tiles of a matrix, from its first element on. Past its edges they hold zeros.
class CUBIST_API TileStream {
 public:
  /// Declares the stages in shared memory. A `TilePipeline` fills them.
  TileStream(const Lines& source, const TileStreamOptions& options,
             Location where = Location::current());

  /// The tile at a stage that `TilePipeline::run` has named.
  [[nodiscard]] StagedTile tile(const Index& stage) const;

 private:
  friend class TilePipeline;

  [[nodiscard]] bool can_copy_asynchronously() const;
  [[nodiscard]] Bool is_whole(const Index& step) const;
  void copy(const Index& step, const Index& stage) const;
  void fetch(const Index& step);
  void deposit(const Index& stage) const;

  struct Part;
  [[nodiscard]] Part part_at(const Index& number, int lines_before) const;
  [[nodiscard]] Part part(int pass) const;
  [[nodiscard]] Bool contains(const Part& part, const Index& step) const;
  [[nodiscard]] const Vec<U32, 4>& source_of(const Part& part, const Index& step) const;

  Lines source_;
  TileStreamOptions options_;
  Slice<Number> stages_;
  std::vector<Vec<U32, 4>> fetched_;  ///< This unit's share of a tile that is on its way.
};

/// Keeps streams with as many stages in step: by `cp.async` if the target has it and nothing is
/// converted, and else by prefetching into registers.
class CUBIST_API TilePipeline {
 public:
  /// `TilePipeline{a, b}`. The streams must outlive it.
  TilePipeline(std::initializer_list<std::reference_wrapper<TileStream>> streams)
      : streams_(streams) {}

  /// A device loop that calls `work(step, stage)` while `tile(stage)` of each stream is its tile of
  /// that step. The whole cube must agree on `steps`. A barrier follows.
  void run(const Index& steps, const std::function<void(const Index&, const Index&)>& work,
           Location where = Location::current()) const;

 private:
  std::vector<std::reference_wrapper<TileStream>> streams_;
};

}  // namespace cubist::kernels
