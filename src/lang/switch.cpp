#include "cubist/lang/switch.hpp"

#include <algorithm>

#include "cubist/lang/cast.hpp"
#include "cubist/lang/math.hpp"

namespace cubist::detail {
namespace {

constexpr std::int64_t most_labels = 1 << 16;

/// Enters the branches that single out one of the numbers from 0 to `last`, and gives it.
std::int64_t search(const U32& number, std::int64_t last, Location where) {
  std::int64_t first = 0;
  while (first < last) {
    const std::int64_t middle = first + ((last - first) / 2);
    const Bool is_low = number <= In<U32>(middle, where);
    if (enter_branch(operand(is_low, where)).taken) {
      last = middle;
    } else {
      first = middle + 1;
    }
  }
  return first;
}

Int typed(const Operand& value) { return Access::wrap<Int>(make(value.handle.type(), value)); }

bool require_count(std::int64_t count, Location where) {
  if (count >= 0 && count <= most_labels) return true;
  reject(where, "a switch has 0 to 65,536 labels, not " + std::to_string(count));
  return false;
}

/// Stands for the default. The switch may have a `case` that it was not told of, and that is likely
/// to be next to the others, or at a limit of the type.
std::int64_t unlikely_label(std::int64_t largest) { return largest - (largest / 7); }

}  // namespace

std::int64_t enter_case(const Operand& value, std::int64_t count, std::int64_t largest) {
  const std::int64_t other = std::max(count, unlikely_label(largest));
  if (value.handle.origin == Origin::number) {
    const auto number = static_cast<std::int64_t>(value.handle.bits);
    return number >= 0 && number < count ? number : other;
  }
  if (!require_count(count, value.where)) return 0;
  // A negative value becomes a large one.
  const Int given = typed(value);
  const Int wide = cast<Int>(Type{given.type().bytes() == 8 ? Element::u64 : Element::u32}, given);
  const std::int64_t found = search(cast<U32>(min(wide, count)), count, value.where);
  return found < count ? found : other;
}

std::int64_t enter_case(const Operand& value, std::vector<std::int64_t> labels,
                        std::int64_t largest) {
  std::ranges::sort(labels);
  labels.erase(std::ranges::unique(labels).begin(), labels.end());
  std::int64_t other = unlikely_label(largest);
  while (std::ranges::binary_search(labels, other)) {
    other = other == 0 ? largest : other - 1;
    if (other != unlikely_label(largest)) continue;
    reject(value.where, "the labels leave no value for the default: give their enum a wider type");
    break;
  }
  if (value.handle.origin == Origin::number) {
    const auto number = static_cast<std::int64_t>(value.handle.bits);
    return std::ranges::binary_search(labels, number) ? number : other;
  }
  const auto count = std::ssize(labels);
  if (!require_count(count, value.where)) return other;
  const Int given = typed(value);
  U32 number = count;
  for (std::int64_t k = 0; k < count; ++k)
    number = select(given == In<Int>(labels[k], value.where), k, number);
  const std::int64_t found = search(number, count, value.where);
  return found < count ? labels[found] : other;
}

}  // namespace cubist::detail
