// Conversions between every two types.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "support/every_device.hpp"
#include "support/guarantees.hpp"

namespace cubist::test {
namespace {

Exact converted(NumberType from, NumberType to, Exact value) {
  if (to.element.is_float()) return rounded(to, value);
  if (from.element.is_integer()) return wrapped(to, static_cast<Int128>(value));
  if (std::isnan(value)) return 0;
  return wrapped(to, static_cast<Int128>(std::clamp(value, to.lowest(), to.highest())));
}

/// 64 values of the type: its edges, the ends of the integer types, and values just off a tie of
/// a narrower float, which two roundings get wrong.
Exacts hard_values(NumberType type) {
  Exacts candidates{0.99, -0.99, 1.5, 448, 464, 57344, 61440, 65504, 65520};
  for (const int bits : {7, 8, 15, 16, 31, 32, 63, 64}) {
    const Exact end = std::ldexp(Exact{1}, bits);
    candidates.insert(candidates.end(), {end, end - 1, -end - 1});
  }
  for (const int fraction_bits : {2, 3, 7, 10, 23}) {
    const Exact tie = 1 + std::ldexp(Exact{1}, -fraction_bits - 1);
    candidates.insert(candidates.end(),
                      {tie + 0x1p-50, std::ldexp(tie, 30) + 1, std::ldexp(tie, 62) + 1});
  }
  Exacts values = edge_values(type);
  for (const Exact value : candidates) {
    values.push_back(type.element.is_float() ? rounded(type, value)
                                             : wrapped(type, static_cast<Int128>(value)));
  }
  return values;
}

void expect_casts_from(const Device& device, NumberType from, int width, bool constant,
                       std::vector<NumberType> targets = number_types()) {
  const Exacts values = hard_values(from);
  // One launch has one width of Index. The other sources alternate between the two.
  const bool wide_index = from.element.element == Element::index ? from.needs_wide_index()
                                                                 : (from.bits() == 64) != constant;
  std::erase_if(targets, [&](NumberType to) {
    return to.element.element == Element::index && to.needs_wide_index() != wide_index;
  });
  std::vector<AnyBuffer> buffers{upload(device, from, values),
                                 prefilled(device, Element::u8, values.size())};
  for (const NumberType to : targets) buffers.push_back(prefilled(device, to, values.size()));

  const std::size_t units = constant ? 1 : values.size() / width;
  run_on(device, {.grid = {.units = units}, .wide_index = wide_index, .unchecked = true}, buffers,
         width, [&](const NumberSlices& slices) {
           const auto convert = [&](const Index& place, const Numbers& value) {
             slices[1][place] = cast(type_of<U8>, cast<Bool>(value));
             for (std::size_t k = 0; k < targets.size(); ++k) {
               slices[k + 2][place] = cast(targets[k].storage, cast(targets[k].element, value));
             }
           };
           if (constant) {
             for (std::size_t k = 0; k < values.size(); ++k)
               convert(k, literal(from.element, values[k]));
           } else {
             convert(unit_pos(), cast(from.element, slices[0][unit_pos()]));
           }
         });

  Mismatches wrong("from " + from.name() + " by " + std::to_string(width));
  const Exacts truths = read(buffers[1]);
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (may_flush(device, from.element.element, {values[k]})) continue;
    if (truths[k] != (values[k] != 0))
      wrong.add(spell(values[k]) + " as Bool", truths[k], values[k] != 0);
  }
  for (std::size_t target = 0; target < targets.size(); ++target) {
    const Exacts found = read(buffers[target + 2]);
    for (std::size_t k = 0; k < values.size(); ++k) {
      const Exact expected = converted(from, targets[target], values[k]);
      if (identical(found[k], expected)) continue;
      if (may_flush(device, from.element.element, {values[k]}) ||
          may_flush(device, targets[target].element.element, {values[k]}))
        continue;
      wrong.add(spell(values[k]) + " as " + targets[target].name(), found[k], expected);
    }
  }
}

DEVICE_TEST(Casts, OfLoadedScalars) {
  for (const NumberType from : number_types()) expect_casts_from(device, from, 1, false);
}

DEVICE_TEST(Casts, OfVectors) {
  for (const NumberType from : number_types()) {
    expect_casts_from(device, from, from.element.is_float() ? 2 : 4, false);
  }
}

// A target without 64-bit types, as a browser is, refuses every kernel of the tests above.
DEVICE_TEST(Casts, AmongTypesOfUpTo32Bits) {
  std::vector<NumberType> types = number_types();
  std::erase_if(types, [](NumberType type) { return type.bits() == 64; });
  for (const NumberType from : types) expect_casts_from(device, from, 2, false, types);
}

DEVICE_TEST(Casts, OfConstants) {
  if (is_software_driver(device)) GTEST_SKIP() << "it would take minutes";
  for (const NumberType from : number_types()) expect_casts_from(device, from, 1, true);
}

DEVICE_TEST(Casts, BoolIsZeroOrOne) {
  const std::vector<NumberType> types = number_types();
  const Ints expected = tabulate(2 * static_cast<int>(types.size()), [](int k) { return k % 2; });
  expect_in_every_form(device, {0, 7}, expected, [&](Input in, Output out) {
    for (std::size_t k = 0; k < expected.size(); ++k) {
      out[k] = cast<I32>(cast(types[k / 2].element, in[k % 2] != 0));
    }
  });
}

DEVICE_TEST(Casts, HostNumbersKeepTheirType) {
  expect_outputs(device, {}, {255, -2, 1, 44}, [](Input /*in*/, Output out) {
    out[0] = cast<I32>(cast<U8>(-1));
    out[1] = cast<I32>(-2.9);
    out[2] = cast<I32>(true);
    out[3] = cast<I32>(cast<I8>(std::uint64_t{300}));
  });
}

DEVICE_TEST(BitCasts, KeepEveryBitOfAFloat) {
  // Signalling NaNs and subnormals, in F32, F16, BF16 and the 8-bit types.
  const Ints patterns{0x7F80'0001, 0x7C01'7F81, 0x7D7F'0001, -1};
  const std::vector<Element> floats{Element::e4m3, Element::e5m2, Element::f16, Element::bf16,
                                    Element::f32};
  const Ints expected = tabulate(20, [&](int k) { return patterns[k % 4]; });
  expect_in_every_form(device, patterns, expected, [&](Input in, Output out) {
    for (int k = 0; k < 20; ++k) {
      const Numbers lanes = bit_cast({floats[k / 4]}, Vec<I32, 1>(in[k % 4]));
      out[k] = bit_cast<I32>(select(in[0] != 0, lanes, 0));
    }
  });
}

DEVICE_TEST(BitCasts, LaneZeroIsInTheLowBits) {
  expect_in_every_form(device, {0x0403'0201, 0x0807'0605, 0x3FF0'0000},
                       {1, 4, 0x0605, 0x0807'0605, 7, 8, 0x0102'0304, 1}, [](Input in, Output out) {
                         const auto bytes = bit_cast<Vec<U8, 4>>(in[0]);
                         const Vec<I32, 2> words(in[0], in[1]);
                         out[0] = cast<I32>(bytes[0]);
                         out[1] = cast<I32>(bytes[3]);
                         out[2] = cast<I32>(bit_cast<Vec<U16, 4>>(words)[2]);
                         out[3] = cast<I32>(bit_cast<U64>(words) >> 32);
                         const auto open_width = bit_cast<Vec<I8>>(bit_cast<F64>(words));
                         out[4] = cast<I32>(open_width[6]);
                         out[5] = open_width.width();
                         out[6] = bit_cast<I32>(Vec<U8, 4>(bytes[3], bytes[2], bytes[1], bytes[0]));
                         out[7] = cast<I32>(bit_cast<F64>(Vec<I32, 2>(0, in[2])));
                       });
}

DEVICE_TEST(BitCasts, OfTheWidestVectors) {
  const Ints words = tabulate(16, [](int k) { return 0x0101'0101 * k; });
  const Ints expected = tabulate(16, [](int k) { return 0x0101'0101 * (k + 1); });
  expect_in_every_form(device, words, expected, [](Input in, Output out) {
    Vec<I32, 16> lanes;
    for (int k = 0; k < 16; ++k) lanes[k] = in[k];
    lanes = bit_cast<Vec<I32, 16>>(bit_cast<Vec<F64, 8>>(bit_cast<Vec<U8, 64>>(lanes) + 1));
    for (int k = 0; k < 16; ++k) out[k] = lanes[k];
  });
}

}  // namespace
}  // namespace cubist::test
