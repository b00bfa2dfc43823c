#pragma once

/// @file
/// Output and assertions from a kernel.

#include <concepts>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "cubist/lang/cast.hpp"
#include "cubist/lang/comptime.hpp"

namespace cubist {
namespace detail {

/// Captures the line, since nothing can follow the values of `print`.
struct Format {
  template <std::convertible_to<std::string_view> Text>
  Format(const Text& format, Location location = Location::current())
      : text(format), where(location) {}

  std::string_view text;
  Location where;
};

/// Host text, or else a value, or those of a struct.
struct Printed {
  std::optional<std::string_view> text;
  std::vector<Operand> values;
};

template <class T>
Printed printed(const T& value, Location where) {
  if constexpr (is_a<T, Comptime>) {
    return printed(*value, where);
  } else if constexpr (std::is_same_v<T, char>) {
    return {std::string_view(&value, 1), {}};
  } else if constexpr (Castable<T>) {
    return {std::nullopt, {typed_operand(value, where)}};
  } else if constexpr (DeviceStruct<T>) {
    Printed members;
    for_each_leaf(
        value, [&](const auto& member) { members.values.push_back(typed_operand(member, where)); });
    return members;
  } else {
    static_assert(std::is_convertible_v<const T&, std::string_view>,
                  "print takes device values, structs of them, host numbers and host strings");
    return {std::string_view(value), {}};
  }
}

CUBIST_API void record_print(const Format& format, std::initializer_list<Printed> arguments);
CUBIST_API void record_assertion(const Operand& condition, const Format& format,
                                 std::initializer_list<Printed> arguments);

}  // namespace detail

/// The device's `printf`, with the format of `std::format`: `print("x[{}] = {:.3f}\n", i, x[i])`.
/// Each unit that gets here writes to standard output, at the next read or sync. It takes device
/// values, structs of them, host numbers and host strings, up to 1,024 lanes in all.
template <class... Values>
void print(detail::Format format, const Values&... values) {
  detail::record_print(format, {detail::printed(values, format.where)...});
}

/// If the condition is false for a unit, the next read or sync throws `ErrorKind::check_failed`
/// with this message: `device_assert(i < n, "row {} of {}", i, n)`. Unlike with CUDA's `assert`,
/// the unit goes on and the device stays usable. `NDEBUG` does not remove it.
template <class... Values>
void device_assert(const detail::In<Bool>& condition, detail::Format format = "assertion failed",
                   const Values&... values) {
  detail::record_assertion(condition, format, {detail::printed(values, format.where)...});
}

/// Puts `text` at this place in the dumped IR and code.
inline void comment(std::string_view text, Location where = Location::current()) {
  detail::record(detail::Op::comment, {}, {}, detail::intern(text, where), where);
}

}  // namespace cubist
