#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "benchmark.hpp"

namespace cubist::bench {

template <class Work>
double seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The seconds that one of `count` calls takes, with one wait after the last.
template <class Start, class Wait>
double seconds_each(int count, const Start& start, const Wait& wait) {
  const double total = seconds([&] {
    for (int call = 0; call < count; ++call) start();
    wait();
  });
  return total / count;
}

double median(std::vector<double> samples);

/// Takes one sample, and gives its seconds.
using Sample = std::function<double()>;

/// Samples the sides in turn, so that all meet the same clocks and the same neighbours, and gives
/// their medians. An extra round at the start warms them up.
std::vector<double> take_turns(int rounds, const std::vector<Sample>& sides);
Times take_turns(int rounds, const Sample& ours, const Sample& theirs);

/// Gives the seconds that one of the given number of calls takes.
using Batch = std::function<double(int count)>;

/// `queue` is whatever has the `sync()` that waits for the work. It must outlive the batch.
template <class Queue, class Work>
Batch batch_on(const Queue& queue, Work work) {
  return [&queue, work](int count) { return seconds_each(count, work, [&] { queue.sync(); }); };
}

struct Fastest {
  std::string peer;
  Times times;
  std::string others;  ///< The ratios to the slower peers, for a row's note.
};

/// The seconds of one call, among threads that are awake while the other sides' sleep.
double take_turn_on_cpu(const Batch& batch);

/// In turns of about 10 ms. A sweep over algorithms takes fewer.
Times time_batches(const Batch& ours, const Batch& theirs, bool is_sweep);

/// Times work that keeps the GPU busy for much longer than it takes to launch.
Times time_on_gpu(const auto& our_queue, const auto& ours, const auto& their_queue,
                  const auto& theirs) {
  constexpr int batch = 20;
  return take_turns(
      15, [&] { return seconds_each(batch, ours, [&] { our_queue.sync(); }); },
      [&] { return seconds_each(batch, theirs, [&] { their_queue.sync(); }); });
}

}  // namespace cubist::bench
