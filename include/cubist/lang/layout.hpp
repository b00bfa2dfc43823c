#pragma once

/// @file
/// Layouts map coordinates to offsets, and compose, as CuTe's do.

#include <initializer_list>
#include <memory>
#include <utility>
#include <vector>

#include "cubist/lang/scalar.hpp"

namespace cubist {

/// An `Index` for each axis: a position, a shape or strides. The number of axes is a host value.
using Coordinates = std::vector<Index>;

/// An XOR swizzle against bank conflicts, like CuTe's `Swizzle<B, M, S>`. `{.bits = 5, .shift = 5}`
/// spreads each column of a 32-wide array over 32 banks.
struct Swizzle {
  int bits = 0;   ///< How many bits of the offset are flipped.
  int base = 0;   ///< The lowest of them.
  int shift = 0;  ///< They are XORed with the bits that are this much higher.
};

namespace detail {

/// What stands in the brackets of a view: `{i, j}` of any integer types, `i`, or `Coordinates`.
struct At {
  At(std::initializer_list<Subscript> list, Location location = Location::current())
      : coordinates(list.begin(), list.end()), where(location) {}
  template <IntegerOperand T>
  At(const T& only, Location location = Location::current())
      : At({Subscript(only, location)}, location) {}
  CUBIST_API At(const Coordinates& all, Location location = Location::current());

  std::vector<Operand> coordinates;
  Location where;
};

// In place of std::function, whose header is slow to compile.
class CUBIST_API Mapping {
 public:
  virtual ~Mapping() = default;
  virtual Coordinates operator()(const Coordinates& at) const = 0;
};
template <class Function>
class MappingOf final : public Mapping {
 public:
  explicit MappingOf(Function function) : function_(std::move(function)) {}
  Coordinates operator()(const Coordinates& at) const override { return function_(at); }

 private:
  Function function_;
};

struct LayoutStep;

/// An offset, and the coordinates and the extents that they must be below, in turn.
struct Located {
  Index offset;
  std::vector<Operand> bounds;
};

}  // namespace detail

/// A shape, and the offset of the element at each position in it. Each method gives a new layout on
/// top of this one, and reads its arguments when it is called. A position is in range only if it
/// is in the shape of every layout on the way down.
///
/// A layout is a host object that records arithmetic where it is used, so host numbers in it fold.
class CUBIST_API Layout {
 public:
  /// Contiguous, with the last axis running fastest.
  static Layout row_major(const Coordinates& shape, Location where = Location::current());
  /// With a stride for each axis, in elements.
  static Layout strided(const Coordinates& shape, const Coordinates& strides,
                        Location where = Location::current());

  /// The number of axes, as a host value.
  [[nodiscard]] int rank() const;
  /// The extents of all axes, or of one. Here and below, -1 is the last axis.
  [[nodiscard]] Coordinates shape() const;
  [[nodiscard]] Index shape(int axis, Location where = Location::current()) const;
  /// The product of the extents.
  [[nodiscard]] Index size() const;
  /// Where the element at a position lies. It has a meaning only for one that is in range.
  [[nodiscard]] Index offset(const detail::At& at) const;
  /// Whether a position is in range.
  [[nodiscard]] Bool contains(const detail::At& at) const;

  /// Axis `k` of the result is axis `order[k]` of this.
  [[nodiscard]] Layout permute(const std::vector<int>& order,
                               Location where = Location::current()) const;
  /// `count` positions along an axis: `start`, `start + step`, and so on. They may hang over either
  /// end, since `start` wraps as any `Index` does.
  [[nodiscard]] Layout slice(int axis, const Index& start, const Index& count,
                             const Index& step = 1, Location where = Location::current()) const;
  /// Drops an axis, which stays at `position`: NumPy's `a[position]` for axis 0.
  [[nodiscard]] Layout fix(int axis, const Index& position,
                           Location where = Location::current()) const;
  /// As in NumPy: repeats the axes of extent 1, and adds axes in front.
  [[nodiscard]] Layout broadcast(const Coordinates& shape,
                                 Location where = Location::current()) const;
  /// The same elements in row-major order, in another shape.
  [[nodiscard]] Layout reshape(const Coordinates& shape) const;
  /// Cuts it into tiles, and so has twice the axes: those that pick a tile, then those within it.
  /// The last tiles may hang over.
  [[nodiscard]] Layout tiles(const Coordinates& tile_shape,
                             Location where = Location::current()) const;
  /// The tile at `which`, counted in tiles: CuTe's `local_tile`.
  [[nodiscard]] Layout tile(const Coordinates& tile_shape, const Coordinates& which,
                            Location where = Location::current()) const;
  /// Permutes the offsets within each aligned run of `2^(base + bits)`.
  [[nodiscard]] Layout swizzle(Swizzle swizzle, Location where = Location::current()) const;

  /// Your own layout: `map` takes `Coordinates` in `shape`, and gives `Coordinates` in this one.
  /// It runs at each access, so it should capture by value.
  template <class Map>
  [[nodiscard]] Layout remap(const Coordinates& shape, Map map,
                             Location where = Location::current()) const {
    return mapped(shape, std::make_shared<detail::MappingOf<Map>>(std::move(map)), where);
  }

 private:
  template <class>
  friend class View;

  explicit Layout(const detail::LayoutStep& step);
  [[nodiscard]] Layout mapped(const Coordinates& shape, std::shared_ptr<const detail::Mapping> map,
                              Location where) const;
  [[nodiscard]] detail::Located locate(const detail::At& at) const;
  /// The place of an element of `memory`. With `fits`, every offset in range is known to be in it.
  [[nodiscard]] detail::Handle element(detail::Handle memory, const detail::At& at,
                                       bool fits) const;

  std::shared_ptr<const detail::LayoutStep> top_;
};

}  // namespace cubist
