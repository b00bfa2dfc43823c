#include "cubist/detail/limits.hpp"

namespace cubist::detail {
namespace {

std::uint64_t float_limit(Limit which, const FloatFormat& format) {
  switch (which) {
    case Limit::min: return format.least_normal();
    case Limit::max: return format.largest();
    case Limit::lowest: return format.sign() | format.largest();
    case Limit::denorm_min: return 1;
    case Limit::epsilon: return format.power_of_two(-format.fraction_bits);
    case Limit::round_error: return format.power_of_two(-1);
    case Limit::infinity: return format.infinity();
    case Limit::quiet_NaN: return format.quiet_nan();
    case Limit::signaling_NaN: return format.signaling_nan();
  }
  return 0;
}

std::uint64_t limit_of(Limit which, Type lane) {
  if (lane.is_float()) {
    const FloatFormat& format = format_of(lane.element);
    return float_limit(which, format) << format.padding_bits;
  }
  const std::uint64_t all_ones = lane.is_bool() ? 1 : UINT64_MAX >> (64 - (8 * lane.bytes()));
  const std::uint64_t largest = lane.is_signed_integer() ? all_ones / 2 : all_ones;
  if (which == Limit::max) return largest;
  return which == Limit::min || which == Limit::lowest ? all_ones - largest : 0;
}

}  // namespace

Handle limit(Limit which, Type type, Location where) {
  return make(type, {{limit_of(which, type.lane()), type.element}, where});
}

}  // namespace cubist::detail
