#include <cmath>
#include <cstdlib>
#include <optional>
#include <random>

#include "runtime/kernels.hpp"

namespace cubist::test {
namespace {

Device roomy(const Device& device) { return with_cap(device, 4096 * mebibyte); }

std::size_t random_size(std::mt19937& random, double most) {
  return static_cast<std::size_t>(
      std::exp(std::uniform_real_distribution(std::log(16.0), std::log(most))(random)));
}

DEVICE_TEST(Pool, ReportsUsageAndTrims) {
  const Device own = roomy(device);
  EXPECT_EQ(own.memory_usage().reserved_bytes, 0);
  {
    const Buffer<float> large = own.empty<float>(3 * mebibyte);
    const Buffer<float> part = own.empty<float>(25).subbuffer(1, 2);
    const MemoryUsage usage = own.memory_usage();
    EXPECT_EQ(usage.live_buffers, 2);
    EXPECT_EQ(usage.live_bytes, (12 * mebibyte) + 100);
    EXPECT_GE(usage.reserved_bytes, usage.live_bytes);
  }
  const MemoryUsage dropped = own.memory_usage();
  EXPECT_EQ(dropped.live_bytes, 0);
  EXPECT_EQ(dropped.peak_live_bytes, (12 * mebibyte) + 100);
  EXPECT_EQ(dropped.reserved_bytes, dropped.peak_reserved_bytes);

  const WordBuffer kept = own.upload(count_from(0, 10));
  own.trim();
  EXPECT_LE(own.memory_usage().reserved_bytes, 2 * mebibyte);
  EXPECT_EQ(own.memory_usage().peak_live_bytes, 40);
  EXPECT_EQ(own.memory_usage().pinned_bytes, 0);
  EXPECT_EQ(kept.read(), count_from(0, 10));
}

DEVICE_TEST(Pool, SteadyLoopsStopAskingTheDriver) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    const Device own = roomy(device);
    const auto round = [&] {
      std::mt19937 random(seed);
      std::vector<Buffer<std::uint8_t>> slots(1 + (seed * seed));
      for (int step = 0; step < 60; ++step) {
        auto& slot = slots[random() % slots.size()];
        slot = {};
        slot = own.empty<std::uint8_t>(random_size(random, 8e6));
      }
    };
    for (int warming = 0; warming < 10; ++warming) round();
    const std::size_t before = own.memory_usage().driver_allocations;
    for (int steady = 0; steady < 4; ++steady) round();
    EXPECT_EQ(own.memory_usage().driver_allocations, before) << "with the seed " << seed;
  }
}

DEVICE_TEST(Pool, ReservesLittleMoreThanThePeakOfAMixedTrace) {
  const Device own = roomy(device);
  std::mt19937 random(1);  // NOLINT(*-msc*, *-random-generator-seed): a failure must repeat
  std::vector<Buffer<std::uint8_t>> slots(150);
  for (int step = 0; step < 1500; ++step) {
    auto& slot = slots[random() % slots.size()];
    slot = {};
    slot = own.empty<std::uint8_t>(random_size(random, 8e6));
  }
  const MemoryUsage usage = own.memory_usage();
  EXPECT_LE(usage.peak_reserved_bytes, usage.peak_live_bytes * 5 / 4);
  slots.clear();
  own.trim();
}

DEVICE_TEST(Pool, SmallBufferDoesNotPinALargeSegment) {
  const Device own = roomy(device);
  std::vector<Buffer<std::uint8_t>> lasting;
  for (int round = 0; round < 5; ++round) {
    std::ignore = own.empty<std::uint8_t>(64 * mebibyte);
    lasting.push_back(own.empty<std::uint8_t>(1000));
  }
  EXPECT_LE(own.memory_usage().peak_reserved_bytes, 66 * mebibyte);
}

DEVICE_TEST(Pool, OutOfMemoryTrimsThenThrowsAndWorkGoesOn) {
  const Device own = with_cap(device, 9 * mebibyte);
  const WordBuffer kept = own.upload(count_from(0, 100));
  {
    const std::array pieces{own.zeros<char>(3 * mebibyte), own.zeros<char>(3 * mebibyte)};
    expect_error(ErrorKind::out_of_memory,
                 {"out of memory", "4194304 bytes", "6291856 live", "cap is 9437184"},
                 [&] { std::ignore = own.empty<char>(4 * mebibyte); });
  }
  // It fits only once the pieces have gone back to the driver.
  EXPECT_EQ(own.zeros<char>(7 * mebibyte).subbuffer(7 * mebibyte - 1, 1).read()[0], 0);
  EXPECT_LE(own.memory_usage().peak_reserved_bytes, 9 * mebibyte);
  add(own, kept, 1, kept);
  EXPECT_EQ(kept.read(), count_from(1, 100));
}

