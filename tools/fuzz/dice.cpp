#include "fuzz/dice.hpp"

#include <cmath>

namespace cubist::fuzz {

std::uint64_t Dice::number(Element element, unsigned width) {
  const std::uint64_t ones = all_ones(width);
  const std::uint64_t sign = (ones / 2) + 1;
  const std::uint64_t way = below(10);
  if (way == 0) return engine_() & ones;
  if (!Type{element}.is_float()) {
    if (way == 1)
      return pick({ones, ones - 1, sign, sign - 1, sign + 1, std::uint64_t{width}}) & ones;
    if (way == 2) {
      const std::uint64_t power = std::uint64_t{1} << below(width);
      return power - below(2);
    }
    return (way == 3 ? 0 - below(8) : below(way < 7 ? 4 : 40)) & ones;
  }
  const auto encode = [&](double value) { return detail::encode_float(element, value); };
  if (way == 1) {
    const std::uint64_t infinity = encode(INFINITY);
    const std::uint64_t magnitude =
        pick<std::uint64_t>({0, 0, 1, infinity, infinity - 1, encode(NAN)});
    return magnitude | (percent(50) ? sign : 0);
  }
  if (way == 2) {
    const int exponent = pick({7, 8, 15, 16, 23, 24, 31, 32, 52, 63, 64});  // where casts saturate
    return (encode(std::ldexp(percent(50) ? 1 : -1, exponent)) - below(2)) & ones;
  }
  if (way < 6) return encode(pick({0.0, 1.0, 1.0, -1.0, 2.0, 0.5}));
  const auto count = static_cast<double>(below(2000)) - 800;
  return encode(count / (way < 8 ? 4 : 97));
}

}  // namespace cubist::fuzz
