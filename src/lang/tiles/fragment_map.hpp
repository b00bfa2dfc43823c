#pragma once

// Layouts as data. Everything else in the tile layer is derived from these maps.

#include <optional>
#include <vector>

#include "cubist/lang/plane_matrix.hpp"
#include "cubist/lang/tiling.hpp"

namespace cubist::tiles {

struct Offset {
  int row = 0;
  int column = 0;

  friend bool operator==(Offset, Offset) = default;
};

/// Which unit of a plane holds which element of the smallest block that a method works on, as in
/// Triton's linear layouts: each bit of the unit's number, and of the number of one of its
/// elements, adds a power of two to either the row or the column.
struct FragmentMap {
  /// That of the method's accumulators. Nothing if the target's is unknown.
  static std::optional<FragmentMap> of_accumulators(TileMethod method, const Target& target);
  /// That of a 16-bit A operand of the matrix instructions.
  static std::optional<FragmentMap> of_left_operands(const Target& target);

  [[nodiscard]] int rows() const;
  [[nodiscard]] int columns() const;
  [[nodiscard]] int elements() const { return 1 << element_bits.size(); }
  /// The part of an element's position that is the same for every unit.
  [[nodiscard]] Offset offset_of(int element) const;

  std::vector<Offset> unit_bits;
  std::vector<Offset> element_bits;
};

}  // namespace cubist::tiles
