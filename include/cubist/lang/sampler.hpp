#pragma once

/// @file
/// Reading past the edges of a view, and between its elements: what textures are used for.

#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>

#include "cubist/lang/tensor.hpp"
#include "cubist/lang/vec3.hpp"

namespace cubist {

/// What lies past the edges of an axis that holds `a b c`.
enum class Border {
  zero,    ///< `0 0 | a b c | 0 0`
  clamp,   ///< `a a | a b c | c c`
  wrap,    ///< `b c | a b c | a b`
  mirror,  ///< `b a | a b c | c b`, as `cudaAddressModeMirror`
};

namespace detail {

/// A coordinate brought into its axis. For `Border::zero`, whether it was there already.
struct Bordered {
  Index position;
  Bool is_inside;
};
CUBIST_API Bordered apply_border(Border border, const Operand& coordinate, const Index& extent);

/// One for each axis. False if the numbers do not agree.
CUBIST_API bool require_each_axis(const char* what, std::size_t given, int rank, Location where);

/// A position between elements.
struct Between {
  Between(std::initializer_list<In<F32>> list, Location location = Location::current())
      : coordinates(list), where(location) {}

  std::vector<In<F32>> coordinates;
  Location where;
};

}  // namespace detail

/// Reads a view or a tensor at any position: `Sampler(image, Border::clamp)[{y - 1, x}]`. It holds
/// scalars or vectors, and is made inside a kernel.
template <class T>
class Sampler {
  using Element = std::remove_const_t<T>;

 public:
  /// With one border for all axes, or one for each.
  Sampler(const View<T>& view, Border border)
      : view_(view), borders_(static_cast<std::size_t>(view.rank()), border) {}
  Sampler(const View<T>& view, std::initializer_list<Border> borders,
          Location where = Location::current())
      : Sampler(view, Border::zero) {
    if (detail::require_each_axis("borders", borders.size(), view.rank(), where))
      borders_ = borders;
  }

  /// The element at integer coordinates. An unsigned one of 32 or 64 bits is read as signed, so
  /// `x - 1` works at the edge.
  Element operator[](const detail::At& at) const {
    std::vector<detail::Bordered> place;
    const bool fits =
        detail::require_each_axis("coordinates", at.coordinates.size(), view_.rank(), at.where);
    for (int axis = 0; axis < view_.rank(); ++axis)
      place.push_back(bordered(axis, fits ? at.coordinates[axis] : detail::operand(0, at.where)));
    return read(place, at.where);
  }

  /// Interpolates linearly along each axis: bilinear for two, trilinear for three. Element `i` lies
  /// at the coordinate `i`, which CUDA's textures call `i + 0.5`. The result holds `F64` if the
  /// view does, and otherwise `F32`.
  [[nodiscard]] auto sample(const detail::Between& at) const {
    std::vector<Neighbours> axes;
    const bool fits =
        detail::require_each_axis("coordinates", at.coordinates.size(), view_.rank(), at.where);
    for (int axis = 0; axis < view_.rank(); ++axis) {
      const auto coordinate = detail::Access::wrap<F32>(
          detail::make(type_of<F32>, fits ? at.coordinates[axis] : detail::In<F32>(0, at.where)));
      const F32 below = floor(coordinate);
      const I32 first = cast<I32>(below);
      axes.push_back({bordered(axis, detail::operand(first, at.where)),
                      bordered(axis, detail::operand(add_sat(first, 1), at.where)),
                      coordinate - below});
    }
    std::vector<detail::Bordered> place;
    return interpolate(axes, place, at.where);
  }

 private:
  struct Neighbours {
    detail::Bordered below;
    detail::Bordered above;
    F32 fraction;
  };
  using Real = std::conditional_t<std::is_same_v<decltype(lane_sum(std::declval<Element>())), F64>,
                                  F64, F32>;
  using Sample = decltype(cast<Real>(std::declval<Element>()));

  [[nodiscard]] detail::Bordered bordered(int axis, const detail::Operand& coordinate) const {
    return detail::apply_border(borders_[axis], coordinate, view_.shape(axis));
  }

  [[nodiscard]] Element read(const std::vector<detail::Bordered>& place, Location where) const {
    Coordinates position;
    Bool is_inside = true;
    for (const detail::Bordered& each : place) {
      position.push_back(each.position);
      is_inside &= each.is_inside;
    }
    return select(is_inside, Element(view_[{position, where}]), 0);
  }

  /// Along the axes that `place` does not have yet.
  [[nodiscard]] Sample interpolate(const std::vector<Neighbours>& axes,
                                   std::vector<detail::Bordered>& place, Location where) const {
    if (place.size() == axes.size()) return cast<Real>(read(place, where));
    const Neighbours& axis = axes[place.size()];
    const auto at = [&](const detail::Bordered& side) {
      place.push_back(side);
      Sample value = interpolate(axes, place, where);
      place.pop_back();
      return value;
    };
    const Sample below = at(axis.below);
    return below + ((at(axis.above) - below) * cast<Real>(axis.fraction));
  }

  View<T> view_;
  std::vector<Border> borders_;
};

/// @cond
template <class T>
Sampler(const Tensor<T>&, Border) -> Sampler<T>;
template <class T>
Sampler(const Tensor<T>&, std::initializer_list<Border>) -> Sampler<T>;
/// @endcond

}  // namespace cubist
