#pragma once

#include <vector>

#include "cubist/kernels/tile_stream.hpp"

namespace cubist::kernels {

struct RegisterTileOptions {
  int rows = 0;  ///< Of the whole cube's tile.
  int columns = 0;
  int rows_each = 4;  ///< Of one unit's part. Both are multiples of 4.
  int columns_each = 4;

  /// The units that the cube must have. They stand in blocks of 4 down by 8 across.
  [[nodiscard]] int units() const { return rows / rows_each * (columns / columns_each); }
};

/// A factor's tile, whose padding period is 4.
struct StagedFactor {
  StagedTile tile;
  /// Whether the summed axis runs along its lines, and not across them.
  bool lines_are_summed = false;
};

/// A cube's tile of sums, spread over its units' registers, for products without tensor cores.
class CUBIST_API RegisterTile {
 public:
  /// Zeros, of a type of 32 bits.
  RegisterTile(Type type, const RegisterTileOptions& options, Location where = Location::current());

  /// Adds the products at four places along the summed axis, from `first`, a multiple of 4.
  void accumulate(const StagedFactor& left, const StagedFactor& right, const Index& first);

  /// This unit's sums, in vectors of four neighbouring columns.
  [[nodiscard]] const std::vector<Vec<Number>>& vectors() const { return sums_; }
  [[nodiscard]] std::vector<Vec<Number>>& vectors() { return sums_; }
  /// Where one of them starts in the tile.
  [[nodiscard]] Index row(const Index& vector) const;
  [[nodiscard]] Index column(const Index& vector) const;

 private:
  RegisterTileOptions options_;
  std::vector<Vec<Number>> sums_;
};

}  // namespace cubist::kernels
