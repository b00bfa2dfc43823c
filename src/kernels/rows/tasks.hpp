#pragma once

// The work decomposition of everything that runs along an axis. A *group* of units (part of a
// plane, up to a whole cube) holds one *tile* of a row in registers at a time. A *task* is one
// group's work: a *chunk* of consecutive tiles, which is the whole row unless that is long.

#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/rows/combiner.hpp"
#include "kernels/rows/rows.hpp"

namespace cubist::kernels {

/// What is compiled into a kernel. Each number is a power of two, so few kernels serve all shapes.
struct Tiling {
  int units;  ///< In a cube.
  int group;
  int run;    ///< So many units load consecutive pieces, striped, which coalesces.
  int items;  ///< The pieces of a tile in each unit.
  Cut cut;
  bool keeps_order;          ///< Whether the scalar head and tail are separate pieces.
  int cluster;               ///< If above 1, the cubes of the cluster that holds a row's chunks.
  int staged_tiles = 0;      ///< If not 0, a chunk of at most so many is in shared memory.
  bool is_resident = false;  ///< Whether a chunk is one tile, which stays in registers.
  int most_tiles = 1;        ///< A bound on the tiles of a chunk, whatever the row's length.
};

/// A kernel's parameter: all the tasks of its launch.
struct Tasks {
  Comptime<Tiling> tiling;
  std::vector<Divisor> shape;  ///< The chunks of a row, then the axes that pick a row.
  /// If a row has segments: the axes that pick one, then the pieces in it.
  std::vector<Divisor> segments;
  Index count;
  Index length;  ///< Of a row.
  Index tiles;   ///< In a row.
  Index tiles_per_chunk;
  Index reach;  ///< Past every position in a tile, so that `Index` is wide enough for them.
};

/// An algorithm's tile and chunk sizes on a GPU.
struct Preferences {
  int values;                 ///< The 32-bit values of a tile in each unit.
  int max_group = 256;        ///< For a row that fits one tile.
  std::uint64_t whole_tiles;  ///< A row of at most so many is not split.
  std::uint64_t chunk_tiles;  ///< The most in a chunk of a longer one.
  bool keeps_order = false;
  bool takes_clusters = false;
  bool rereads = false;       ///< Whether it goes over a chunk more than once.
  bool never_splits = false;  ///< Whether a row is one chunk, however long.
  bool takes_vectors = true;
};

/// Rows that run along several axes of a tensor: its first `axes` pick a *segment*, which runs
/// along the last. They can only be read.
struct Segments {
  AnyTensor tensor;
  int axes;
};

struct Plan {
  /// The rows must not be empty, and the tensors' axes must be coalesced. Pieces are aligned in the
  /// first tensor. With segments, the one tensor has the first segment of each row.
  Plan(const Target& target, const std::vector<AnyTensor>& tensors, const Preferences& preferences,
       std::optional<Segments> of_rows = {});

  /// Stages each chunk of at most so many tiles in shared memory by `cp.async`, if the target has
  /// it. That holds more than the registers do, which keeps loads in flight while cubes wait for
  /// each other.
  void stage(const Target& target, Type stored, std::uint64_t most_tiles);

  /// A bound on the elements of a chunk.
  [[nodiscard]] std::uint64_t longest_chunk() const;
  [[nodiscard]] Grid grid() const;
  [[nodiscard]] Tasks tasks() const;
  [[nodiscard]] Source source(const AnyTensor& tensor) const;
  [[nodiscard]] Destination destination(const AnyTensor& tensor) const;
  /// A new tensor with an element for each chunk, which neighbouring tasks write side by side.
  [[nodiscard]] AnyTensor for_each_chunk(const Stream& stream, Type type) const;

  AnyTensor leader;
  std::optional<Segments> segments;
  Tiling tiling{};
  std::uint64_t rows;
  std::uint64_t length;
  std::uint64_t tiles = 0;
  std::uint64_t tiles_per_chunk = 0;
  std::uint64_t chunks = 0;
};

/// A unit's share of a tile, in the order of the row.
struct Loaded {
  Piece piece;
  Numbers values;
};
using Tile = std::vector<Loaded>;

/// One unit's view of its group's task. Groups past the last task get pieces that are all absent.
class Task {
 public:
  /// Tasks are numbered with rows running faster than chunks.
  template <bool Writable>
  Task(const Tasks& tasks, const Rows<Writable>& leader, const Index& cube = cube_pos())
      : Task(tasks, cube) {
    head = leader.head(row);
  }

  [[nodiscard]] std::vector<Piece> pieces(const Index& tile_in_chunk) const;
  /// The piece that lies `items` further on than one of the vectors among them.
  [[nodiscard]] Piece after(const Piece& piece, const Index& items) const;
  [[nodiscard]] Numbers load(const Source& source, const Piece& piece) const;
  /// This chunk's element in a tensor from `Plan::for_each_chunk`, present in one unit.
  [[nodiscard]] Piece result() const;

  const Tasks& tasks;
  Tiling tiling;
  Index member;  ///< The unit's position in its group.
  Index number;
  Bool exists;
  Index chunk;
  Coordinates row;
  Index head;  ///< The scalars before the row's first aligned vector.

 private:
  Task(const Tasks& all, const Index& cube);

  [[nodiscard]] Index vectors_in_row() const;
};

/// Whether a condition, on which each group of `group` units agrees, holds for any of the groups
/// that must take a branch together to reduce inside it.
Bool for_any_group(const Bool& condition, int group);

/// Iterates over the tiles of a task's chunk, any number of times.
class Sweep {
 public:
  /// The values are cast to `type`.
  Sweep(const Task& task, const Source& source, Type type);

  /// A sweep that loads one piece at a time in a loop, and so needs few registers. It is for rare
  /// paths, and only of a resident chunk.
  [[nodiscard]] Sweep rolled() const;

  void operator()(const std::function<void(const Tile&)>& visit) const;

  /// The same, and calls `end_block` between runs of `period` tiles.
  void in_blocks(int period, const std::function<void(const Tile&)>& visit,
                 const std::function<void()>& end_block) const;

  /// This unit's values, or what `lift` makes of them, combined in any order. Floats are added
  /// pairwise in a tile, and the tiles in blocks of `period`.
  [[nodiscard]] Number total(const Combiner& combine, int period,
                             const std::function<Number(const Number&)>& lift = {}) const;

  /// The same in one chain from `total`, for an operator that does not round. `lift` takes a value
  /// and its place in the row.
  template <class T, class Lift, class Combine>
  T fold(T total, const Lift& lift, const Combine& combine) const {
    (*this)([&](const Tile& tile) {
      for (const auto& [piece, values] : tile) {
        T part = lift(values[0], Piece::single(piece.position(), piece.present));
        for (int lane = 1; lane < piece.width; ++lane) {
          const Piece place = Piece::single(piece.position() + lane, piece.present);
          part = combine(part, lift(values[lane], place));
        }
        if_ (piece.present) total = combine(total, part);
      }
    });
    return total;
  }

 private:
  [[nodiscard]] std::optional<Slice<Number>> stage() const;
  [[nodiscard]] Index staged_place(const Index& tile_in_chunk, int item) const;
  [[nodiscard]] Tile load(const Index& tile_in_chunk) const;

  const Task& task_;
  const Source& source_;
  Type type_;
  std::optional<Slice<Number>> staged_;
  Tile resident_;
  bool is_rolled_ = false;
};

}  // namespace cubist::kernels
