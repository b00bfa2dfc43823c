// Kernels so long that the code generators change their ways: cut blocks, then untuned code.

#include <cstdint>
#include <numeric>
#include <vector>

#include "support/every_device.hpp"

namespace cubist::test {
namespace {

constexpr std::uint32_t units = 48;
constexpr std::uint32_t steps_between_exchanges = 700;

template <class Word>
Word scramble(const Word& word, std::uint32_t step) {
  return ((word ^ (word >> 7U)) * 2654435761U) + step;
}

void scramble_and_exchange(Slice<U32> words, Comptime<std::uint32_t> steps) {
  const Slice<U32> passed = shared<U32>(units);
  U32 word = words[unit_pos()];
  for (std::uint32_t step = 1; step <= steps; ++step) {
    word = scramble(word, step);
    if (step % steps_between_exchanges != 0) continue;
    passed[unit_pos()] = word;
    sync_cube();
    if_ (word % 2 == 0) word += passed[word % units];
    sync_cube();
  }
  words[unit_pos()] = word;
}

void expect_as_on_the_host(const Device& device, std::uint32_t steps) {
  std::vector<std::uint32_t> expected(units);
  std::iota(expected.begin(), expected.end(), 1);
  const Buffer<std::uint32_t> words = device.upload(expected);
  launch<scramble_and_exchange>(device, {.units = units}, words, steps);

  for (std::uint32_t step = 1; step <= steps; ++step) {
    for (std::uint32_t& word : expected) word = scramble(word, step);
    if (step % steps_between_exchanges != 0) continue;
    const std::vector<std::uint32_t> passed = expected;
    for (std::uint32_t& word : expected) {
      if (word % 2 == 0) word += passed[word % units];
    }
  }
  EXPECT_EQ(words.read(), expected) << steps << " steps";
}

DEVICE_TEST(LongKernels, GiveTheSameResults) {
  for (const std::uint32_t steps : {5600U, 1400U}) expect_as_on_the_host(device, steps);
}

void scramble_in_a_loop(Slice<U32> word, U32 trips) {
  U32 state = word[0];
  for (const U32 trip : range(trips)) state = scramble(state, 1) + trip;
  word[0] = state;
}

// Mesa 22 ends all loops after 65,535 trips.
DEVICE_TEST(LongKernels, RunEveryTripOfALoop) {
  constexpr std::uint32_t trips = 70'000;
  const Buffer<std::uint32_t> word = device.zeros<std::uint32_t>(1);
  launch<scramble_in_a_loop>(device, {}, word, trips);
  std::uint32_t expected = 0;
  for (std::uint32_t trip = 0; trip < trips; ++trip) expected = scramble(expected, 1) + trip;
  EXPECT_EQ(word.read()[0], expected);
}

}  // namespace
}  // namespace cubist::test
