#pragma once

/// @file
/// Any memory, indexed through a layout.

#include <concepts>
#include <type_traits>
#include <utility>
#include <vector>

#include "cubist/lang/layout.hpp"
#include "cubist/lang/struct_slice.hpp"

namespace cubist {

template <class T>
class Tensor;

/// A slice indexed through a `Layout`, like `std::mdspan` or a CuTe tensor: `view[{i, j}]`. Out of
/// range on any axis, or outside the slice, a read gives 0 and a write is dropped. Which memory it
/// names is comptime, as for a slice.
template <class T>
class View {
 public:
  /// With any layout.
  View(const Slice<T>& data, Layout layout) : View(data, std::move(layout), false) {}
  /// Row-major: `View(shared<F32>(1024), {32, 32})`.
  View(const Slice<T>& data, const Coordinates& shape, Location where = Location::current())
      : View(data, Layout::row_major(shape, where)) {}

  /// Adds `const`.
  template <std::same_as<std::remove_const_t<T>> Mutable>
    requires std::is_const_v<T>
  View(const View<Mutable>& other) : View(other.data_, other.layout_, other.fits_) {}
  /// Of a whole tensor.
  template <class U>
    requires std::is_same_v<U, T> || std::is_same_v<const U, T>
  View(const Tensor<U>& tensor) : View(tensor.data(), tensor.layout(), true) {}

  /// @{
  /// The memory, and how it is indexed.
  [[nodiscard]] const Slice<T>& data() const { return data_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// @}
  /// That of the slice.
  [[nodiscard]] Type element_type() const { return data_.element_type(); }
  /// @{
  /// Those of its `Layout`.
  [[nodiscard]] int rank() const { return layout_.rank(); }
  [[nodiscard]] Coordinates shape() const { return layout_.shape(); }
  [[nodiscard]] Index shape(int axis, Location where = Location::current()) const {
    return layout_.shape(axis, where);
  }
  [[nodiscard]] Index size() const { return layout_.size(); }
  /// @}

  /// The element at `{i, j}` or at `Coordinates`. It is read when an operator uses it.
  decltype(auto) operator[](const detail::At& at) const {
    if constexpr (DeviceStruct<std::remove_const_t<T>>) {
      const detail::Located place = layout_.locate(at);
      return data_.at(detail::operand(place.offset, at.where), place.bounds);
    } else {
      return detail::element_at<T>(layout_.element(detail::Access::handle(data_), at, fits_),
                                   at.where);
    }
  }
  /// Whether `[]` would be in range. Asking is never reported as an access out of bounds.
  [[nodiscard]] Bool contains(const detail::At& at) const {
    const Bool in_shape = layout_.contains(at);
    return fits_ ? in_shape : in_shape & (layout_.offset(at) < data_.size());
  }

  /// @{
  /// The same memory through another layout. `Layout` describes each.
  [[nodiscard]] View permute(const std::vector<int>& order,
                             Location where = Location::current()) const {
    return with(layout_.permute(order, where));
  }
  [[nodiscard]] View slice(int axis, const Index& start, const Index& count, const Index& step = 1,
                           Location where = Location::current()) const {
    return with(layout_.slice(axis, start, count, step, where));
  }
  [[nodiscard]] View fix(int axis, const Index& position,
                         Location where = Location::current()) const {
    return with(layout_.fix(axis, position, where));
  }
  [[nodiscard]] View broadcast(const Coordinates& shape,
                               Location where = Location::current()) const {
    return with(layout_.broadcast(shape, where));
  }
  [[nodiscard]] View reshape(const Coordinates& shape) const {
    return with(layout_.reshape(shape));
  }
  [[nodiscard]] View tiles(const Coordinates& tile_shape,
                           Location where = Location::current()) const {
    return with(layout_.tiles(tile_shape, where));
  }
  [[nodiscard]] View tile(const Coordinates& tile_shape, const Coordinates& which,
                          Location where = Location::current()) const {
    return with(layout_.tile(tile_shape, which, where));
  }
  [[nodiscard]] View swizzle(Swizzle swizzle, Location where = Location::current()) const {
    return {data_, layout_.swizzle(swizzle, where)};  // offsets move, perhaps out of the slice
  }
  template <class Map>
  [[nodiscard]] View remap(const Coordinates& shape, Map map,
                           Location where = Location::current()) const {
    return with(layout_.remap(shape, std::move(map), where));
  }
  /// @}

 private:
  template <class>
  friend class View;

  View(const Slice<T>& data, Layout layout, bool fits)
      : data_(data), layout_(std::move(layout)), fits_(fits) {}
  [[nodiscard]] View with(Layout layout) const { return {data_, std::move(layout), fits_}; }

  Slice<T> data_;
  Layout layout_;
  bool fits_;  ///< Whether the host has checked that every offset in range is inside the slice.
};

template <class T>
View(const Tensor<T>&) -> View<T>;

}  // namespace cubist
