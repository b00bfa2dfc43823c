// `as<T>()` of a slice that starts anywhere.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

using Bytes = std::vector<std::uint8_t>;

/// Copies one `T` within a buffer by way of shared memory, from and to odd places.
template <class T>
void move_element(Slice<U8> bytes, Index start) {
  const auto stage = shared<U8>(128);
  const Slice<T> staged = stage.subslice(start + 1, 64).as<T>();
  staged[1] = bytes.subslice(start, 64).as<T>()[1];
  bytes.subslice(start + 70, 64).as<T>()[0] = staged[1];
}

template <class T>
void expect_moves(const Device& device) {
  const std::size_t size = type_of<T>.bytes();
  for (const std::size_t in_buffer : {0, 3}) {
    for (const std::size_t start : {0, 1, 2, 4, 10, 15, 16}) {
      Bytes expected(160);
      std::iota(expected.begin(), expected.end(), 0);
      const Buffer<std::uint8_t> whole = device.upload(expected);
      launch<move_element<T>>(device, {}, whole.subbuffer(in_buffer, 150), start);
      std::memcpy(&expected[in_buffer + start + 70], &expected[in_buffer + start + size], size);
      EXPECT_EQ(whole.read(), expected) << type_of<T>.name() << " " << in_buffer << " " << start;
    }
  }
}

DEVICE_TEST(Reinterpreting, BytesFromAnyStart) {
  expect_moves<U16>(device);
  expect_moves<U32>(device);
  expect_moves<Vec<U32, 8>>(device);
}

DEVICE_TEST(Reinterpreting, AnotherStartInEachUnit) {
  const Ints powers = tabulate(16, [](int k) { return 1 << k; });
  expect_outputs(device, {.in = powers, .grid = {.units = 14}},
                 tabulate(14, [](int k) { return k < 13 ? (15 << k) + (4 << k) : 0; }),
                 [](Input in, Output out) {
                   const auto vectors = in.subslice(unit_pos(), 4).as<Vec<I32, 4>>();
                   out[unit_pos()] = lane_sum(vectors[0]) + vectors[0][2];
                 });
  expect_outputs(device, {.in = powers}, {unwritten, 4, 8, 16, 32, 60}, [](Input in, Output out) {
    const auto stage = shared<Vec<I32, 4>>(1);
    copy_async(stage[0], in.subslice(in[1], 4).as<Vec<I32, 4>>()[0]);
    commit_copies();
    wait_copies(0);
    out.subslice(1, 4).as<Vec<I32, 4>>()[0] = stage[0];
    out[5] = lane_sum(stage[0]);
  });
}

void count_in_word(Slice<U8> bytes, Index start, Index word) {
  const auto words = bytes.subslice(start, 4).as<Atomic<U32>>();
  blame_next_line();
  words[word].fetch_add(0x101);
}

DEVICE_TEST(Reinterpreting, AnAtomicMustBeAligned) {
  const Buffer<std::uint8_t> bytes = device.zeros<std::uint8_t>(8);
  launch<count_in_word>(device, {}, bytes, 4, 0);
  launch<count_in_word>(device, {}, bytes, 2, 1);  // out of range
  const Bytes expected{0, 0, 0, 0, 1, 1, 0, 0};
  EXPECT_EQ(bytes.read(), expected);
  expect_error(ErrorKind::check_failed, {"misaligned.cpp:", "misaligned", "multiple of 4"}, [&] {
    launch<count_in_word>(device, {}, bytes, 2, 0);
    device.sync();
  });
  EXPECT_EQ(bytes.read(), expected);
  launch<count_in_word>(device, {}, bytes.subbuffer(4, 4), 0, 0);
  EXPECT_EQ(bytes.read(), (Bytes{0, 0, 0, 0, 2, 2, 0, 0}));
  expect_error_at_line(ErrorKind::invalid_kernel, {"is not aligned for U32", "multiple of 4"},
                       [&] { launch<count_in_word>(device, {}, bytes.subbuffer(1, 7), 0, 0); });
}

template <class Narrow, class Wide>
void swap_wide_elements(Slice<Narrow> numbers) {
  const Slice<Wide> wide = numbers.template as<Wide>();
  const Wide first = wide[unit_pos()];
  wide[unit_pos()] = wide[unit_pos() + 1];
  wide[unit_pos() + 1] = first;
}

DEVICE_TEST(Reinterpreting, LanesWiderThanTheAlignmentOfASubbuffer) {
  const auto expect_swapped = [&]<auto Kernel, class T>(std::ptrdiff_t each) {
    std::vector<T> expected(20);
    std::iota(expected.begin(), expected.end(), 100);
    const Buffer<T> whole = device.upload(expected);
    launch<Kernel>(device, {}, whole.subbuffer(1, 16));
    std::rotate(&expected[1], &expected[1 + each], &expected[1 + (2 * each)]);
    EXPECT_EQ(whole.read(), expected);
  };
  expect_swapped.operator()<swap_wide_elements<U8, U32>, std::uint8_t>(4);
  expect_swapped.operator()<swap_wide_elements<U16, Vec<U32, 2>>, std::uint16_t>(4);
  if (device.properties().target.supports.int64)
    expect_swapped.operator()<swap_wide_elements<U32, U64>, std::uint32_t>(2);
}

}  // namespace
}  // namespace cubist::test
