#include <algorithm>
#include <cstring>

#include <cubist/runtime/transfer.hpp>

#include "runtime/kernels.hpp"

namespace cubist::test {
namespace {

using Bytes = std::vector<std::uint8_t>;

Bytes pattern(std::size_t count, unsigned first) {
  Bytes bytes(count);
  std::iota(bytes.begin(), bytes.end(), first);
  return bytes;
}

DEVICE_TEST(Copies, OfAnyOffsetAndSizeKeepTheirNeighbours) {
  const Stream stream = device;
  const Bytes source = pattern(700, 1);
  const Buffer<std::uint8_t> from = stream.upload(source);
  for (const std::size_t size : {1, 2, 4, 7, 600}) {
    for (const auto& [a, b] : {std::pair(0, 0), {1, 1}, {3, 0}, {4, 6}, {9, 5}}) {
      Bytes expected = pattern(700, 100);
      const Buffer<std::uint8_t> to = stream.upload(expected);
      stream.copy(from.subbuffer(a, size), to.subbuffer(b, size));
      std::copy_n(source.begin() + a, size, expected.begin() + b);
      ASSERT_EQ(to.read(), expected) << size << " bytes from " << a << " to " << b;

      stream.copy(to.subbuffer(a, size), to.subbuffer(b, size));
      std::memmove(&expected[b], &expected[a], size);
      ASSERT_EQ(to.read(), expected) << size << " bytes within it, from " << a << " to " << b;

      stream.clear(to.subbuffer(a, size));
      std::fill_n(expected.begin() + a, size, 0);
      ASSERT_EQ(to.read(), expected) << size << " bytes cleared at " << a;
    }
  }
}

DEVICE_TEST(Copies, BetweenAnyTwoDevices) {
  for (const DeviceInfo& info : devices()) {
    if (!info.available) continue;
    const Device other = with_cap(Device::open(info.name), 256 * mebibyte);
    const Stream stream = Stream::create(device);
    const WordBuffer here = stream.upload(count_from(0, 1001));
    const WordBuffer there = other.zeros<std::uint32_t>(1003);
    const WordBuffer back = stream.empty<std::uint32_t>(1003);
    dawdle(stream);
    add(stream, here, 1, here);
    stream.copy(here, there.subbuffer(1, 1001));
    dawdle(other);
    add(other, there, 1, there);
    stream.copy(there, back);
    Words expected = count_from(1, 1003);
    expected.back() = 1;
    EXPECT_EQ(back.read(), expected) << "through " << info.name;
  }
}

DEVICE_TEST(Copies, LongOnesGoInParts) {
  const Words words = count_from(3, (5 * mebibyte) + 77);
  const Device other = Device::open(is(device, "check") ? "cpu" : "check");
  const WordBuffer here = device.upload(words);
  const WordBuffer there = other.empty<std::uint32_t>(words.size());
  const WordBuffer back = device.empty<std::uint32_t>(words.size());
  Stream(device).copy(here, there);
  Stream(device).copy(there, back);
  EXPECT_TRUE(back.read() == words);
}

DEVICE_TEST(Copies, OfAnotherTypeOrSizeChangeNothing) {
  const Stream stream = device;
  const WordBuffer words = stream.upload(count_from(0, 4));
  expect_error(ErrorKind::invalid_argument, {"3 elements of U32 to 4 elements", "subbuffer"},
               [&] { stream.copy(stream.zeros<std::uint32_t>(3), words); });
  expect_error(ErrorKind::invalid_argument, {"of F32 to 4 elements of U32", "reinterpreted"},
               [&] { stream.copy(stream.zeros<float>(4), words); });
  stream.copy(AnyBuffer(), words.subbuffer(4, 0));
  stream.clear(AnyBuffer());
  EXPECT_EQ(words.read(), count_from(0, 4));
}

DEVICE_TEST(Transfers, WriteIsDoneWithTheHostsMemoryOnReturn) {
  const Stream stream = device;
  const WordBuffer all = stream.empty<std::uint32_t>(300);
  const Pinned<std::uint32_t> pinned(device, 1);
  dawdle(stream);
  for (std::uint32_t k = 0; k < all.size(); ++k) {
    std::uint32_t plain = 0;
    std::uint32_t& word = k < 298 ? plain : pinned[0];
    word = k;
    stream.write(all.subbuffer(k, 1), std::span(&word, 1));
  }
  pinned[0] = 0;
  EXPECT_EQ(all.read(), count_from(0, 300));
}

DEVICE_TEST(Transfers, PinnedMemoryGoesBothWays) {
  const Pinned<std::uint32_t> pinned(device, 5000);
  std::iota(pinned.begin(), pinned.end(), 0);
  const WordBuffer words = device.upload(pinned);
  add(device, words, 5000, words);
  words.subbuffer(1, 4000).read(std::span(pinned).subspan(1, 4000));
  EXPECT_EQ((Words{pinned[0], pinned[1], pinned[4000], pinned[4001]}),
            (Words{0, 5001, 9000, 4001}));
  Stream::create(device).read(words, pinned);
  EXPECT_EQ((Words{pinned[0], pinned[4999]}), (Words{5000, 9999}));
  EXPECT_EQ(Pinned<float>(device, 0).size(), 0);
  expect_error(ErrorKind::out_of_memory, {"the host has no room"},
               [&] { Pinned<double>(device, SIZE_MAX / 2); });
}

DEVICE_TEST(Transfers, ReadingTakesTheElementsAsTheyWere) {
  const Stream stream = Stream::create(device);
  const WordBuffer words = stream.upload(count_from(0, 999));
  std::vector<Reading<std::uint32_t>> readings;
  dawdle(stream);
  for (int round = 0; round < 4; ++round) {
    const Reading dropped(stream, words);
    add(device, words, 1, words);
    readings.emplace_back(stream, words);
  }
  stream.clear(words);
  while (!readings[0].is_done()) {
  }
  for (std::uint32_t round = 0; round < 4; ++round) {
    EXPECT_THAT(readings[round].wait(), testing::ElementsAreArray(count_from(round + 1, 999)));
  }
  const Reading nothing(stream, WordBuffer());
  EXPECT_TRUE(nothing.wait().empty());
}

}  // namespace
}  // namespace cubist::test
