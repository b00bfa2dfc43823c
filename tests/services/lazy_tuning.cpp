// A `LazyTuner` runs a guess at once, and tunes only work that repays it.

#include <atomic>
#include <chrono>
#include <thread>

#include <cubist/runtime/lazy_tuner.hpp>

#include "services/workspace.hpp"
#include "support/every_device.hpp"

namespace cubist::test {
namespace {

using namespace std::chrono_literals;
using Source = TuningReport::Source;

/// Adds 1, after a detour of some trips.
void count(Slice<U32> total, Comptime<int> trips) {
  U32 noise = total[0];
  for ([[maybe_unused]] const Index trip : range(*trips)) noise = (noise * noise) + 1;
  total[0] += 1;
  total[1] = noise;
}

class LazyTuners : public testing::Test {
 protected:
  static constexpr int slow = 3'000'000;

  const TuningReport& run(const Stream& stream, int key = 0) {
    const auto describe = [&] {
      return LazyTuning<int>{.tuning = {.candidates = {{"slow", slow + key}, {"fast", 1}},
                                        .outputs = {total_.subbuffer(0, 1)}},
                             .seconds = 1e-3,
                             .stand_in = stand_in_};
    };
    return tuner_.run(stream, {key}, describe,
                      [&](const Stream& on, int trips) { launch<count>(on, {}, total_, trips); });
  }

  /// The calls until the report has that winner.
  unsigned run_until(const std::string& winner, int key = 0) {
    const auto deadline = std::chrono::steady_clock::now() + 60s;
    unsigned calls = 1;
    for (; run(device_, key).winner != winner && std::chrono::steady_clock::now() < deadline;
         ++calls)
      std::this_thread::sleep_for(1ms);
    return calls;
  }

  Workspace workspace_;
  Device device_ = Device::open("cpu", {.cache_folder = workspace_.path("cache"), .tune = true});
  Buffer<unsigned> total_ = device_.zeros<unsigned>(2);
  std::optional<Candidate<int>> stand_in_;
  LazyTuner<int> tuner_{"lazy"};
};

TEST_F(LazyTuners, AFewCallsCompileOnlyTheGuess) {
  for (int call = 0; call < 20; ++call) EXPECT_EQ(run(device_).winner, "slow");
  EXPECT_EQ(device_.statistics().kernels_compiled, 1);
  EXPECT_EQ(total_.read()[0], 20);
}

TEST_F(LazyTuners, ManyCallsFindTheWinnerAndEachRunsOnce) {
  const unsigned calls = run_until("fast");
  EXPECT_EQ(total_.read()[0], calls);
  EXPECT_EQ(run(device_).source, Source::measured);
}

TEST_F(LazyTuners, AWarmUpFinishesTuningAndRunsNothing) {
  warm_up([&] { run(device_); });
  EXPECT_EQ(total_.read()[0], 0);
  EXPECT_EQ(run(device_).winner, "fast");
}

TEST_F(LazyTuners, AGraphGetsTheWinner) {
  const Stream stream = Stream::create(device_);
  std::string captured;
  const Graph graph = Graph::capture(stream, [&] { captured = run(stream).winner; });
  EXPECT_EQ(captured, "fast");
  graph.replay(stream);
  EXPECT_EQ(total_.read()[0], 1);
}

TEST_F(LazyTuners, NestOnOneThreadWhileAnotherWarmsUp) {
  LazyTuner<int> outer("outer");
  std::atomic<bool> is_recording = false;
  const auto call = [&](int key) {
    const auto describe = [&] {
      return LazyTuning<int>{.tuning = {.candidates = {{"first", 1}, {"second", 2}},
                                        .outputs = {total_.subbuffer(0, 1)}},
                             .seconds = 1};
    };
    outer.run(device_, {key}, describe, [&](const Stream& on, int choice) {
      if (choice == 2 && !is_recording.exchange(true)) std::this_thread::sleep_for(200ms);
      run(on, key);
    });
  };
  std::thread caller([&] {
    while (!is_recording) call(0);
  });
  while (!is_recording) std::this_thread::sleep_for(1ms);
  warm_up([&] { call(1); });
  caller.join();
  EXPECT_EQ(run(device_, 1).winner, "fast");
}

TEST_F(LazyTuners, AStandInRunsWhileTheGuessCompiles) {
  stand_in_ = {"any size", 2};
  launch<count>(device_, {}, total_, 2);
  EXPECT_EQ(run(device_).winner, "any size");
  const unsigned calls = run_until("slow");
  EXPECT_EQ(total_.read()[0], calls + 2);
}

}  // namespace
}  // namespace cubist::test
