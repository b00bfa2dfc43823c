#pragma once

/// @file
/// A choice among types that is made on the device.

#include <cstddef>
#include <tuple>
#include <type_traits>

#include "cubist/lang/switch.hpp"

namespace cubist {

/// Like `std::variant`, but which alternative it holds is a device value, so it may be assigned
/// under `if_` and returned from `call`. The alternatives are distinct device values, or structs of
/// them. It keeps one of each, and those that it does not hold are zero.
template <class... Alternatives>
class Variant {
  template <class T>
  static constexpr std::size_t index_of = [] {
    std::size_t index = 0;
    static_cast<void>(((++index, std::is_same_v<T, Alternatives>) || ...));
    return index - 1;
  }();

 public:
  /// Holds the first alternative.
  Variant() = default;
  /// Holds this one.
  template <class T>
    requires(std::is_same_v<T, Alternatives> || ...)
  Variant(const T& value) : index_(index_of<T>) {
    std::get<T>(values_) = value;
  }

  /// The place of the alternative that it holds.
  [[nodiscard]] U32 index(Location where = Location::current()) const { return {index_, where}; }
  /// Whether it holds a `T`, for `if_`.
  template <class T>
    requires(std::is_same_v<T, Alternatives> || ...)
  [[nodiscard]] Bool holds(Location where = Location::current()) const {
    return index(where) == index_of<T>;
  }
  /// @{
  /// An alternative, with no check that it is the one.
  template <class T>
  T& get() {
    return std::get<T>(values_);
  }
  template <class T>
  [[nodiscard]] const T& get() const {
    return std::get<T>(values_);
  }
  /// @}

  /// @{
  /// Calls `function` with the alternative that it holds, as `call` would, and gives the result.
  /// That must have one type for all of them.
  template <class Function>
  auto visit(const Function& function, Location where = Location::current()) {
    return dispatch(*this, function, where);
  }
  template <class Function>
  auto visit(const Function& function, Location where = Location::current()) const {
    return dispatch(*this, function, where);
  }
  /// @}

 private:
  friend detail::Access;
  using lists_members = void;

  template <class Self, class Function>
  static auto dispatch(Self& self, const Function& function, Location where) {
    return call(
        [&] {
          constexpr auto last = static_cast<std::int64_t>(sizeof...(Alternatives)) - 1;
          return apply<0>(self, function,
                          detail::enter_case(detail::operand(self.index_, where), last, last));
        },
        where);
  }
  template <std::size_t K, class Self, class Function>
  static auto apply(Self& self, const Function& function, std::int64_t index) {
    if constexpr (K + 1 < sizeof...(Alternatives)) {
      if (index != K) return apply<K + 1>(self, function, index);
    }
    return function(std::get<K>(self.values_));
  }

  template <class Self, class Visit>
  static void visit_members(Self& self, const Visit& visit) {
    visit(self.index_);
    visit(self.values_);
  }

  U32 index_;
  std::tuple<Alternatives...> values_;
};

}  // namespace cubist
