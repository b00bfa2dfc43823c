#include "support/guarantees.hpp"

#include <algorithm>
#include <cmath>

namespace cubist::test {

bool may_flush(const Device& device, Element element, std::initializer_list<Exact> values) {
  const Guarantees& guarantees = device.properties().target.guarantees;
  const bool is_f64 = element == Element::f64;
  if (!Type{element}.is_float() || (is_f64 ? guarantees.f64_subnormals : guarantees.f32_subnormals))
    return false;
  const Exact least_normal =
      is_f64 ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
  return std::ranges::any_of(
      values, [&](Exact value) { return value != 0 && std::abs(value) < least_normal; });
}

bool is_near_enough(const Device& device, NumberType type, Exact found, Exact expected) {
  if (identical(found, expected)) return true;
  if (device.properties().target.guarantees.exact_division || !type.element.is_float() ||
      !std::isnormal(expected))
    return false;
  const Exact error = std::ldexp(Exact{3}, std::ilogb(expected) - (type.bits() == 64 ? 52 : 23));
  return rounded(type, expected - error) <= found && found <= rounded(type, expected + error);
}

}  // namespace cubist::test
