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

/// Samples the two sides alternately, so that both meet the same clocks and the same neighbours.
/// An extra round at the start warms them up.
Times take_turns(int rounds, const Sample& ours, const Sample& theirs);

}  // namespace cubist::bench
