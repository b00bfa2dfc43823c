#include <optional>
#include <stdexcept>
#include <thread>

#include <cubist/compile.hpp>
#include <cubist/kernels/random.hpp>
#include <cubist/runtime/cache.hpp>
#include <cubist/runtime/graph.hpp>
#include <cubist/runtime/interop.hpp>
#include <cubist/runtime/transfer.hpp>

#include "runtime/kernels.hpp"

namespace cubist::test {
namespace {

constexpr std::size_t count = 500;

DEVICE_TEST(Graphs, RunOnlyWhenReplayedAndOnAnyStream) {
  const Stream stream = Stream::create(device);
  const WordBuffer words = device.upload(count_from(0, count));
  const Graph graph = Graph::capture(stream, [&] {
    EXPECT_TRUE(stream.is_capturing());
    dawdle(stream);
    for (int step = 0; step < 10; ++step) add(stream, words, 1, words);
  });
  EXPECT_FALSE(stream.is_capturing());
  EXPECT_EQ(words.read(), count_from(0, count));
  graph.replay(stream);
  graph.replay(device);
  add(stream, words, 5, words);
  graph.replay(stream);
  EXPECT_EQ(words.read(), count_from(35, count));
  Graph::capture(stream, [] {}).replay(stream);
}

DEVICE_TEST(Graphs, HoldCopiesClearsWritesAndOtherGraphs) {
  const Stream stream = device;
  const WordBuffer words = stream.upload(count_from(0, 8));
  const Graph inner = Graph::capture(stream, [&] { add(stream, words, 1, words); });
  const Graph outer = Graph::capture(stream, [&] {
    stream.copy(words.subbuffer(0, 3), words.subbuffer(1, 3));
    stream.clear(words.subbuffer(4, 1));
    words.subbuffer(5, 2).write({50, 60});
    inner.replay(stream);
  });
  EXPECT_EQ(words.read(), count_from(0, 8));
  outer.replay(stream);
  outer.replay(stream);
  EXPECT_EQ(words.read(), (Words{2, 2, 2, 3, 1, 51, 61, 9}));
}

DEVICE_TEST(Graphs, KeepTheirBuffersAndReuseTheirScratch) {
  const Device own = with_cap(device, 64 * mebibyte);
  const WordBuffer total = own.upload(count_from(0, count));
  std::optional<Graph> graph = Graph::capture(own, [&] {
    for (int call = 0; call < 10; ++call) {
      const WordBuffer scratch = own.zeros<std::uint32_t>(count);
      const WordBuffer other = own.empty<std::uint32_t>(count);
      add(own, total, 1, scratch);
      add(own, total, 100, other);
      add(own, scratch, 1, total);
    }
  });
  EXPECT_EQ(own.memory_usage().live_buffers, 3);
  own.trim();
  const WordBuffer bystander = own.upload(count_from(7, count));
  dawdle(own);
  graph->replay(own);
  graph.reset();  // while it is queued
  EXPECT_EQ(own.memory_usage().live_buffers, 2);
  EXPECT_EQ(own.zeros<std::uint32_t>(count).read(), Words(count));
  EXPECT_EQ(total.read(), count_from(20, count));
  EXPECT_EQ(bystander.read(), count_from(7, count));
}

// The write would run now, and each replay would overwrite it as the memory's earlier user.
DEVICE_TEST(Graphs, ScratchIsKeptFromOtherStreamsUntilTheCaptureEnds) {
  const Stream stream = Stream::create(device);
  const WordBuffer words = stream.upload(count_from(0, 2));
  WordBuffer late;
  const Graph graph = Graph::capture(stream, [&] {
    add(stream, words, 1, stream.empty<std::uint32_t>(2));
    late = stream.empty<std::uint32_t>(2);
    expect_error(ErrorKind::capturing, {"only on that stream"}, [&] { late.write({50, 60}); });
    stream.write(late, {50, 60});
    add(stream, late, 1, words);
  });
  graph.replay(stream);
  EXPECT_EQ(words.read(), (Words{51, 61}));
  EXPECT_EQ(late.read(), (Words{50, 60}));
}

DEVICE_TEST(Graphs, TheirBuffersAreNotWrittenThroughTheDefaultStream) {
  const Stream stream = Stream::create(device);
  const WordBuffer other = device.zeros<std::uint32_t>(2);
  const std::vector<std::function<void(const WordBuffer&)>> writes{
      [](const WordBuffer& words) { words.write({1, 2}); },
      [&](const WordBuffer& words) { Stream(device).clear(words); },
      [&](const WordBuffer& words) { Stream(device).copy(other, words); },
      [&](const WordBuffer& words) { add(device, other, 1, words); }};
  const auto refused = [&](const std::function<void()>& work) {
    expect_error(ErrorKind::capturing, {"default stream", "give it to the captured stream"},
                 [&] { std::ignore = Graph::capture(stream, work); });
  };
  const WordBuffer words = device.zeros<std::uint32_t>(2);
  const WordBuffer out = device.zeros<std::uint32_t>(2);
  for (const auto& write : writes) {
    refused([&] { write(words), add(stream, words, 1, out); });
    refused([&] { add(stream, words, 1, out), write(words); });
  }
  refused([&] { add(stream, words, 1, out), add(device, out, 1, other); });
  refused([&] { add(stream, words, 1, device.zeros<std::uint32_t>(2)); });
  refused([&] {
    const WordBuffer between = device.empty<std::uint32_t>(2);
    add(device, words, 1, between);
    add(stream, between, 1, out);
  });
  refused([&] {
    const WordBuffer noise = device.empty<std::uint32_t>(2);
    std::ignore = kernels::random_bits(device, kernels::RandomSource{.seed = 1}, {noise, {2}});
    add(stream, noise, 1, out);
  });
  refused([&] { add(device, words, 1, out); });
  std::ignore = Graph::capture(stream, [&] { std::ignore = device.upload(count_from(0, 2)); });
}

DEVICE_TEST(Graphs, TheDefaultStreamStillServesWhatNoReplayCouldChange) {
  const Stream stream = Stream::create(device);
  const WordBuffer words = device.upload(count_from(0, 2));
  const WordBuffer other = device.zeros<std::uint32_t>(2);
  WordBuffer out;
  const Graph graph = Graph::capture(stream, [&] {
    out = device.empty<std::uint32_t>(4);
    add(stream, device.upload(count_from(10, 2)), 1, out.subbuffer(0, 2));
    add(stream, words, 1, out.subbuffer(2, 2));
    add(device, words, 5, other);
  });
  EXPECT_EQ(other.read(), count_from(5, 2));
  graph.replay(stream);
  EXPECT_EQ(out.read(), (Words{11, 12, 1, 2}));
}

DEVICE_TEST(Graphs, DoNotTakeTheWorkOfADefaultStreamThatOutlivedItsThread) {
  const Device own = with_cap(device, 5 * mebibyte);
  std::optional<Stream> orphan;
  std::thread([&] { orphan.emplace(own); }).join();
  const WordBuffer words = own.zeros<std::uint32_t>(1);
  const Stream stream = Stream::create(own);
  std::ignore = Graph::capture(stream, [&] { add(*orphan, words, 1, words); });
  EXPECT_EQ(words.read(), Words{1});

  void* const queue = is(device, "cuda") ? native_handle(*orphan) : nullptr;
  orphan.reset();
  if (queue != nullptr) {
    EXPECT_EQ(native_handle(Stream::create(own)), queue);
  }
}

DEVICE_TEST(Graphs, OneFromAWarmUpDoesNotPassForTheRealWork) {
  const WordBuffer words = device.upload(count_from(0, 2));
  std::optional<Graph> graph;
  warm_up([&] {
    graph = Graph::capture(device, [&] {
      launch<add_kernel>(device, IndirectGrid{.cubes = placeholder<std::uint32_t>(1), .units = 2},
                         words, 1U, words);
    });
    graph->replay(device);
  });
  expect_error(ErrorKind::invalid_argument, {"during a warm-up"}, [&] { graph->replay(device); });
  EXPECT_EQ(words.read(), count_from(0, 2));
}

void sum_many(std::array<U32, 100> numbers, Slice<U32> total) {
  for (const U32& number : numbers) total[0] += number;
}

DEVICE_TEST(Graphs, KeepLongListsOfArguments) {
  const WordBuffer total = device.zeros<std::uint32_t>(1);
  const auto queue = [&](std::uint32_t each) {
    std::array<U32, 100> numbers;
    numbers.fill(each);
    launch<sum_many>(device, {}, numbers, total);
  };
  const Graph graph = Graph::capture(device, [&] {
    for (std::uint32_t each = 1; each <= 200; ++each) queue(each);
  });
  queue(1);
  graph.replay(device);
  EXPECT_EQ(total.read()[0], 100 * (1 + (200 * 201 / 2)));
}

void say(Slice<const U32> words) { print("word {}\n", words[0]); }

DEVICE_TEST(Graphs, PrintAtEachReplay) {
  const WordBuffer words = device.upload(count_from(4, 1));
  testing::internal::CaptureStdout();
  const Graph graph = Graph::capture(device, [&] {
    launch<say>(device, {}, words);
    add(device, words, 1, words);
  });
  for (int round = 0; round < 2; ++round) {
    device.sync();
    graph.replay(device);
  }
  device.sync();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "word 4\nword 5\n");
}

DEVICE_TEST(Graphs, CallsThatWouldWaitAreErrorsAndTheCaptureGoesOn) {
  const Stream stream = Stream::create(device);
  const WordBuffer words = stream.upload(count_from(0, 4));
  const WordBuffer foreign = with_cap(Device::open("cpu"), mebibyte).zeros<std::uint32_t>(4);
  const Event earlier = stream.record();
  const auto refused = [](const std::string& what, const std::function<void()>& call) {
    expect_error(ErrorKind::capturing, {"cannot " + what, "being captured"}, call);
  };
  const Graph graph = Graph::capture(stream, [&] {
    add(stream, words, 1, words);
    refused("read a buffer", [&] { std::ignore = words.read(); });
    refused("read a buffer", [&] { std::ignore = stream.read(words); });
    refused("read a buffer", [&] { const Reading reading(stream, words); });
    refused("wait for the stream", [&] { stream.sync(); });
    refused("wait for the device", [&] { device.sync(); });
    refused("wait for the device", [&] { device.trim(); });
    refused("record an event", [&] { std::ignore = stream.record(); });
    refused("wait for an event", [&] { stream.wait(earlier); });
    refused("copy between devices", [&] { stream.copy(words, foreign); });
    refused("start another capture", [&] { std::ignore = Graph::capture(stream, [] {}); });
    add(stream, words, 1, words);
  });
  graph.replay(stream);
  EXPECT_EQ(words.read(), count_from(2, 4));
  expect_error(ErrorKind::invalid_argument, {"the graph belongs to", "the stream is on cpu"},
               [&] { graph.replay(AnyBuffer(foreign).device()); });
}

DEVICE_TEST(Graphs, ExceptionEndsTheCaptureAndLeavesNothing) {
  const WordBuffer words = device.upload(count_from(0, 4));
  const std::size_t live = device.memory_usage().live_buffers;
  const auto failing = [&] {
    add(device, device.zeros<std::uint32_t>(4), 1, words);
    throw std::logic_error("the user's");
  };
  EXPECT_THROW(std::ignore = Graph::capture(device, failing), std::logic_error);
  EXPECT_EQ(words.read(), count_from(0, 4));
  EXPECT_EQ(device.memory_usage().live_buffers, live);
}

}  // namespace
}  // namespace cubist::test
