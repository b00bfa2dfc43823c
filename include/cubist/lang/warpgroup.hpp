#pragma once

// A warpgroup is 128 consecutive units, which drive the tensor cores together. All of them must
// reach each call here. Products need `Support::warpgroup_products`.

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

/// Hands registers back to the cube, or waits to take more from it: each unit of the warpgroup then
/// has `count`, a multiple of 8 from 24 to 256. Units start with an equal share of 65,536, rounded
/// down to a multiple of 8. Without `Feature::register_reallocation` it does nothing.
CUBIST_API void set_max_registers(int count, Location where = Location::current());

namespace detail {

/// What does not depend on the C++ type of a `WarpgroupMatrix`.
class CUBIST_API WarpgroupRegisters {
 public:
  [[nodiscard]] static constexpr int rows() { return 64; }
  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] Type element_type() const { return piece_type().lane(); }
  /// The pieces that each unit holds. A piece is two neighbours in a row; four for 8-bit elements,
  /// and one for `Tf32`. The even pieces are all in one row, and the odd ones in another. Four
  /// neighbouring units share those two rows.
  [[nodiscard]] int size() const {
    return rows() * columns_ / (warpgroup_dim * piece_type().width);
  }
  [[nodiscard]] Type piece_type() const { return handle_.type(); }
  /// Where this unit's piece `k` starts.
  [[nodiscard]] Index row(int k) const;
  [[nodiscard]] Index column(int k) const;

  /// Copies from or to a tile of the same shape and element.
  void load(const SharedTile& tile, Location where = Location::current());
  void store(const SharedTile& tile, Location where = Location::current()) const;

 protected:
  WarpgroupRegisters(Type element, int columns, Location where);
  [[nodiscard]] Handle piece(const Subscript& k) const;

 private:
  friend Access;
  Handle handle_;
  int columns_;
};

}  // namespace detail

/// 64 rows, spread over the registers of a warpgroup, and zero at first. `F32` and `I32` ones take
/// products; those of narrower elements, or of `Tf32`, may be their left side.
template <DeviceScalar T>
class WarpgroupMatrix : public detail::WarpgroupRegisters {
 public:
  /// `columns` is a multiple of 8, up to 256.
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

/// A tile as one side of a product.
struct TileOperand {
  TileOperand(const SharedTile& memory) : tile(memory) {}

  SharedTile tile;
  bool is_transposed = false;
};

/// A tile whose rows count as columns. Nothing is moved.
inline TileOperand transposed(const SharedTile& tile) {
  TileOperand operand(tile);
  operand.is_transposed = true;
  return operand;
}

struct WarpgroupMultiplyOptions {
  /// If false, the product replaces the sums. It is the same throughout the warpgroup.
  Bool accumulate = true;
};

/// Starts `sums += a * b`, as one group. `a` has 64 rows, and `b` the columns of `sums`. Until
/// `warpgroup_wait`, only another product may touch `sums`, and nothing may write `a` or `b`.
///
/// The elements are `F16`, `BF16`, `Tf32`, `E4M3` or `E5M2` with sums of `F32`, or `I8` or `U8`
/// with sums of `I32`. But for the 16-bit ones, the summed axis must run along the tiles' rows: `a`
/// is not transposed, and `b` is.
CUBIST_API void warpgroup_multiply(detail::WarpgroupRegisters& sums, const TileOperand& a,
                                   const TileOperand& b,
                                   const WarpgroupMultiplyOptions& options = {},
                                   Location where = Location::current());
CUBIST_API void warpgroup_multiply(detail::WarpgroupRegisters& sums,
                                   const detail::WarpgroupRegisters& a, const TileOperand& b,
                                   const WarpgroupMultiplyOptions& options = {},
                                   Location where = Location::current());

/// Waits for this plane's part of all products but the latest `pending`.
inline void warpgroup_wait(int pending = 0, Location where = Location::current()) {
  detail::wait(detail::Pending::products, pending, where);
}

}  // namespace cubist
