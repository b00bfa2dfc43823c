// What the devices do with their driver, and when it fails.

#include <climits>
#include <csignal>
#include <cstdlib>

#include <cubist/runtime/graph.hpp>
#include <cubist/runtime/transfer.hpp>

#include "driver_faults/layer/layer.hpp"
#include "runtime/kernels.hpp"

namespace cubist::test {
namespace {

class UnderLayer : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    devices();
    if (!layer().is_loaded) GTEST_SKIP() << "the test's Vulkan layer is not loaded: use ctest";
  }
  void TearDown() override {
    layer().refusals = 0;
    layer().loses_submissions = layer().loses_waits = false;
  }

  /// Other options give another connection to the driver.
  static Device new_device() {
    static std::size_t cap = 1024 * mebibyte;
    return Device::open(GetParam(), {.memory_cap_bytes = ++cap});
  }
};

class Barriers : public UnderLayer {};
INSTANTIATE_TEST_SUITE_P(vulkan, Barriers, testing::Values("vulkan"));

// The validation layers do not follow a kernel's accesses, which go by address.
TEST_P(Barriers, StandExactlyBetweenCommandsThatConflict) {
  const Stream stream = new_device();
  const WordBuffer whole = stream.zeros<std::uint32_t>(400);
  const WordBuffer a = whole.subbuffer(0, 100);
  const WordBuffer b = whole.subbuffer(100, 100);
  const WordBuffer c = whole.subbuffer(200, 100);
  const WordBuffer d = stream.zeros<std::uint32_t>(100);
  const WordBuffer across_b_and_c = whole.subbuffer(199, 2);
  const Graph graph = Graph::capture(stream, [&] { stream.clear(c); });
  const auto after_b_from_a = [&](const std::function<void()>& command) {
    std::ignore = stream.read(d);  // it ends in a barrier
    const int before = layer().barriers;
    add(stream, a, 1, b);
    command();
    return layer().barriers - before;
  };
  EXPECT_EQ(after_b_from_a([&] { add(stream, c, 1, d); }), 0) << "other buffers";
  EXPECT_EQ(after_b_from_a([&] { add(stream, a, 1, c); }), 0) << "two reads, and a neighbour";
  EXPECT_EQ(after_b_from_a([&] { add(stream, b, 1, c); }), 1) << "a read after a write";
  EXPECT_EQ(after_b_from_a([&] { add(stream, c, 1, a); }), 1) << "a write after a read";
  EXPECT_EQ(after_b_from_a([&] { add(stream, c, 1, b); }), 1) << "two writes";
  EXPECT_EQ(after_b_from_a([&] { add(stream, b, 1, a); }), 1) << "two conflicts at once";
  EXPECT_EQ(after_b_from_a([&] { add(stream, across_b_and_c, 1, d); }), 1) << "one element";
  EXPECT_EQ(after_b_from_a([&] { add(Stream::create(stream.device()), b, 1, c); }), 1)
      << "another stream";
  EXPECT_EQ(after_b_from_a([&] { stream.copy(a, c); }), 0);
  EXPECT_EQ(after_b_from_a([&] { stream.copy(b, c); }), 1);
  EXPECT_EQ(after_b_from_a([&] { stream.clear(c); }), 0);
  EXPECT_EQ(after_b_from_a([&] { stream.clear(a); }), 1);
  EXPECT_EQ(after_b_from_a([&] { stream.write(a, Words(100)); }), 1);
  EXPECT_EQ(after_b_from_a([&] {
              add(stream, c, 1, d);
              add(stream, b, 1, a);
              add(stream, d, 1, c);
            }),
            1)
      << "a barrier settles all that came before";
  EXPECT_EQ(after_b_from_a([&] {
              add(stream, a, 1, stream.empty<std::uint32_t>(100));
              add(stream, a, 1, stream.empty<std::uint32_t>(100));
            }),
            1)
      << "memory that the pool gives again";
  EXPECT_EQ(after_b_from_a([&] {
              graph.replay(stream);
              add(stream, c, 1, d);
            }),
            2)
      << "before and after a graph";
  EXPECT_EQ(after_b_from_a([&] {
              std::ignore = Graph::capture(stream, [&] {
                add(stream, a, 1, b);
                add(stream, a, 1, c);
                add(stream, c, 1, d);
              });
            }),
            1)
      << "within a graph";
}

class Faults : public UnderLayer {
 protected:
  static void expect_loss_through(std::atomic<bool>& fault) {
    const Device device = new_device();
    const Stream stream = device;
    const WordBuffer words = stream.upload(count_from(0, 10));
    const Graph graph = Graph::capture(stream, [&] { add(stream, words, 1, words); });
    const Event event = stream.record();
    const auto expect_lost = [](const std::function<void()>& call) {
      expect_error(ErrorKind::device_lost, {"the device is lost"}, call);
    };
    fault = true;
    expect_lost([&] {
      add(stream, words, 1, words);
      stream.sync();
    });
    expect_lost([&] { std::ignore = words.read(); });
    expect_lost([&] { device.trim(); });
    expect_lost([&] { std::ignore = stream.record().seconds_since(event); });
    expect_lost([&] { const Reading reading(stream, words); });
    expect_lost([&] {
      graph.replay(stream);
      dawdle(stream);
      stream.sync();
    });
    fault = false;

    const WordBuffer fresh = new_device().upload(count_from(0, 10));
    add(AnyBuffer(fresh).device(), fresh, 1, fresh);
    EXPECT_EQ(fresh.read(), count_from(1, 10));
  }
};
INSTANTIATE_TEST_SUITE_P(devices, Faults, testing::Values("vulkan", "webgpu"));

TEST_P(Faults, LossInASubmissionIsAnError) { expect_loss_through(layer().loses_submissions); }
TEST_P(Faults, LossInAWaitIsAnError) { expect_loss_through(layer().loses_waits); }

TEST_P(Faults, OtherAbortsStillEndTheProcess) {
  new_device().sync();
  EXPECT_EXIT(std::abort(), testing::KilledBySignal(SIGABRT), "");
}

TEST_P(Faults, RefusedAllocationTrimsThenThrowsAndWorkGoesOn) {
  const Device device = new_device();
  const WordBuffer words = device.upload(count_from(0, 10));
  std::ignore = device.empty<char>(4 * mebibyte);
  layer().refusals = INT_MAX;
  expect_error(ErrorKind::out_of_memory, {"out of memory", "314572800 bytes"},
               [&] { std::ignore = device.empty<char>(300 * mebibyte); });
  EXPECT_LE(device.memory_usage().reserved_bytes, 2 * mebibyte);
  layer().refusals = 1;
  EXPECT_EQ(device.empty<char>(300 * mebibyte).size(), 300 * mebibyte);
  EXPECT_EQ(layer().refusals, 0);
  add(device, words, 1, words);
  EXPECT_EQ(words.read(), count_from(1, 10));
  device.trim();
}

}  // namespace
}  // namespace cubist::test
