// A host number that meets a narrower device type gives what C++ gives, or an error.

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

/// Expects the statement to be refused at its own line. It has `x`, a `Type`, and `out`.
#define EXPECT_REFUSED(Type, statement, ...)                       \
  expect_refused(device, ErrorKind::invalid_kernel, {__VA_ARGS__}, \
                 [](Input in, [[maybe_unused]] Output out) {       \
                   Type x = cast<Type>(in[0]);                     \
                   blame_next_line({__FILE__, __LINE__ - 1});      \
                   static_cast<void>(statement);                   \
                 })

using Halves = Vec<F16, 2>;
using Bytes = Vec<U8, 4>;

int bits_of(half value) { return value.bits(); }
I32 bits_of(const F16& value) { return cast<I32>(bit_cast<U16>(value)); }

DEVICE_TEST(HostNumbers, ThatOverflowInArithmeticAreRefused) {
  EXPECT_REFUSED(F16, x * 1e5F, "100000 overflows F16", "65504", "compute in F32");
  EXPECT_REFUSED(F16, x / 1e5, "overflows F16");
  EXPECT_REFUSED(F16, 1e5 / x, "overflows F16");
  EXPECT_REFUSED(F16, 7e4F - x, "overflows F16");
  EXPECT_REFUSED(F16, x += 1e9F, "overflows F16");
  EXPECT_REFUSED(F16, (1 - x) * -1e9F, "overflows F16");
  EXPECT_REFUSED(F16, fma(x, x, 1e5), "overflows F16");
  EXPECT_REFUSED(F16, x * F16(-1e9F), "host number, at host_numbers.cpp:", "overflows F16");
  EXPECT_REFUSED(Halves, x *= 65520.0, "overflows F16");
  EXPECT_REFUSED(E4M3, x * 500.0, "overflows E4M3", "448");
  EXPECT_REFUSED(E5M2, x - INFINITY, "overflows E5M2");
  EXPECT_REFUSED(F32, pow(x, 1e40), "overflows F32", "compute in F64");
  EXPECT_REFUSED(F16, cast<Float>(x) * 1e5F, "overflows F16");
}

DEVICE_TEST(HostNumbers, MayOverflowAsMasksAndBounds) {
  const int masked = bits_of(half(-INFINITY));
  expect_in_every_form(device, {3}, {masked, masked, masked, masked, 3, 3, 1, 0x7BFF},
                       [](Input in, Output out) {
                         const F16 x = cast<F16>(in[0]);
                         out[0] = bits_of(F16(-1e9F));
                         out[1] = bits_of(select(x > 0, -1e9F, x));
                         out[2] = bits_of(x + -1e9F);
                         out[3] = bits_of(x - 1e9F);
                         out[4] = cast<I32>(max(x, -1e9F));
                         out[5] = cast<I32>(clamp(x, -1e30, 1e30));
                         out[6] = cast<I32>(x < 1e9F);
                         out[7] = bits_of((x - 2) * 65519.0);
                       });
}

DEVICE_TEST(HostNumbers, ThatOnlyJustOverflowMaskOrGiveTheTrueSum) {
  const int masked = bits_of(half(-INFINITY));
  expect_in_every_form(device, {3, 60000}, {masked, masked, -40000, -40000, -40000},
                       [](Input in, Output out) {
                         const F16 x = cast<F16>(in[0]);
                         const F16 large = cast<F16>(in[1]);
                         out[0] = bits_of(x - 1e5F);
                         out[1] = bits_of(x + -1e5F);
                         // 100032 has as many digits as an F16.
                         out[2] = cast<I32>(large - 100032.0) + 32;
                         out[3] = cast<I32>(-100032.0 + large) + 32;
                         out[4] = cast<I32>(-100032.0 - -large) + 32;
                       });
}

F16 assigned_later() {
  F16 big;
  big = 1e9F;
  return big;
}

DEVICE_TEST(HostNumbers, ThatOverflowAreFollowedToAProduct) {
  EXPECT_REFUSED(F16, assigned_later() * x, "host number, at host_numbers.cpp:", "overflows F16");
  EXPECT_REFUSED(F16, select(x == 0, -1e9F, x) * x, "overflows F16");
  EXPECT_REFUSED(F16, (x + F16(1e9F)) / (x + F16(1e9F)), "overflows F16");
  EXPECT_REFUSED(Halves, -F16(1e9F) * x, "overflows F16");
  expect_in_every_form(device, {3, 5}, {15, bits_of(half(-INFINITY)), 9}, [](Input in, Output out) {
    const F16 x = cast<F16>(in[0]);
    F16 best = -1e9F;
    for (const Index k : range(2)) {
      if_ (cast<F16>(in[k]) > best) best = cast<F16>(in[k]);
    }
    out[0] = cast<I32>(best * x);
    out[1] = bits_of(select(x > 0, -1e9F, x) * 0.125);
    F16 reused = 1e9F;
    reused = x;
    out[2] = cast<I32>(reused * x);
  });
}

