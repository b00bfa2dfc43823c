#pragma once

#include "cubist/lang/shared_tile.hpp"

namespace cubist::lang {

/// Where an element lies in `tile.data()`. The index of its 16-byte piece is XORed with that of the
/// 128 bytes that it lies in.
inline Index swizzled_offset(const SharedTile& tile, const Index& row, const Index& column) {
  const int piece_columns = 16 / static_cast<int>(tile.shape().element.bytes());
  const int panel_columns = tile.panel_columns();
  const int pieces = panel_columns / piece_columns;
  const Index flip = row / (8 / pieces) % pieces * piece_columns;
  return (column / panel_columns * (tile.panel_rows() * panel_columns)) + (row * panel_columns) +
         ((column % panel_columns) ^ flip);
}

}  // namespace cubist::lang
