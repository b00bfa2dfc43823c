#pragma once

/// @file
/// The inner loop of a register-blocked GEMM, without tensor cores.

#include <vector>

#include "cubist/kernels/tile_stream.hpp"

namespace cubist::kernels {

/// For `RegisterTile`.
struct RegisterTileOptions {
  /// @{
  /// The block tile: M and N of the whole cube.
  int rows = 0;
  int columns = 0;
  /// @}
  /// @{
  /// The thread tile: one unit's part. Both are multiples of 4.
  int rows_each = 4;
  int columns_each = 4;
  /// @}

  /// The units that the cube must have. They are arranged in groups of 4 down by 8 across.
  [[nodiscard]] int units() const { return rows / rows_each * (columns / columns_each); }
};

/// An operand's tile in shared memory.
struct StagedFactor {
  StagedTile tile;  ///< Its padding period is 4.
  /// Whether it is K-major: K runs along its lines, and not across them.
  bool lines_are_summed = false;
};

/// A cube's tile of accumulators, spread over its units' registers.
class CUBIST_API RegisterTile {
 public:
  /// Zeros, of a type of 32 bits.
  RegisterTile(Type type, const RegisterTileOptions& options, Location where = Location::current());

  /// Adds the outer products of four steps along K, from `first`, a multiple of 4.
  void accumulate(const StagedFactor& left, const StagedFactor& right, const Index& first);

  /// This unit's accumulators, in vectors of four neighbouring columns.
  [[nodiscard]] const std::vector<Vec<Number>>& vectors() const { return sums_; }
  [[nodiscard]] std::vector<Vec<Number>>& vectors() { return sums_; }
  /// @{
  /// Where one of those vectors starts in the tile.
  [[nodiscard]] Index row(const Index& vector) const;
  [[nodiscard]] Index column(const Index& vector) const;
  /// @}

 private:
  RegisterTileOptions options_;
  std::vector<Vec<Number>> sums_;
};

}  // namespace cubist::kernels