void scale_by_argument(Slice<F16> io, F16 by) { io[0] *= by; }
void mask_by_argument(Slice<F16> io, F16 mask) { io[0] += mask; }

DEVICE_TEST(HostNumbers, ThatOverflowAsArgumentsAreFollowedToo) {
  const Buffer<half> io = device.upload(std::vector{half(0.5)});
  launch<scale_by_argument>(device, {}, io, 6.0F);
  expect_error(ErrorKind::invalid_kernel,
               {"host_numbers.cpp:", "an argument of the launch", "overflows F16"},
               [&] { launch<scale_by_argument>(device, {}, io, 1e5F); });
  EXPECT_EQ(bits_of(io.read()[0]), bits_of(half(3)));
  launch<mask_by_argument>(device, {}, io, -1e9F);
  EXPECT_EQ(bits_of(io.read()[0]), bits_of(half(-INFINITY)));
}

DEVICE_TEST(HostNumbers, ThatWouldBecomeZeroAreRefused) {
  EXPECT_REFUSED(F16, x / (abs(x) + 1e-10F), "1e-10 is too small for F16", "compute in F32");
  EXPECT_REFUSED(F16, x -= 1e-8, "become 0");
  EXPECT_REFUSED(F16, max(1e-12, x), "become 0");
  EXPECT_REFUSED(F16, x / 1e-10, "become 0");
  EXPECT_REFUSED(F16, x = 1e-10F, "become 0");
  EXPECT_REFUSED(F16, select(x == 0, 1e-10, x), "become 0");
  EXPECT_REFUSED(Halves, clamp(x, 1e-9, 1), "become 0");
  EXPECT_REFUSED(E4M3, x + 1e-5, "too small for E4M3");
  EXPECT_REFUSED(F32, log(x + 1e-300), "too small for F32", "compute in F64");

  const Buffer<float> out = device.zeros<float>(1);
  expect_error(ErrorKind::invalid_argument, {"too small for F16"}, [&] {
    launch<[](Slice<F32> to, F16 epsilon) { to[0] = cast<F32>(epsilon); }>(device, {}, out, 1e-10F);
  });
  launch<[](Slice<F32> to, F32 decay) { to[0] = 1 - decay; }>(device, {}, out, std::pow(0.9, 2000));
  EXPECT_EQ(out.read()[0], 1);
}

DEVICE_TEST(HostNumbers, ThatAreTinyStillScaleAndCompare) {
  expect_in_every_form(
      device, {60000, 0},
      {bits_of(half(6e-4)), 0, std::bit_cast<int>(0x1.d4cp-45F), 0b00110011, 0, 0},
      [](Input in, Output out) {
        const F16 large = cast<F16>(in[0]);
        const F16 zero = cast<F16>(in[1]);
        out[0] = bits_of(large * 1e-8);
        out[1] = bits_of(1e-200 * large);
        out[2] = bit_cast<I32>(cast<F32>(large) * 0x1p100 * 0x1p-160);
        out[3] = 0;
        for (const Bool& holds : {zero > 1e-10, 1e-10 <= zero, zero < 1e-10, 1e-10 >= zero,
                                  zero <= -1e-10, large<1e-10, zero> - 1e-10, large >= 1e-10}) {
          out[3] = (2 * out[3]) + cast<I32>(holds);
        }
        out[4] = bits_of(cast<F16>(1e-10F));
        out[5] = bits_of(constants<F16>({1e-10, 1.0})[in[1]]);
      });
}

DEVICE_TEST(HostNumbers, CannotShiftANarrowIntegerOut) {
  EXPECT_REFUSED(U8, x << 16, "U8 is shifted by 16", "only 8 bits", "cast it to U32");
  EXPECT_REFUSED(U8, x << 8, "shifted by 8");
  EXPECT_REFUSED(U8, x >> 9U, "shifted by 9");
  EXPECT_REFUSED(I16, x <<= 16, "only 16 bits", "cast it to I32");
  EXPECT_REFUSED(I8, x >> -1, "shifted by -1");
  EXPECT_REFUSED(Bytes, x >>= 24, "shifted by 24");
  EXPECT_REFUSED(U16, cast<Int>(x) << 16, "U16 is shifted");
  expect_in_every_form(device, {0x81}, {0x81, 0x03, 0x06, -1}, [](Input in, Output out) {
    const U8 x = cast<U8>(in[0]);
    for (int r = 0; r < 3; ++r) out[r] = cast<I32>((x << r) | (x >> (8 - r)));
    out[3] = cast<I32>(cast<I8>(x) >> 8);
  });
}

