#include "launch_cost.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <vector>

#include "cubist/cubist.hpp"

namespace cubist::command {
namespace {

using Clock = std::chrono::steady_clock;

/// Few enough to fit in a driver's queue, and enough for each device to submit a batch.
constexpr int chain_length = 256;
constexpr std::size_t least_samples = 9;
constexpr double least_seconds = 0.1;

void count_launch(Slice<U32> count) { count[0] += 1U; }

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

}  // namespace

LaunchCost measure_launch_cost(const Device& device) {
  const Buffer<std::uint32_t> count = device.zeros<std::uint32_t>(1);
  std::uint32_t launches = 0;
  const auto start_one = [&] {
    launch<count_launch>(device, Grid{.cubes = 1, .units = 1}, count);
    ++launches;
  };
  start_one();  // compiles the kernel
  device.sync();

  std::vector<double> host;
  std::vector<double> queued;
  std::vector<double> round_trip;
  const Clock::time_point first = Clock::now();
  while (host.size() < least_samples || seconds_since(first) < least_seconds) {
    Clock::time_point start = Clock::now();
    for (int k = 0; k < chain_length; ++k) start_one();
    host.push_back(seconds_since(start) / chain_length);
    device.sync();
    queued.push_back(seconds_since(start) / chain_length);

    start = Clock::now();
    start_one();
    device.sync();
    round_trip.push_back(seconds_since(start));
  }
  if (const std::uint32_t counted = count.read().front(); counted != launches) {
    throw Error(ErrorKind::internal, device.properties().name + " ran " + std::to_string(counted) +
                                         " of " + std::to_string(launches) + " launches");
  }
  return {median(host), median(queued), median(round_trip)};
}

}  // namespace cubist::command
