// Casts against the host's rounding, which has its own code.

#include <algorithm>
#include <array>
#include <iomanip>

#include "math/numbers.hpp"
#include "support/guarantees.hpp"

namespace cubist::test {
namespace {

using detail::decode_float;
using Bits = std::vector<std::uint64_t>;

constexpr std::array narrow_floats{Element::e4m3, Element::e5m2, Element::f16, Element::bf16};
constexpr std::array integers{Element::i8, Element::i16, Element::i32, Element::i64,
                              Element::u8, Element::u16, Element::u32, Element::u64};

/// Converts to `via`, then to the output's type.
void convert(Comptime<Type> via, Slice<const Vec<Number>> in, Slice<Vec<Number>> out) {
  const Index i = absolute_pos();
  if_ (i < in.size()) out[i] = cast(out.element_type(), cast(*via, in[i]));
}

/// Takes an even number of elements.
AnyBuffer converted(const Device& device, const AnyBuffer& in, Element to, int width = 2) {
  AnyBuffer out = device.empty({detail::buffer_element(to)}, in.size());
  launch<convert>(device, cover(in.size() / static_cast<std::size_t>(width)), Type{to},
                  in.vectorized(width), out.vectorized(width));
  return out;
}

std::vector<double> every_value(Element element) {
  const bool is_tf32 = element == Element::tf32;
  const std::uint64_t count = std::uint64_t{1} << (is_tf32 ? 19 : 8 * Type{element}.bytes());
  std::vector<double> values;
  for (std::uint64_t bits = 0; bits < count; ++bits) {
    values.push_back(decode_float(element, is_tf32 ? bits << 13U : bits));
  }
  return values;
}

/// The points where rounding to `to` changes its result, the one into overflow included.
std::vector<double> ties_of(Element to) {
  std::vector<double> values = every_value(to);
  std::erase_if(values, [](double value) { return !std::isfinite(value) || std::signbit(value); });
  values.push_back((2 * values.back()) - values[values.size() - 2]);
  std::vector<double> ties;
  // Tf32 has too many; an odd stride still meets both parities in every binade.
  for (std::size_t k = values.size() - 1; k > 0;
       k -= std::min<std::size_t>(k, to == Element::tf32 ? 31 : 1)) {
    ties.push_back((values[k - 1] + values[k]) / 2);
  }
  return ties;
}

void expect_rounding(const Device& device, Element from, Element to,
                     const std::vector<double>& values, int width = 2) {
  const std::vector<double> results =
      read_floats(converted(device, upload_floats(device, from, values), to, width));
  for (std::size_t k = 0; k < values.size(); ++k) {
    const double value = rounded(from, values[k]);
    if (identical(results[k], rounded(to, value))) continue;
    if (may_flush(device, from, {value}) || may_flush(device, to, {value})) continue;
    FAIL() << std::setprecision(17) << Type{from}.name() << ' ' << value << " to "
           << Type{to}.name() << " gave " << results[k];
  }
}

DEVICE_TEST(Conversions, EveryNarrowFloatToEveryFloat) {
  for (const Element from : narrow_floats) {
    const std::vector<double> values = every_value(from);
    for (const Element to : narrow_floats) {
      if (to != from) expect_rounding(device, from, to, values);
    }
    expect_rounding(device, from, Element::f32, values, 1);
    expect_rounding(device, from, Element::f64, values);
  }
}

DEVICE_TEST(Conversions, WideFloatsRoundOnceAtEveryTie) {
  for (const Element to :
       {Element::e4m3, Element::e5m2, Element::f16, Element::bf16, Element::tf32}) {
    const std::vector<double> ties = ties_of(to);
    for (const Element from : {Element::f32, Element::f64}) {
      std::vector<double> values{not_a_number, -not_a_number};
      const auto add = [&](double value) { values.insert(values.end(), {value, -value}); };
      for (const double end : {0.0, 1e-300, 1e-44, 1e30, 3.4028e38, 1e300, infinity}) add(end);
      for (const double tie : ties) {
        for (const int steps : {-1, 0, 1}) add(stepped(from, tie, steps));
      }
      expect_rounding(device, from, to, values, from == Element::f32 ? 1 : 2);
    }
  }
}

DEVICE_TEST(Conversions, NanStaysNanWhateverItsPayload) {
  const AnyBuffer in =
      upload_bits(device, Element::f32, Bits{0x7F80'0001, 0xFF80'0001, 0x7FFF'FFFF, 0xFFFF'FFFF});
  for (const Element to :
       {Element::e4m3, Element::e5m2, Element::f16, Element::bf16, Element::tf32}) {
    EXPECT_THAT(read_floats(converted(device, in, to)), testing::Each(testing::IsNan()))
        << Type{to}.name();
  }
}

DEVICE_TEST(Conversions, IntegersRoundOnceToNarrowFloats) {
  for (const Element to :
       {Element::e4m3, Element::e5m2, Element::f16, Element::bf16, Element::tf32}) {
    const std::vector<double> ties = ties_of(to);
    for (const Element from : {Element::i32, Element::u32, Element::i64, Element::u64}) {
      const bool is_signed = Type{from}.is_signed_integer();
      const int digits = (8 * static_cast<int>(Type{from}.bytes())) - (is_signed ? 1 : 0);
      const double limit = std::ldexp(1.0, digits);
      Bits bits{0, (UINT64_MAX >> (64 - digits)) + (is_signed ? 1 : 0)};
      std::vector<double> expected{0, rounded(to, is_signed ? -limit : limit)};
      for (const double tie : ties) {
        if (tie < 2 || tie >= limit || tie != std::trunc(tie)) continue;
        for (const int step : {-1, 0, 1}) {
          // Where a double cannot hold the integer, its neighbour on that side rounds alike.
          const double result =
              rounded(to, tie < 0x1p53 ? tie + step : stepped(Element::f64, tie, step));
          const std::uint64_t value =
              static_cast<std::uint64_t>(tie) + static_cast<std::uint64_t>(step);
          bits.insert(bits.end(), {value, is_signed ? 0 - value : value});
          expected.insert(expected.end(), {result, is_signed ? -result : result});
        }
      }
      EXPECT_EQ(read_floats(converted(device, upload_bits(device, from, bits), to)), expected)
          << Type{from}.name() << " to " << Type{to}.name();
    }
  }
}

std::uint64_t saturated(double value, Element to) {
  if (std::isnan(value)) return 0;
  const int bits = 8 * static_cast<int>(Type{to}.bytes());
  const long double least = Type{to}.is_signed_integer() ? -std::ldexp(1.0L, bits - 1) : 0;
  const long double whole =
      std::clamp<long double>(std::trunc(value), least, least + std::ldexp(1.0L, bits) - 1);
  return static_cast<std::uint64_t>(whole < 0 ? whole + std::ldexp(1.0L, bits) : whole);
}

DEVICE_TEST(Conversions, FloatsTruncateAndSaturateToIntegers) {
  for (const Element from : {Element::f16, Element::f32, Element::f64}) {
    std::vector<double> values{not_a_number, -not_a_number};
    const auto add = [&](double value) {
      values.insert(values.end(), {rounded(from, value), rounded(from, -value)});
    };
    for (const double end : {0.0, 1e-44, 1e38, 1e300, infinity}) add(end);
    for (int exponent = -2; exponent <= 65; ++exponent) {
      const double power = std::ldexp(1.0, exponent);
      for (const double value : {power, power - 1, power - 0.5, power + 0.5, power + 1,
                                 power * 1.37, stepped(from, power, -1), stepped(from, power, 1)}) {
        add(value);
      }
    }
    const AnyBuffer in = upload_floats(device, from, values);
    for (const Element to : integers) {
      const Bits results = read_bits(converted(device, in, to, from == Element::f32 ? 1 : 2));
      for (std::size_t k = 0; k < values.size(); ++k) {
        ASSERT_EQ(results[k], saturated(values[k], to))
            << Type{from}.name() << ' ' << values[k] << " to " << Type{to}.name();
      }
    }
  }
}

}  // namespace
}  // namespace cubist::test