DEVICE_TEST(HostNumbers, AreShiftedOutByANarrowCount) {
  EXPECT_REFUSED(U8, cast<F32>(1 << x), "type of its U8 count", "cast that to U32");
  EXPECT_REFUSED(I16, cast<I32>((3 << x) | 1), "cast that to I32");
  expect_in_every_form(device, {16, 5}, {0, 32, 32, 0, -1, 16}, [](Input in, Output out) {
    const U8 far = cast<U8>(in[0]);
    const U8 near = cast<U8>(in[1]);
    const std::array<U8, 2> bits{1 << far, 1 << near};
    for (const int k : {0, 1}) out[k] = cast<I32>(bits[k]);
    out[2] = cast<I32>(1 << (near & 7));
    out[3] = cast<I32>(255 >> far);
    out[4] = cast<I32>(-128 >> cast<I8>(far));
    out[5] = cast<I32>(bit_floor(far + near));
  });
}

U64 widened_later(const U32& x) {
  blame_next_line();
  const auto product = x * 100000UL;
  return cast<U64>(product);
}

DEVICE_TEST(HostNumbers, Of64BitsDoNotNarrowUnseen) {
  EXPECT_REFUSED(U32, 1ULL << x, "has 64 bits", "shift", "cast that to U64");
  EXPECT_REFUSED(I32, 1LL << x, "cast that to I64");
  EXPECT_REFUSED(Bytes, std::uint64_t{1} << x, "U8 operand");
  EXPECT_REFUSED(Index, 1UL << x, "Index operand");
  EXPECT_REFUSED(U32, x * 1000ULL, "product", "cast that to U64");
  EXPECT_REFUSED(I32, -3LL * x, "product", "cast that to I64");
  EXPECT_REFUSED(Index, x * 4ULL, "product");
  EXPECT_REFUSED(U32, cast<F32>(x * 1000000UL), "factor has 64 bits", "cast that to U64");
  EXPECT_REFUSED(I32, ((x * -1103515245L) + 1) % 7, "cast that to I64");
  EXPECT_REFUSED(U32, 1ULL * x * x, "product", "cast that to U64");
  EXPECT_REFUSED(I32, 1LL * x * x, "product", "cast that to I64");
  EXPECT_REFUSED(U32, cast<F32>(x + 4294967295ULL), "term has 64 bits", "cast that to U64");
  EXPECT_REFUSED(U32, (x + 0ULL) << 40, "term has 64 bits");
  if (!device.properties().target.supports.int64) return;
  EXPECT_REFUSED(U32, cast<U64>(x * sizeof(float)), "factor has 64 bits");
  EXPECT_REFUSED(U32, cast<U64>(std::uint64_t{1} * x * x), "factor has 64 bits");
  expect_refused(device, ErrorKind::invalid_kernel, {"factor has 64 bits"},
                 [](Input in, Output out) { out[widened_later(cast<U32>(in[0]))] = 1; });
}

DEVICE_TEST(HostNumbers, Of64BitsServeWhereCxxNarrowsToo) {
  constexpr auto next = static_cast<std::uint32_t>((4000 * 1664525UL) + 1013904223UL);
  expect_in_every_form(device, {4000, 36}, {16000, 0, 4000, 8000, next >> 16, 12000, 0, 15},
                       [](Input in, Output out) {
                         const U32 x = cast<U32>(in[0]);
                         out[0] = cast<I32>(x * sizeof(float));
                         for (std::size_t k = 0; k < 3; ++k)
                           out[1 + k] = cast<I32>(cast<F32>(x * k));
                         const U32 state = (x * 1664525UL) + 1013904223UL;
                         out[4] = cast<I32>(state >> 16);
                         out[5] = in[0];
                         out[5] *= 3LL;
                         out[6] = cast<I32>(0xF0ULL >> cast<U32>(in[1]));
                         out[7] = cast<I32>(0xF0ULL >> cast<U32>(in[1] - 32));
                       });
}

DEVICE_TEST(HostNumbers, Of64BitsMayHashAndCount) {
  constexpr std::uint64_t hash = static_cast<std::uint32_t>(4000 * 2654435761UL);
  if (!device.properties().target.supports.int64) GTEST_SKIP() << "it has no 64-bit integers";
  expect_outputs(device, {.in = {4000}}, {hash * 10 >> 32U, 12000, 12003},
                 [](Input in, Output out) {
                   const U32 x = cast<U32>(in[0]);
                   const U32 mixed = x * 2654435761UL;
                   out[0] = cast<I32>(cast<U64>(mixed) * 10 >> 32);
                   for (std::size_t k = 0; k < 2; ++k)
                     out[1 + k] = cast<I32>(cast<U64>((x + k) * 3));
                 });
}

Index count_down(Index k) {
  blame_next_line();
  while_ (k >= 0) --k;
  return k;
}

