#pragma once

/// @file
/// An optional value on the device.

#include <memory>
#include <optional>
#include <type_traits>

#include "cubist/lang/cast.hpp"
#include "cubist/lang/control.hpp"

namespace cubist {

/// An optional whose presence is a device value, so it may be assigned under `if_` and returned
/// from `call`. `T` is a device value, or a struct or an array of them.
/// An absent one still holds a `T`: zero, or the last that it was given.
template <class T>
class Optional {
 public:
  /// Absent.
  Optional() = default;
  Optional(std::nullopt_t /*absent*/)
    requires std::is_default_constructible_v<T>
      : Optional() {}

  /// Present.
  template <class U = T>
    requires(!detail::is_a<U, Optional> && std::is_convertible_v<const U&, T>)
  Optional(const U& value) : present_(true), value_(value) {}

  /// Present if `present` holds. It is also the way to an absent `Float` or `Int`, which needs a
  /// value for its type.
  Optional(const Bool& present, const T& value) : present_(present), value_(value) {}

  /// @{
  /// Make it absent.
  Optional& operator=(std::nullopt_t /*absent*/) & {
    reset();
    return *this;
  }
  void reset() { present_ = false; }
  /// @}

  /// Whether it is present, for `if_`.
  [[nodiscard]] Bool has_value(Location where = Location::current()) const {
    return {present_, where};
  }
  /// @{
  /// The value, with no check of its presence.
  T& operator*() { return value_; }
  const T& operator*() const { return value_; }
  T* operator->() { return std::addressof(value_); }
  const T* operator->() const { return std::addressof(value_); }
  /// @}

  /// The value if it is present, and else `fallback`.
  template <class U = T>
  [[nodiscard]] T value_or(const U& fallback, Location where = Location::current()) const {
    if constexpr (DeviceValue<T>) {
      return select(present_, value_, fallback, where);
    } else {
      T result = fallback;
      CUBIST_IF (present_, where) result = value_;
      return result;
    }
  }

  /// Does not compile: write `if_ (x.has_value())`.
  template <class Unused = void>
  explicit operator bool() const {
    static_assert(detail::never<Unused>,
                  "whether an Optional is present is a device value: write if_ (x.has_value())");
    return false;
  }

 private:
  friend detail::Access;
  using lists_members = void;

  template <class Self, class Visit>
  static void visit_members(Self& self, const Visit& visit) {
    visit(self.present_);
    visit(self.value_);
  }

  Bool present_;
  T value_;
};

template <DeviceValue T>
Optional(const T&) -> Optional<T>;

}  // namespace cubist
