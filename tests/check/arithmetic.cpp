// Narrow integers that wrap, and infinities under `assume_finite`.

#include <cmath>
#include <string>

#include "check/checked.hpp"

namespace cubist::test {
namespace {

using testing::HasSubstr;

/// Each call has a device of its own, since a device warns of a line once.
std::string warnings_of(const IntKernel& kernel) {
  static std::size_t calls = 0;
  const Device device = Device::open(
      "check", {.log = LogLevel::warning, .memory_cap_bytes = (std::size_t{1} << 30U) + ++calls});
  testing::internal::CaptureStderr();
  run(device, {.in = {100, 200}, .grid = {.units = 2}}, 2, kernel);
  return testing::internal::GetCapturedStderr();
}

template <class T>
std::string warnings_of(const std::function<T(T)>& function) {
  return warnings_of([&](Input in, Output out) {
    out[unit_pos()] = cast<I32>(lane_sum(cast<I32>(function(cast<T>(in[unit_pos()])))));
  });
}

TEST(NarrowIntegers, ThatWrapAreWarnedOf) {
  const std::string mean = warnings_of<U8>([](U8 x) { return (x + x) / 2; });
  EXPECT_THAT(mean, testing::ContainsRegex("^cubist: warning: arithmetic.cpp:[0-9]+: .*"
                                           "this U8 sum wraps, at unit 1 of cube 0\n.*to U32\n$"));
  EXPECT_THAT(warnings_of<U8>([](U8 x) { return x -= 101; }), HasSubstr("U8 difference wraps"));
  EXPECT_THAT(warnings_of<I16>([](I16 x) { return x * x; }), HasSubstr("I16 product wraps"));
  EXPECT_THAT(warnings_of<U8>([](U8 x) { return x << 1; }), HasSubstr("shift wraps"));
  EXPECT_THAT(warnings_of<U16>([](U16 x) { return 1 << (x / 10); }), HasSubstr("shift wraps"));
  EXPECT_THAT(warnings_of<I8>([](I8 x) { return abs((x & 0) | -128); }), HasSubstr("absolute"));
  EXPECT_THAT(warnings_of<U8>([](U8 x) { return plane_sum(x); }), HasSubstr("plane operation"));
  using Pair = Vec<U8, 2>;
  EXPECT_THAT(warnings_of<Pair>([](Pair x) { return x + Pair(0, 56); }), HasSubstr("sum wraps"));
}

TEST(NarrowIntegers, ThatFitOrSaturateAreNot) {
  EXPECT_EQ(warnings_of<U8>([](U8 x) { return (x + 55) ^ ~add_sat(x, x) ^ rotl(x, 3); }), "");
  EXPECT_EQ(warnings_of<U8>([](U8 x) { return bit_ceil(x) | bit_floor(x) | plane_max(x); }), "");
  EXPECT_EQ(warnings_of<I16>([](I16 x) { return (-x * 100) >> 2; }), "");
  EXPECT_EQ(warnings_of<U32>([](U32 x) { return x * 2654435761U; }), "");
}

const Phrases not_finite{"an infinity or a NaN", "assume_finite"};

TEST(AssumeFinite, IsVerifiedWhereTheResultIsUsed) {
  expect_fault({.in = {-100}}, not_finite, [](Input in, Output out) {
    const FastMath fast;
    const F32 x = cast<F32>(in[0]);
    blame_next_line();
    const F32 growth = exp(-x);
    out[0] = cast<I32>(x / (1 + growth));
  });
  expect_fault({.in = {1, 2}}, not_finite, [](Input in, Output out) {
    const FastMath fast({.assume_finite = true});
    Vec<F16, 2> largest = -INFINITY;
    blame_next_line();
    for (const Index k : range(in.size())) largest = max(largest, cast<F16>(in[k]));
    if_ (plane_max(largest[1]) > 0) out[0] = 1;
  });
}

TEST(AssumeFinite, IgnoresWhatIsDiscardedOrOutsideIt) {
  expect_outputs(Device::open("check", {.checks = Checks::silent, .log = LogLevel::off}),
                 {.in = {4, 0}, .grid = {.units = 8}}, {3, 1}, [](Input in, Output out) {
                   const F32 x = cast<F32>(in[unit_pos()]);
                   I32 result = 0;
                   {
                     const FastMath others({.reassociate = true, .approximate = true});
                     result = cast<I32>(isinf(1 / (x - x)));
                   }
                   const FastMath fast;
                   const F32 root = select(x > 0, x * rsqrt(x), 0);
                   // The units past the end divide by 0, and their stores are dropped.
                   out[unit_pos()] = result + cast<I32>(root / cast<F32>(unit_pos() < 2));
                 });
}

}  // namespace
}  // namespace cubist::test
