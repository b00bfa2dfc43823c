#pragma once

/// @file
/// Swizzled tiles in shared memory, for TMA and wgmma.

#include <cstddef>

#include "cubist/lang/slice.hpp"

namespace cubist {

/// The element and the extents of a `SharedTile`.
struct TileShape {
  Type element;     ///< A scalar type.
  int rows = 0;     ///< A multiple of 8.
  int columns = 0;  ///< They fill a multiple of 32 bytes.
};

/// A matrix in shared memory, swizzled so that rows and columns are both free of bank conflicts. It
/// is the layout that TMA writes and wgmma reads, and it works on every device.
///
/// The columns are cut into panels of the swizzle's width: 128 bytes, or 64 or 32 if they do not
/// fill those. A panel is row-major, but in each 8 rows its chunks of 16 bytes are permuted. Which
/// memory a tile names is comptime, as for a slice.
class CUBIST_API SharedTile {
 public:
  /// In a new shared array.
  explicit SharedTile(const TileShape& shape, Location where = Location::current());

  /// Its element type, rows and columns.
  [[nodiscard]] const TileShape& shape() const { return shape_; }
  /// The size of its elements together, which is what an mbarrier expects of its TMA load.
  [[nodiscard]] std::size_t bytes() const;
  /// The swizzle's width, in elements.
  [[nodiscard]] int panel_columns() const { return panel_columns_; }
  /// The rows from one panel to the next. A part of a tile keeps the whole one's.
  [[nodiscard]] int panel_rows() const { return panel_rows_; }
  /// The raw memory, from the first panel to the last.
  [[nodiscard]] const Slice<Number>& data() const { return data_; }

  /// Some of the rows. Both numbers are multiples of 8.
  [[nodiscard]] SharedTile rows(const Index& first, int count,
                                Location where = Location::current()) const;
  /// Some of the columns. Both numbers are multiples of `panel_columns()`.
  [[nodiscard]] SharedTile columns(const Index& first, int count,
                                   Location where = Location::current()) const;

  /// A vector of `width` neighbours in a row, of at most 16 bytes, from a column that is a multiple
  /// of `width`.
  [[nodiscard]] Vec<Number>& at(const Index& row, const Index& column, int width = 1,
                                Location where = Location::current()) const;

 private:
  friend class SharedTiles;
  SharedTile(const TileShape& shape, int copies, Location where);

  TileShape shape_;
  int panel_columns_;
  int panel_rows_;
  Slice<Number> data_;
};

/// Tiles of one shape in one array, such as the stages of a pipeline.
class CUBIST_API SharedTiles {
 public:
  /// Declares `count` tiles in a new shared array.
  SharedTiles(int count, const TileShape& shape, Location where = Location::current())
      : first_(shape, count, where) {}

  /// One of them, by a host or a device index.
  SharedTile operator[](const Index& index) const;

 private:
  SharedTile first_;
};

}  // namespace cubist
