#pragma once

/// @file
/// A `switch` on the device.

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <type_traits>
#include <vector>

#include "cubist/lang/control.hpp"

namespace cubist {
namespace detail {

/// Enters the branches of a binary search for `value` among the labels, which it sorts. Gives the
/// label that this run takes; for the default, an unlikely number up to `largest` that is none.
CUBIST_API std::int64_t enter_case(const Operand& value, std::vector<std::int64_t> labels,
                                   std::int64_t largest);
/// The same for the labels from 0 to `count - 1`.
CUBIST_API std::int64_t enter_case(const Operand& value, std::int64_t count, std::int64_t largest);

template <class Label>
concept CaseLabel = std::is_integral_v<Label> || std::is_enum_v<Label>;

template <CaseLabel Label>
class Switch {
  static constexpr auto widest = [] {
    if constexpr (std::is_convertible_v<Label, int>) {
      return +Label{};  // as a native switch promotes it
    } else {
      return std::underlying_type_t<Label>{};
    }
  }();
  using Whole = std::remove_const_t<decltype(widest)>;
  using Result = std::conditional_t<std::is_convertible_v<Label, int>, Whole, Label>;
  static constexpr std::int64_t largest =
      sizeof(Whole) == 8 ? INT64_MAX : static_cast<std::int64_t>(std::numeric_limits<Whole>::max());

 public:
  Switch(const Subscript& value, Label count)
      : scope_(enter_scope(value.where)),
        label_(enter_case(value, static_cast<std::int64_t>(count), largest)) {}
  Switch(const Subscript& value, std::initializer_list<Label> labels)
      : scope_(enter_scope(value.where)), label_(enter_case(value, widened(labels), largest)) {}

  [[nodiscard]] Result label() const { return static_cast<Result>(label_); }

 private:
  static std::vector<std::int64_t> widened(std::initializer_list<Label> labels) {
    std::vector<std::int64_t> numbers;
    for (const Label label : labels) numbers.push_back(static_cast<std::int64_t>(label));
    return numbers;
  }

  FrameGuard scope_;  ///< Leaving it also leaves the search's branches.
  std::int64_t label_;
};

}  // namespace detail
}  // namespace cubist

/// `switch` on a device integer, with native `case` labels, `default`, `break` and fall-through. It
/// must be told the labels: `CUBIST_SWITCH (kind, 3)` has 0, 1 and 2, and
/// `CUBIST_SWITCH (code, {10, 200, -1})` those in the list. They may be of an enum type. Any other
/// value goes to `default`, even if it has a `case`.
#define CUBIST_SWITCH(...)                                                                      \
  switch (                                                                                      \
      const ::cubist::detail::Switch CUBIST_UNIQUE_NAME(cubist_switch_, __LINE__){__VA_ARGS__}; \
      CUBIST_UNIQUE_NAME(cubist_switch_, __LINE__).label())

#ifndef CUBIST_NO_KEYWORDS
/// The usual spelling of `CUBIST_SWITCH`. Define `CUBIST_NO_KEYWORDS` to leave it out.
#define switch_ CUBIST_SWITCH  // NOLINT(readability-identifier-naming)
#endif
