#pragma once

/// @file
/// The host's structs, as elements of a buffer.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "cubist/detail/members.hpp"
#include "cubist/host_element.hpp"

namespace cubist {

namespace detail {

template <class T>
using HostMembers = MemberTypes<T, host_member_count<T>()>;

/// Eigen's matrices are, though not by the language's rules.
template <class T>
consteval bool is_copied_as_bytes() {
  if constexpr (std::is_trivially_copyable_v<T>) {
    return true;
  } else if constexpr (IsSequence<T>) {
    return is_copied_as_bytes<typename Sequence<T>::Part>();
  } else if constexpr (PlainStruct<T>) {
    return []<class... Members>(TypeList<Members...>) {
      return (is_copied_as_bytes<Members>() && ...);
    }(HostMembers<T>{});
  } else {
    return false;
  }
}

}  // namespace detail

/// A plain struct of numbers, enums, arrays and further such structs; a `std::array`; or a
/// `std::complex`.
template <class T>
concept HostStruct =
    !HostElement<T> && std::is_class_v<T> && (detail::IsSequence<T> || detail::PlainStruct<T>) &&
    detail::is_copied_as_bytes<T>();

/// What a `Buffer` holds.
template <class T>
concept Storable = HostElement<T> || HostStruct<T>;

namespace detail {

/// The one number type that all of `T` is made of, or `void`.
template <class T>
struct SoleElement {
  using type = std::conditional_t<HostElement<T>, T, void>;
};
template <class T>
  requires std::is_enum_v<T>
struct SoleElement<T> : SoleElement<std::underlying_type_t<T>> {};
template <IsSequence T>
struct SoleElement<T> : SoleElement<typename Sequence<T>::Part> {};
template <class T>
  requires(PlainStruct<T> && !HostElement<T>)
struct SoleElement<T> : SoleElement<HostMembers<T>> {};
template <class First, class... Rest>
struct SoleElement<TypeList<First, Rest...>> {
  using Own = typename SoleElement<First>::type;
  using type =
      std::conditional_t<(std::is_same_v<Own, typename SoleElement<Rest>::type> && ...), Own, void>;
};

/// The element of the `AnyBuffer` behind a `Buffer<T>`.
template <Storable T>
consteval Type storage_type() {
  using Sole = typename SoleElement<T>::type;
  if constexpr (HostElement<T>) {
    return type_of<T>;
  } else if constexpr (!std::is_void_v<Sole> && !std::is_same_v<Sole, bool>) {
    return type_of<Sole>;
  } else {
    return {unsigned_element(alignof(T) < 4 ? alignof(T) : 4)};
  }
}

/// How many of those make `count` of `T`. It saturates, so that an allocation fails.
template <Storable T>
constexpr std::size_t storage_count(std::size_t count) {
  constexpr std::size_t each =
      HostElement<T> ? 1 : sizeof(T) * 8 / facts_of(storage_type<T>().element).bits;
  constexpr std::size_t most = std::numeric_limits<std::size_t>::max();
  return count > most / each ? most : count * each;
}

}  // namespace detail
}  // namespace cubist
