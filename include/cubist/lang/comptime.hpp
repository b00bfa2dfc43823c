#pragma once

/// @file
/// Parameters that are compiled in.

#include <type_traits>
#include <utility>

#include "cubist/detail/aggregate.hpp"
#include "cubist/host_element.hpp"

namespace cubist {

/// A host value as a kernel parameter, like a template parameter or Triton's `tl.constexpr`. Each
/// distinct value compiles its own kernel. `T` is a number, an enum, or an owning container or a
/// struct of those.
template <class T>
class Comptime {
  static_assert(HostElement<T> || std::is_enum_v<T> || detail::Composite<T>,
                "Comptime<T> needs a value that owns its contents, not a pointer or a view: use "
                "std::string or std::vector");

 public:
  /// From a value, or from what converts to one; by default `T{}`.
  Comptime() = default;
  Comptime(T value) : value_(std::move(value)) {}
  template <class U>
    requires(std::is_class_v<T> && !std::is_same_v<U, Comptime> &&
             std::is_convertible_v<const U&, T>)
  Comptime(const U& value) : value_(value) {}

  /// @{
  /// The value, for a native `if`, a loop's bound or an array's length.
  operator const T&() const { return value_; }
  const T& operator*() const { return value_; }
  const T* operator->() const { return std::addressof(value_); }
  /// @}

 private:
  T value_{};
};

}  // namespace cubist