DEVICE_TEST(UnsignedDifferences, AreNotTestedForTheirSign) {
  EXPECT_REFUSED(Index, x - 1 >= 0, "Index is unsigned", "always true", "signed type");
  EXPECT_REFUSED(Index, 0 <= (2 * (x - unit_pos())) + 1, "always true");
  EXPECT_REFUSED(Index, (x - 1) % 5 < 0U, "always false");
  EXPECT_REFUSED(Index, 0 > --x, "always false");
  EXPECT_REFUSED(Index, x-- >= 0, "always true");
  EXPECT_REFUSED(Index, x >= 0, "always true");  // it was cast from a signed value
  EXPECT_REFUSED(Index, max(unit_pos() - x, 0), "max with 0");
  EXPECT_REFUSED(Index, max(0, x - 1), "max with 0");
  EXPECT_REFUSED(Index, clamp(x - 1, 0, 9), "max with 0");
  EXPECT_REFUSED(Index, abs(x - unit_pos()), "abs does nothing");
  EXPECT_REFUSED(Index, x - 1 >= 0 && x < 9, "always true");
  EXPECT_REFUSED(Bytes, x - 1 < 0, "U8 is unsigned");
  expect_refused(device, ErrorKind::invalid_kernel, {"always true"},
                 [](Input in, Output out) { out[count_down(in.size())] = 1; });
}

DEVICE_TEST(UnsignedDifferences, MayMeetAZeroThatDoesNoHarm) {
  const auto kernel = [](Input in, Output out) {
    const Index i = unit_pos();
    const Index n = in.size();
    const Index left = n - i;
    const int margin = 0;
    I32 total = cast<I32>(i >= 0) + cast<I32>(left >= margin) + cast<I32>(max(left, margin));
    for (int k = 0; k < 3; ++k) {
      if_ (left >= 2 * k) total += 10;
      if_ (i - k >= 0 && i - k < n) total += 100;
      const Index j = i - k;
      if_ (Bool(j < 0) || n <= j) total += 1000;
    }
    out[i] = total;
  };
  expect_outputs(device, {.in = {0, 0, 0}, .grid = {.units = 3}}, {2125, 1224, 313}, kernel);
}

DEVICE_TEST(UnsignedDifferences, MayMeetAComputedZero) {
  expect_in_every_form(device, {2, 9}, {1, 1, 1, 8, 0, 0, 1, 1, 1}, [](Input in, Output out) {
    const std::array<Index, 2> x{cast<U32>(in[0]), cast<U32>(in[1])};
    for (const int k : unroll(2)) out[k] = cast<I32>(cast<U32>(in[k]) - 1 >= k * 4);
    for (int k = 0; k < 2; ++k) out[2 + k] = cast<I32>(max(x[k] - 1, 2 * k));
    const std::vector<int> table;
    const int low = 5;
    const int high = 5;
    const int pad = 0;
    out[4] = cast<I32>(x[0] - low < high - low);
    out[5] = cast<I32>(x[0] - 1 < table.size());
    out[6] = cast<I32>(max(2 * pad, x[0] - 1));
    out[7] = cast<I32>(clamp(x[0] - 1, 2 * pad, 7));
    out[8] = cast<I32>(2 * pad <= x[0] - 1);
  });
}

DEVICE_TEST(UnsignedDifferences, MayBeBoundedInTwoSteps) {
  const auto kernel = [](Input in, Output out) {
    const Index j = unit_pos() - 1;
    const Index n = in.size();
    I32& total = out[unit_pos()];
    total = select(j >= 0, select(j < n, I32(1000), 0), 0);
    if_ (j >= 0) {
      if_ (j < n) total += 1;
    }
    if_ (j < 0) {
      total += 10;
    } else if_ (j >= n) {
      total += 10;
    }
    if_ (j < 0) return;
    if_ (j >= n) return;
    total += 100;
  };
  expect_outputs(device, {.in = {0, 0}, .grid = {.units = 4}}, {10, 1101, 1101, 10}, kernel);
  expect_refused(device, ErrorKind::invalid_kernel, {"always false"}, [](Input in, Output out) {
    Index j = unit_pos() - 1;
    blame_next_line();
    if_ (j < 0) j = 0;
    if_ (j >= in.size()) j = in.size() - 1;
    out[0] = in[j];
  });
}

DEVICE_TEST(Lerp, SurvivesASpanThatOverflows) {
  expect_in_every_form(device, {40000}, {-40000, 0, 20000, 40000}, [](Input in, Output out) {
    const F16 end = cast<F16>(in[0]);
    int next = 0;
    for (const double t : {0.0, 0.5, 0.75, 1.0}) out[next++] = cast<I32>(lerp(-end, end, t));
  });
}

}  // namespace
}  // namespace cubist::test
