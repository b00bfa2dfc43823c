#pragma once

// How a cube holds its tiles.
//
// On a GPU, every tile in registers has the layout of the method's accumulators. The planes share
// out the rows, in *strips* of one fragment for each plane, and each plane has all the columns of
// its rows. So arithmetic never moves an element, a row reduction stays within a plane, and an
// accumulator is also the next product's left operand. A unit holds *pieces*: runs of neighbours in
// a row.
//
// On a CPU (`TileMethod::loops`) a cube is one plane, and every tile lies in memory.

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cubist/lang/tile.hpp"
#include "lang/tiles/fragment_map.hpp"
#include "lang/tiles/values.hpp"

namespace cubist::tiles {

inline constexpr int longest_extent = 1024;
/// FMAs read a left operand in registers through shared memory, so many columns at a time.
inline constexpr int slab_columns = 32;

bool is_operand(Type type);
/// What the K of a product must be a multiple of.
inline int least_depth(Type operand) { return operand.bytes() == 1 ? 32 : 16; }
/// What is wrong with a tiling; empty if nothing is.
std::string error_in(const Tiling& tiling, const Target& target);
/// The shared memory that `TileMethod::loops` takes for its tiles.
inline std::size_t arena_bytes(const Target& target) { return target.max_shared_bytes / 8 * 7; }

/// Hands out that memory while recording. A tile's space serves the next once it is destroyed, so
/// the working set stays small.
class Arena {
 public:
  explicit Arena(std::size_t bytes);

  /// The memory is the caller's while the lease lives.
  std::pair<Slice<Number>, std::shared_ptr<void>> take(Type element, int count);

 private:
  using Taken = std::map<std::size_t, std::size_t>;  ///< From the start of each part to its end.

  std::size_t bytes_;
  Slice<U8> memory_;
  std::shared_ptr<Taken> taken_ = std::make_shared<Taken>();
};

/// One piece of a tile.
struct Place {
  Coordinate row;
  Coordinate column;
  int width;
  int held_row = 0;  ///< In registers: which of the unit's rows, and which piece of that.
  int piece = 0;
};

class Array;

class Cube {
 public:
  Cube(const Tiling& given, const FragmentMap& accumulators);
  Cube(const Cube&) = delete;
  Cube& operator=(const Cube&) = delete;
  ~Cube();

  /// That of the innermost `TileScope`. Notes the line, and throws if there is none.
  static Cube& at(Location where);
  static Cube& current();

  /// What decides where a tile's elements lie.
  using Layout = std::pair<TileMethod, int>;
  [[nodiscard]] Layout layout() const { return {tiling.method, tiling.units}; }
  /// Throws, with the line of the latest operation.
  [[noreturn]] void refuse(const std::string& message) const;

  [[nodiscard]] bool has_registers() const { return tiling.method != TileMethod::loops; }
  [[nodiscard]] int strip_rows() const { return map.rows() * tiling.units / target().plane_size; }
  /// @{
  /// A unit's share of a tile. The last fragments may hang over its edges.
  [[nodiscard]] int held_rows(int rows) const;
  [[nodiscard]] int pieces(int columns) const;
  [[nodiscard]] int piece_width(int columns) const { return columns == 1 ? 1 : run_; }
  /// @}
  /// @{
  /// Where this unit's row or piece lies.
  [[nodiscard]] Coordinate row_of(int held_row) const;
  [[nodiscard]] Coordinate column_of(int piece) const;
  /// @}
  /// Which held row, piece and lane lie at an offset from the unit's first element.
  struct Slot {
    int held_row;
    int piece;
    int lane;
  };
  [[nodiscard]] Slot slot_at(int strip, Offset offset) const;

  /// Visits each piece that this unit has of such a tile: unrolled for registers, and else in
  /// device loops, after which the plane's writes are visible to it all.
  void for_each(TileSize size, const std::function<void(const Place&)>& visit) const;
  /// Leaves out a piece that hangs over the edge.
  [[nodiscard]] Mask inside(TileSize size, const Place& place) const;
  /// Also leaves out all units but one of those that hold the same piece of a row or a column.
  [[nodiscard]] Mask owned(TileSize size, const Place& place) const;

  /// Prefetches one of `parts` shares of what the loops around it will load next.
  void prefetch(const Index& part, int parts) const {
    if (look_ahead) look_ahead(part, parts);
  }

  std::function<void(const Index& part, int parts)> look_ahead;  ///< Set by `for_tiles`, on a CPU.
  /// Set by `for_tiles`: work that a product offers to do, in shares, while the matrix units run.
  std::function<void(int part, int parts)> meanwhile;
  const Tiling tiling;
  const FragmentMap map;
  std::shared_ptr<Arena> arena;  ///< Nested scopes share it.
  /// What every product of `F32` by FMAs passes its left operand through, if it has the tiling's
  /// rows.
  std::shared_ptr<const Array> slab;

 private:
  Cube* outer_;
  Location latest_line_;
  int run_ = 1;
  std::vector<int> row_offsets_;  ///< In a fragment, rising.
  std::vector<int> column_offsets_;
  Index own_row_;
  Index own_column_;
};

}  // namespace cubist::tiles
