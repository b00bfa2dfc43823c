#pragma once

// What a plane matrix is made of: a grid of tiles, each the shape of one MMA instruction. A unit
// holds its fragment of each tile as one vector.

#include <string>
#include <vector>

#include "cubist/lang/plane_matrix.hpp"
#include "trace/record/matrix_tile.hpp"

namespace cubist::lang {

inline bool is_fp8(Type type) { return type.is_float() && type.bytes() == 1; }

template <class T>
struct Point {
  T row;
  T column;
};

/// The fragment layout: which unit holds which element of a tile.
///
/// A cooperative matrix is *opaque*: only the driver knows its layout. Otherwise the units form a
/// grid that repeats over the tile, and each takes a run of consecutive elements along the *inner*
/// axis: the columns, but for a right operand the rows. With planes of 32 that is the layout of
/// `mma.sync`, so other devices test the code that depends on it.
struct FragmentLayout {
  /// The target's.
  static FragmentLayout of(MatrixUse use, Element element);
  /// The one that the emulation computes in.
  static FragmentLayout known(MatrixUse use, Element element, const Target& target);

  /// How many of a tile's elements each unit holds.
  [[nodiscard]] int lanes() const { return copies * rows * columns / (outer_units * inner_units); }
  [[nodiscard]] bool is_transposed() const { return use == MatrixUse::right; }
  [[nodiscard]] int outer_extent() const { return is_transposed() ? columns : rows; }
  [[nodiscard]] detail::TileImmediate immediate(MatrixOrder order) const;

  // An element's position in a tile that is not opaque is the sum of these two.
  [[nodiscard]] Point<Index> unit_offset() const;
  [[nodiscard]] Point<int> lane_offset(int lane) const;

  /// In an opaque tile, the rows or else the columns of this unit's elements.
  [[nodiscard]] Vec<Index> ask_driver(bool for_rows, Location where) const;

  MatrixUse use;
  Element computed_as;  ///< What the target's instructions take in place of the matrix's element.
  bool is_opaque;
  int rows;
  int columns;
  int outer_units;
  int inner_units;
  int run;
  int copies = 1;  ///< How many units hold each element.
  /// Whether the target says of an opaque tile that unit `u` holds part `u / rows` of row
  /// `u % rows`, as AMD's do. Positions and row reductions then need no memory.
  bool splits_rows = false;
};

struct Fragments {
  /// Zeros.
  Fragments(Type type, const FragmentLayout& layout, int rows, int columns);

  [[nodiscard]] int size() const { return static_cast<int>(values.size()) * layout.lanes(); }
  [[nodiscard]] int tiles_down() const { return rows / layout.rows; }
  [[nodiscard]] int tiles_across() const { return columns / layout.columns; }
  [[nodiscard]] Vec<Number>& tile(int down, int across) {
    return values[(down * tiles_across()) + across];
  }
  [[nodiscard]] const Vec<Number>& tile(int down, int across) const {
    return values[(down * tiles_across()) + across];
  }
  [[nodiscard]] Number& operator[](int element) {
    return values[element / layout.lanes()][element % layout.lanes()];
  }
  [[nodiscard]] const Number& operator[](int element) const {
    return values[element / layout.lanes()][element % layout.lanes()];
  }

  /// Where the tile that holds an element starts.
  [[nodiscard]] Point<int> origin(int element) const;
  /// The part of an element's position that is the same for every unit.
  [[nodiscard]] Point<int> fixed_offset(int element) const;
  /// The element that some unit holds at this position, in a layout that is not opaque.
  [[nodiscard]] int element_at(Point<int> position) const;
  /// The rest of the position, for each lane of a tile.
  [[nodiscard]] std::vector<Point<Index>> unit_offsets(Location where) const;
  /// `a left PlaneMatrix<F16> of 16 x 32`.
  [[nodiscard]] std::string describe() const;

  Type type;
  FragmentLayout layout;
  int rows;
  int columns;
  std::vector<Vec<Number>> values;  ///< Row after row of tiles.
};

/// Has the compiler prove that the whole plane gets here.
void require_whole_plane(Location where);

// In fragment_memory.cpp.
void load_tiles(Fragments& tiles, const Slice<Number>& memory, const Index& stride,
                MatrixOrder order, Location where);
void store_tiles(const Fragments& tiles, const Slice<Number>& memory, const Index& stride,
                 MatrixOrder order, Location where);

// In fragment_arithmetic.cpp.
void multiply_tiles(Fragments& sums, const Fragments& left, const Fragments& right, Location where);
Fragments convert_tiles(const Fragments& tiles, Type type, const FragmentLayout& layout,
                        Location where);
int held_row_of(const Fragments& sums, int element);
std::vector<Number> reduce_tile_rows(const Fragments& sums, detail::Op op, Location where);

}  // namespace cubist::lang
