#pragma once

// How work along rows is shared out. A group of units holds a *tile* of a row at a time. A *task*
// is one group's work: a *chunk* of neighbouring tiles, which is the whole row unless that is long.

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
  int run;    ///< These units take neighbouring pieces, in turn, before the next run takes any.
  int items;  ///< The pieces of a tile that each unit takes.
  Cut cut;
  bool keeps_order;  ///< Whether the single elements after the vectors have a piece to themselves.
  int cluster;       ///< If above 1, the chunks of a row, whose cubes run together.
  int parked_tiles = 0;      ///< If not 0, a chunk has at most so many, and waits in shared memory.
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

/// What an algorithm wants on a GPU.
struct Wishes {
  int values;                 ///< The 32-bit values of a tile in each unit.
  int max_group = 256;        ///< For a row that fits one tile.
  std::uint64_t whole_tiles;  ///< A row of at most so many is not split.
  std::uint64_t chunk_tiles;  ///< The most in a chunk of a longer one.
  bool keeps_order = false;
  bool takes_clusters = false;
  bool rereads = false;  ///< Whether it goes over a chunk more than once.
};

/// Rows that run along several axes of a tensor: its first `axes` pick a *segment*, which runs
/// along the last. They can only be read.
struct Segments {
  AnyTensor tensor;
  int axes;
};

struct Plan {
  /// For rows that are not empty, of merged tensors. Pieces are aligned in the first.
  /// With segments, the one tensor has the first of each row.
  Plan(const Target& target, const std::vector<AnyTensor>& tensors, const Wishes& wishes,
       std::optional<Segments> of_rows = {});

  /// Lets each chunk of at most so many tiles wait in shared memory, if that suits the target. It
  /// holds more than the registers do, which keeps memory busy while cubes wait for each other.
  void park(const Target& target, Type stored, std::uint64_t most_tiles);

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
  Index head;  ///< The single elements before the vectors of the row.

 private:
  Task(const Tasks& all, const Index& cube);

  [[nodiscard]] Index vectors_in_row() const;
};

/// Whether a condition, on which each group of `group` units agrees, holds for any of the groups
/// that must take a branch together to reduce inside it.
Bool for_any_group(const Bool& condition, int group);

/// Goes over the tiles of a task's chunk, any number of times.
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
  [[nodiscard]] std::optional<Slice<Number>> park() const;
  [[nodiscard]] Index parking_place(const Index& tile_in_chunk, int item) const;
  [[nodiscard]] Tile load(const Index& tile_in_chunk) const;

  const Task& task_;
  const Source& source_;
  Type type_;
  std::optional<Slice<Number>> parked_;
  Tile resident_;
  bool is_rolled_ = false;
};

}  // namespace cubist::kernels