DEVICE_TEST(Pool, MoreThanTheGpuHasIsAnErrorAndWorkGoesOn) {
  if (!is(device, "cuda") && !(is(device, "vulkan") && device.properties().is_gpu))
    GTEST_SKIP() << "its memory is the host's, or of unknown size";
  const DeviceProperties& properties = device.properties();
  const std::size_t piece = std::min(properties.memory_bytes / 8, properties.max_buffer_bytes);
  std::vector<Buffer<char>> pieces;
  expect_error(ErrorKind::out_of_memory, {"out of memory", std::to_string(piece)}, [&] {
    while (pieces.size() <= properties.memory_bytes / piece)
      pieces.push_back(device.empty<char>(piece));
  });
  pieces.clear();
  const WordBuffer words = device.upload(count_from(0, 1000));
  add(device, words, 5, words);
  EXPECT_EQ(words.read(), count_from(5, 1000));
  device.trim();
}

DEVICE_TEST(Pool, ScratchDroppedWhileInUseIsReusedInOrder) {
  const WordBuffer total = device.upload(count_from(0, 1000));
  dawdle(device);
  for (std::uint32_t round = 0; round < 20; ++round) {
    const WordBuffer scratch = device.zeros<std::uint32_t>(1000);
    add(device, total, 2, scratch);
    add(device, scratch, 1, total);
  }
  EXPECT_EQ(total.read(), count_from(60, 1000));
}

DEVICE_TEST(Pool, BufferOutlivesItsDeviceAndStreamHandles) {
  WordBuffer words;
  {
    const Stream stream = Stream::create(roomy(device));
    dawdle(stream);
    words = stream.upload(count_from(0, 9));
  }
  EXPECT_EQ(words.read(), count_from(0, 9));
  EXPECT_EQ(AnyBuffer(words).device(), roomy(device));
  expect_error(ErrorKind::invalid_argument, {"on no device"},
               [] { std::ignore = AnyBuffer().device(); });
}

DEVICE_TEST(Pool, BufferPast4GiB) {
  constexpr std::size_t count = (std::size_t{1} << 30U) + 1000;
  const DeviceProperties& properties = device.properties();
  if (std::min(properties.memory_bytes, properties.max_buffer_bytes) / 4 < count)
    GTEST_SKIP() << "the device allows no such buffer";
  {
    const WordBuffer large = device.empty<std::uint32_t>(count);
    const WordBuffer first = large.subbuffer(0, 500);
    const WordBuffer last = large.subbuffer(count - 500, 500);
    const WordBuffer wrapped = large.subbuffer(500, 500);  // where 32 bits would put `last`
    wrapped.write(count_from(9, 500));
    last.write(count_from(0, 500));
    add(device, last, 1, last);
    Stream(device).copy(last, first);
    Stream(device).clear(last.subbuffer(1, 499));
    EXPECT_EQ(first.read(), count_from(1, 500));
    EXPECT_EQ(last.subbuffer(0, 2).read(), (Words{1, 0}));
    EXPECT_EQ(wrapped.read(), count_from(9, 500));
  }
  device.trim();
}

TEST(Pool, ReusedMemoryIsUnwrittenOnCheck) {
  const Device check = roomy(Device::open("check"));
  const WordBuffer out = check.empty<std::uint32_t>(100);
  std::ignore = check.zeros<std::uint32_t>(100);
  const std::size_t allocations = check.memory_usage().driver_allocations;
  add(check, check.empty<std::uint32_t>(100), 1, out);
  EXPECT_EQ(check.memory_usage().driver_allocations, allocations);
  expect_error(ErrorKind::check_failed, {"written"}, [&] { check.sync(); });
}

TEST(Pool, CapComesFromTheEnvironment) {
  setenv("CUBIST_MEMORY_CAP", "3M", 1);
  EXPECT_EQ(Device::open("cpu"), Device::open("cpu", {.memory_cap_bytes = 3 * mebibyte}));
  for (const char* bad : {"M", "-2", "3 X", "1.5", "99999999999G"}) {
    setenv("CUBIST_MEMORY_CAP", bad, 1);
    expect_error(ErrorKind::invalid_argument, {"CUBIST_MEMORY_CAP", bad, "512M"},
                 [] { Device::open("cpu"); });
  }
  unsetenv("CUBIST_MEMORY_CAP");
}

}  // namespace
}  // namespace cubist::test
