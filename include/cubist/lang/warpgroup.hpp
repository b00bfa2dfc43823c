#pragma once

/// @file
/// wgmma, Hopper's asynchronous tensor-core instructions. A warpgroup is 128 consecutive units, or
/// four warps, and all of them must reach each call here. Products need
/// `Support::warpgroup_products`.

#include <type_traits>

#include "cubist/lang/copy_async.hpp"
#include "cubist/lang/position.hpp"
#include "cubist/lang/shared_tile.hpp"

namespace cubist {

/// The units in a warpgroup.
CUBIST_LOCAL inline constexpr int warpgroup_dim = 128;

/// `unit_pos() / 128`. The compiler knows that it is the same throughout a warpgroup.
inline Index warpgroup_pos(Location where = Location::current()) {
  return unit_pos(where) / warpgroup_dim;
}

/// `setmaxnreg`: hands registers back to the cube, or waits to take more from it. Each unit of the
/// warpgroup then has `count`, a multiple of 8 from 24 to 256. Units start with an equal share of
/// 65,536, rounded down to a multiple of 8. Without `Feature::register_reallocation` it does
/// nothing.
CUBIST_API void set_max_registers(int count, Location where = Location::current());

namespace detail {

/// What does not depend on the C++ type of a `WarpgroupMatrix`.
class CUBIST_API WarpgroupRegisters {
 public:
  /// @{
  /// The shape of the whole matrix. wgmma's M is always 64.
  [[nodiscard]] static constexpr int rows() { return 64; }
  [[nodiscard]] int columns() const { return columns_; }
  /// @}
  /// The scalar type, as a host value.
  [[nodiscard]] Type element_type() const { return piece_type().lane(); }
  /// The pieces in each unit's fragment. A piece is two neighbours in a row; four for 8-bit
  /// elements, and one for `Tf32`. The even pieces are all in one row, and the odd ones in another.
  /// A quad of four neighbouring units shares those two rows.
  [[nodiscard]] int size() const {
    return rows() * columns_ / (warpgroup_dim * piece_type().width);
  }
  /// The vector type of one piece.
  [[nodiscard]] Type piece_type() const { return handle_.type(); }
  /// @{
  /// Where this unit's piece `k` starts.
  [[nodiscard]] Index row(int k) const;
  [[nodiscard]] Index column(int k) const;
  /// @}

  /// @{
  /// Copy from or to a tile of the same shape and element. With `Feature::store_matrices`, the
  /// store may be `stmatrix`.
  void load(const SharedTile& tile, Location where = Location::current());
  void store(const SharedTile& tile, Location where = Location::current()) const;
  /// @}

 protected:
  WarpgroupRegisters(Type element, int columns, Location where);
  [[nodiscard]] Handle piece(const Subscript& k) const;

 private:
  friend Access;
  Handle handle_;
  int columns_;
};

}  // namespace detail

/// 64 rows, spread over the registers of a warpgroup, and zero at first. One of `F32` or `I32` is a
/// wgmma accumulator; one of narrower elements, or of `Tf32`, may be the A operand. It cannot be
/// copied.
template <DeviceScalar T>
class WarpgroupMatrix : public detail::WarpgroupRegisters {
 public:
  /// `columns` is a multiple of 8, up to 256. A type chosen at launch is passed first.
  explicit WarpgroupMatrix(int columns, Location where = Location::current())
    requires FixedType<T>
      : WarpgroupRegisters(type_of<T>, columns, where) {}
  WarpgroupMatrix(Type element, int columns, Location where = Location::current())
    requires(!FixedType<T>)
      : WarpgroupRegisters(detail::complete<T>(element, where), columns, where) {}

  // A copy would name the same registers.
  WarpgroupMatrix(const WarpgroupMatrix&) = delete;
  WarpgroupMatrix(WarpgroupMatrix&&) noexcept = default;
  WarpgroupMatrix& operator=(const WarpgroupMatrix&) = delete;
  WarpgroupMatrix& operator=(WarpgroupMatrix&&) = delete;
  ~WarpgroupMatrix() = default;

  /// This unit's piece `k`, below `size()`.
  Vec<T>& operator[](int k) { return detail::Access::reference<Vec<T>>(piece(k), {}); }
  const Vec<T>& operator[](int k) const { return detail::Access::reference<Vec<T>>(piece(k), {}); }
};

/// A wgmma operand in shared memory, from which its matrix descriptor is made.
struct TileOperand {
  /// Implicit, so that a tile may be passed as it is.
  TileOperand(const SharedTile& memory) : tile(memory) {}

  SharedTile tile;             ///< The operand's memory.
  bool is_transposed = false;  ///< Set by `transposed`.
};

/// A tile whose rows count as columns. Nothing is moved.
inline TileOperand transposed(const SharedTile& tile) {
  TileOperand operand(tile);
  operand.is_transposed = true;
  return operand;
}

/// For `warpgroup_multiply`.
struct WarpgroupMultiplyOptions {
  /// wgmma's `scale-d`: if false, the product replaces the accumulator. It is the same throughout
  /// the warpgroup.
  Bool accumulate = true;
};

/// `wgmma.mma_async`, with its fence and commit: starts `sums += a * b`, as one group. `a` has 64
/// rows, and `b` the columns of `sums`. Until `warpgroup_wait`, only another product may touch the
/// accumulator, and nothing may write `a` or `b`.
///
/// The operands are `F16`, `BF16`, `Tf32`, `E4M3` or `E5M2` with an accumulator of `F32`, or `I8`
/// or `U8` with one of `I32`. All but the 16-bit ones must be K-major: `a` is not transposed, and
/// `b` is.
CUBIST_API void warpgroup_multiply(detail::WarpgroupRegisters& sums, const TileOperand& a,
                                   const TileOperand& b,
                                   const WarpgroupMultiplyOptions& options = {},
                                   Location where = Location::current());
/// The same with the A operand in registers.
CUBIST_API void warpgroup_multiply(detail::WarpgroupRegisters& sums,
                                   const detail::WarpgroupRegisters& a, const TileOperand& b,
                                   const WarpgroupMultiplyOptions& options = {},
                                   Location where = Location::current());

/// `wgmma.wait_group`: waits for this plane's part of all products but the latest `pending`.
inline void warpgroup_wait(int pending = 0, Location where = Location::current()) {
  detail::wait(detail::Pending::products, pending, where);
}

}  // namespace cubist
