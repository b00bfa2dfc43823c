#pragma once

/// @file
/// Bounds-checked memory, in place of pointers.

#include <concepts>
#include <type_traits>

#include "cubist/lang/atomic.hpp"
#include "cubist/lang/control.hpp"
#include "cubist/lang/scalar.hpp"
#include "cubist/lang/vec.hpp"
#include "cubist/runtime/buffer.hpp"

namespace cubist {
namespace detail {

/// The value that a slice of `T` holds in each element.
template <class T>
struct Stored {
  using type = T;
};
template <class T>
struct Stored<Atomic<T>> {
  using type = T;
};
template <class T>
using StoredValue = typename Stored<std::remove_const_t<T>>::type;

/// The element of the buffers that hold `element`.
constexpr Element buffer_element(Element element) { return facts_of(element).stored_as; }

template <class Host, class V>
concept StorageFor = HostElement<Host> &&
                     (Traits<V>::fixed ? type_of<Host>.element == buffer_element(Traits<V>::element)
                                       : belongs(type_of<Host>, Traits<V>::family));

/// What a slice parameter asks of its buffer.
struct SliceShape {
  Element element;  ///< Counts only if the family is `any`.
  Family family;
  int width;
};
/// The element type of a slice over `buffer`. Throws if the buffer does not suit it.
CUBIST_API Handle bind_slice(SliceShape shape, const AnyBuffer& buffer, int width, Location where);

/// What indexing an array of `T` gives: a reference, or an `Atomic`.
template <class T>
decltype(auto) element_at(Handle place, Location where) {
  if constexpr (DeviceValue<std::remove_const_t<T>>) {
    return static_cast<T&>(Access::reference<StoredValue<T>>(place, where));
  } else {
    static_assert(!std::is_const_v<T>, "use Slice<Atomic<T>> without const");
    return Access::wrap<T>(place);
  }
}

}  // namespace detail

/// A pointer and a length: a range of elements in a buffer, or in a shared or local array. `T` is a
/// device value or an `Atomic`, and `Slice<const T>` cannot be written through. Reads out of range
/// give 0 and writes out of range are dropped.
template <class T>
class Slice {
  using V = detail::StoredValue<T>;
  using Traits = detail::Traits<V>;
  static_assert(DeviceValue<V>, "a Slice holds device values, as in Slice<F32>, not Slice<float>");

 public:
  /// The launch argument, from a buffer of the matching host type.
  template <detail::StorageFor<V> Host>
  Slice(const Buffer<Host>& buffer, Location where = Location::current())
      : Slice(buffer, 0, where) {}

  /// A slice of vectors, from a buffer of arrays or structs with a number for each lane.
  template <HostStruct Host>
    requires DeviceVector<V> && detail::StorageFor<typename detail::SoleElement<Host>::type, V> &&
             (sizeof(Host) == Traits::width * sizeof(typename detail::SoleElement<Host>::type))
  Slice(const Buffer<Host>& buffer, Location where = Location::current())
      : Slice(buffer, 0, where) {}

  /// From a buffer whose element type is checked at run time. Throws if it does not suit `T`.
  template <std::same_as<AnyBuffer> Any>
  Slice(const Any& buffer, Location where = Location::current()) : Slice(buffer, 0, where) {}

  /// A slice of vectors, from `buffer.vectorized(width)`.
  template <class Host>
    requires DeviceVector<V> && (std::is_void_v<Host> || detail::StorageFor<Host, V>)
  Slice(const Vectorized<Host>& vectors, Location where = Location::current())
      : Slice(vectors.buffer, vectors.width, where) {}

  /// Adds `const`.
  template <std::same_as<std::remove_const_t<T>> Mutable>
    requires std::is_const_v<T>
  Slice(const Slice<Mutable>& other) : handle_(other.handle_), buffer_(other.buffer_) {}

  /// The type of `T` as a host value, with what the launch chose filled in.
  [[nodiscard]] Type element_type() const { return handle_.type(); }

  /// The number of elements; of vectors, if the elements are vectors.
  [[nodiscard]] Index size(Location where = Location::current()) const {
    return detail::Access::wrap<Index>(
        detail::record(detail::Op::size, {Element::index}, {{handle_, where}}, 0, where));
  }

  /// A reference to the element at an index of any integer type. It is read when an operator uses
  /// it, so `auto` copies and `auto&` aliases.
  CUBIST_RECORDING decltype(auto) operator[](const detail::Subscript& index) const {
    const detail::Handle place = detail::record(detail::Op::element, element_type(),
                                                {{handle_, index.where}, index}, 0, index.where);
    return detail::element_at<T>(place, index.where);
  }

  /// In place of pointer arithmetic: `count` elements from `offset`, or as many of them as there
  /// are.
  [[nodiscard]] Slice subslice(detail::Subscript offset, detail::Subscript count) const {
    return {detail::Access{},
            detail::record(detail::Op::subslice, element_type(),
                           {{handle_, offset.where}, offset, count}, 0, offset.where)};
  }

  /// @{
  /// For a device loop over all the elements: `for (F32& x : row)`.
  [[nodiscard]] auto begin(Location where = Location::current()) const {
    return detail::ElementTrips<Slice>(*this, where);
  }
  [[nodiscard]] detail::LoopEnd end() const { return {}; }
  /// @}

  /// In place of `reinterpret_cast`: the same global or shared memory as another type, as in
  /// `as<Vec<F16, 8>>()` for 128-bit accesses. Under `launch_unchecked`, and for atomics, its start
  /// must be aligned for that type.
  template <class U>
    requires FixedType<detail::StoredValue<U>>
  [[nodiscard]] auto as(Location where = Location::current()) const {
    return reinterpret<U>(type_of<detail::StoredValue<U>>, where);
  }

  /// The same, for a type chosen at launch.
  template <class U>
    requires(!FixedType<detail::StoredValue<U>>)
  [[nodiscard]] auto as(Type type, Location where = Location::current()) const {
    return reinterpret<U>(detail::complete<detail::StoredValue<U>>(type, where), where);
  }

 private:
  template <class>
  friend class Slice;
  friend detail::Access;

  Slice(detail::Access /*key*/, detail::Handle handle) : handle_(handle) {}
  Slice(const AnyBuffer& buffer, int width, Location where)
      : handle_(detail::bind_slice({Traits::element, Traits::family, Traits::width}, buffer, width,
                                   where)),
        buffer_(buffer) {}

  template <class U>
  [[nodiscard]] auto reinterpret(Type type, Location where) const {
    using Result = Slice<std::conditional_t<std::is_const_v<T>, const U, U>>;
    return detail::Access::wrap<Result>(
        detail::record(detail::Op::reinterpret, type, {{handle_, where}}, 0, where));
  }

  detail::Handle handle_;
  AnyBuffer buffer_;  ///< Set only in a launch argument.
};

}  // namespace cubist
