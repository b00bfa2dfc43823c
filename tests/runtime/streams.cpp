#include <optional>

#include "runtime/kernels.hpp"

namespace cubist::test {
namespace {

constexpr std::size_t count = 1000;

DEVICE_TEST(Streams, BufferWrittenOnOneIsReadAndFreedOnAnother) {
  const Stream writer = Stream::create(device);
  const Stream reader = Stream::create(device);
  const WordBuffer result = reader.zeros<std::uint32_t>(count);
  for (std::uint32_t round = 0; round < 3; ++round) {
    {
      const WordBuffer passed = writer.upload(count_from(round, count));
      dawdle(writer);
      add(writer, passed, 10, passed);
      dawdle(reader);
      dawdle(reader);
      add(reader, passed, 100, result);
    }
    // The pool gives the same memory again, while the reader has yet to start.
    const WordBuffer next = writer.zeros<std::uint32_t>(count);
    EXPECT_EQ(reader.read(result), count_from(round + 110, count));
    EXPECT_EQ(writer.read(next), Words(count));
  }
}

DEVICE_TEST(Streams, WriteWaitsForEveryReaderAndWriter) {
  const std::array streams{Stream::create(device), Stream::create(device), Stream::create(device)};
  const WordBuffer shared = device.upload(count_from(0, count));
  const std::array seen{device.empty<std::uint32_t>(count), device.empty<std::uint32_t>(count)};
  for (std::size_t k = 0; k < seen.size(); ++k) {
    for (std::size_t delay = k; delay < 2; ++delay) dawdle(streams[k]);
    add(streams[k], shared, 0, seen[k]);
  }
  streams[2].clear(shared);
  dawdle(streams[0]);
  add(streams[0], seen[0], 1, shared);
  streams[1].write(shared, count_from(7, count));
  EXPECT_EQ(seen[0].read(), count_from(0, count));
  EXPECT_EQ(seen[1].read(), count_from(0, count));
  EXPECT_EQ(shared.read(), count_from(7, count));
}

DEVICE_TEST(Streams, SharedReadsAndScratchDoNotOrderThem) {
  if (!is(device, "cuda")) GTEST_SKIP() << "its streams do not overtake one another";
  const Stream slow = Stream::create(device);
  const Stream quick = Stream::create(device);
  const WordBuffer weights = device.upload(count_from(0, count));
  const auto use = [&](const Stream& stream) {
    const WordBuffer scratch = stream.empty<std::uint32_t>(count);
    add(stream, weights, 1, scratch);
    return scratch;
  };
  for (const Stream& stream : {slow, quick}) std::ignore = stream.read(use(stream));
  for (int delay = 0; delay < 100; ++delay) dawdle(slow);
  use(slow);
  const Event slow_is_over = slow.record();
  EXPECT_EQ(quick.read(use(quick)), count_from(1, count));
  EXPECT_FALSE(slow_is_over.is_done());
  device.sync();
  EXPECT_TRUE(slow_is_over.is_done());
}

DEVICE_TEST(Streams, AreDistinctUntilDropped) {
  EXPECT_EQ(Stream(device), Stream(device));
  std::optional<Stream> first = Stream::create(device);
  Stream copy = device;
  copy = *first;
  first.reset();
  EXPECT_NE(copy, Stream(device));
  EXPECT_NE(copy, Stream::create(device));
  EXPECT_EQ(copy.device(), device);
}

DEVICE_TEST(Events, OrderAndTimeWork) {
  const Stream first = Stream::create(device);
  const Stream second = Stream::create(device);
  const Event start = first.record();
  dawdle(first);
  const Event middle = first.record();
  second.wait(middle);
  const Event end = second.record();
  end.sync();
  EXPECT_TRUE(middle.is_done());
  EXPECT_GT(middle.seconds_since(start), 0);
  EXPECT_GE(end.seconds_since(start), middle.seconds_since(start));
  EXPECT_LT(start.seconds_since(middle), 0);
  EXPECT_GT(second.time([&] { dawdle(second); }), 0);

  dawdle(first);
  const Event polled = first.record();
  while (!polled.is_done()) {
  }
  const Stream elsewhere = with_cap(device, mebibyte);
  dawdle(first);
  const Event foreign = first.record();
  elsewhere.wait(foreign);
  EXPECT_TRUE(foreign.is_done());
  expect_error(ErrorKind::invalid_argument, {"the start belongs to", "other options"},
               [&] { std::ignore = elsewhere.record().seconds_since(start); });
}

void require_zero(Slice<const U32> words) { device_assert(words[0] == 0, "it is {}", words[0]); }

DEVICE_TEST(Events, ThrowAnAssertionOfEarlierWorkOnce) {
  const Stream stream = Stream::create(device);
  const WordBuffer one = stream.upload(count_from(1, 1));
  const Event before = stream.record();
  launch<require_zero>(stream, {}, one);
  const Event after = stream.record();
  std::ignore = after.seconds_since(before);
  if (!is(device, "check")) before.sync();  // `check` has one list of faults
  expect_error(ErrorKind::check_failed, {"it is 1"}, [&] { after.sync(); });
  after.sync();
  stream.sync();
}

DEVICE_TEST(Events, ManyKeepTheirOwnTimes) {
  const Stream stream = device;
  std::vector<Event> events;
  while (events.size() < 300) events.push_back(stream.record());
  dawdle(stream);
  EXPECT_GT(stream.record().seconds_since(events.back()), 0);
  for (std::size_t k = 1; k < events.size(); ++k)
    ASSERT_GE(events[k].seconds_since(events[k - 1]), 0);
}

DEVICE_TEST(Streams, RefuseBuffersOfOtherDevices) {
  const Stream stream = device;
  const WordBuffer foreign = with_cap(Device::open("cpu"), mebibyte).upload(count_from(0, 4));
  const Phrases phrases{"belongs to cpu", "the stream is on " + device.properties().name};
  expect_error(ErrorKind::invalid_argument, phrases, [&] { std::ignore = stream.read(foreign); });
  expect_error(ErrorKind::invalid_argument, phrases, [&] { stream.write(foreign, Words(4)); });
  expect_error(ErrorKind::invalid_argument, phrases, [&] { stream.clear(foreign); });
  expect_error(ErrorKind::invalid_argument, phrases, [&] { stream.copy(foreign, foreign); });
  EXPECT_EQ(foreign.read(), count_from(0, 4));
}

}  // namespace
}  // namespace cubist::test
