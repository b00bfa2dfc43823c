#include "cubist/detail/limits.hpp"

#include <array>
#include <bit>

namespace cubist::detail {
namespace {

template <class T>
std::uint64_t bits_of(T value) {
  if constexpr (is_small_float<T>) {
    return value.bits();
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>(value);
  } else {
    return static_cast<std::uint64_t>(value) & (UINT64_MAX >> (64 - (8 * sizeof(T))));
  }
}

template <class T>
std::uint64_t limit_of(Limit which) {
#define CUBIST_VALUE(name) std::numeric_limits<T>::name(),
  static constexpr std::array values{CUBIST_LIMITS(CUBIST_VALUE)};
#undef CUBIST_VALUE
  return bits_of(values[static_cast<std::size_t>(which)]);
}

std::uint64_t limit_of_tf32(Limit which) {
  constexpr std::uint64_t last_place = 1U << 13U;
  if (which == Limit::denorm_min) return last_place;
  if (which == Limit::epsilon) return bits_of(0x1p-10F);
  return limit_of<float>(which) & ~(last_place - 1);
}

std::uint64_t limit_of(Limit which, Type lane) {
  switch (lane.element) {
    case Element::boolean: return limit_of<bool>(which);
    case Element::i8: return limit_of<std::int8_t>(which);
    case Element::i16: return limit_of<std::int16_t>(which);
    case Element::i32: return limit_of<std::int32_t>(which);
    case Element::i64: return limit_of<std::int64_t>(which);
    case Element::u8: return limit_of<std::uint8_t>(which);
    case Element::u16: return limit_of<std::uint16_t>(which);
    case Element::u32: return limit_of<std::uint32_t>(which);
    case Element::u64: return limit_of<std::uint64_t>(which);
    case Element::index: return limit_of(which, {lane.bytes() == 4 ? Element::u32 : Element::u64});
    case Element::e4m3: return limit_of<float8_e4m3>(which);
    case Element::e5m2: return limit_of<float8_e5m2>(which);
    case Element::f16: return limit_of<half>(which);
    case Element::bf16: return limit_of<bfloat16>(which);
    case Element::tf32: return limit_of_tf32(which);
    case Element::flex32:
    case Element::f32: return limit_of<float>(which);
    case Element::f64: return limit_of<double>(which);
  }
  return 0;
}

}  // namespace

Handle limit(Limit which, Type type, Location where) {
  return make(type, {{limit_of(which, type.lane()), type.element}, where});
}

}  // namespace cubist::detail
