// A Divisor gives what plain division gives, for every dividend.

#include <cstdint>
#include <random>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

using Words = std::vector<std::uint64_t>;

void divide(Divisor divisor, Index /*sets_index_width*/, Slice<const U64> dividends,
            Slice<U64> out) {
  const Index i = absolute_pos();
  if_ (i >= dividends.size()) return;
  const Index dividend = cast<Index>(dividends[i]);
  out[3 * i] = cast<U64>(dividend / divisor);
  out[(3 * i) + 1] = cast<U64>(dividend % divisor);
  out[(3 * i) + 2] = cast<U64>(divisor.value());
}

/// A wrong multiplier first shows just below a multiple of the divisor, at the top of the range.
void expect_exact(const Device& device, unsigned bits) {
  const std::uint64_t most = ~std::uint64_t{0} >> (64 - bits);
  std::mt19937_64 random(bits);
  Words all_divisors{0, 6, 10, 11, 641, 1'000'000'007, most - 1, most};
  for (unsigned bit = 0; bit < bits; ++bit) {
    const std::uint64_t power = std::uint64_t{1} << bit;
    all_divisors.insert(all_divisors.end(),
                        {power - 1, power, power + 1, power + random() % power});
  }
  const std::size_t compiled = device.statistics().kernels_compiled;
  for (const std::uint64_t divisor : all_divisors) {
    Words dividends;
    for (const std::uint64_t near : {std::uint64_t{0}, divisor, most / 2, most, random() & most}) {
      const std::uint64_t multiple = divisor == 0 ? near : near - (near % divisor);
      dividends.insert(dividends.end(), {near, multiple, (multiple - 1) & most});
    }
    Words expected;
    for (const std::uint64_t n : dividends) {
      expected.insert(expected.end(),
                      {divisor == 0 ? n : n / divisor, divisor == 0 ? 0 : n % divisor, divisor});
    }
    const auto out = device.zeros<std::uint64_t>(expected.size());
    launch<divide>(device, Grid{.units = 16}, divisor, most, device.upload(dividends), out);
    ASSERT_EQ(out.read(), expected) << "dividing by " << divisor;
  }
  EXPECT_LE(device.statistics().kernels_compiled, compiled + 1);
}

DEVICE_TEST(Divisors, ExactAt32Bits) { expect_exact(device, 32); }
DEVICE_TEST(Divisors, ExactAt64Bits) { expect_exact(device, 64); }

DEVICE_TEST(Divisors, MadeInAKernelAndUsedToUnflatten) {
  expect_in_every_form(device, {59, 60}, {8, 3, 2, 3, 4, 3, 0, 0}, [](Input in, Output out) {
    const Divisor seven = 7;
    out[0] = cast<I32>(cast<U32>(in[0]) / seven);
    out[1] = cast<I32>(cast<Index>(in[0]) % seven);
    int next = 2;
    for (const int k : {0, 1}) {
      for (const Index& coordinate : unflatten(cast<Index>(in[k]), divisors({3, 4, 5}))) {
        out[next++] = cast<I32>(coordinate);
      }
    }
  });
}

DEVICE_TEST(Divisors, ANegativeOneIsRefused) {
  expect_error(ErrorKind::invalid_argument, {"a Divisor cannot be negative", "-3"},
               [] { [[maybe_unused]] const Divisor divisor = -3; });
  expect_refused(device, ErrorKind::invalid_kernel, {"a Divisor cannot be negative"},
                 [](Input /*in*/, Output out) {
                   blame_next_line();
                   const Divisor divisor = -3;
                   out[unit_pos() / divisor] = 1;
                 });
}

}  // namespace
}  // namespace cubist::test
