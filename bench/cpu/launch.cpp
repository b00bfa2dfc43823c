// What a launch costs when it has next to nothing to do, and what the threads cost afterwards.

#include <ctime>
#include <thread>

#include "benchmark.hpp"
#include "kernels.hpp"

namespace cubist::bench {
namespace {

Row tiny_launch(const Device& device, std::size_t count) {
  const std::vector<float> input = random_floats(count, 1);
  const Buffer<float> x = device.upload(input);
  const Buffer<float> y = device.zeros<float>(count);
  const auto launch_and_sync = [&] {
    launch<saxpy>(device, cover(count), 2.0F, x, y);
    device.sync();
  };
  launch_and_sync();
  require_close("Cubist", y.read(), 0, [&](std::size_t i) { return 2 * input[i]; });
  std::vector<double> samples(21);
  for (double& sample : samples) sample = seconds_each(200, launch_and_sync, [] {});
  return budget_row("launch-" + std::to_string(count), "us", median(samples) * 1e6, 5,
                    "saxpy of that many, with its sync");
}

Row idle_threads(const Device& device) {
  constexpr std::size_t count = 1 << 22;
  launch<saxpy>(device, cover(count), 2.0F, device.zeros<float>(count), device.zeros<float>(count));
  device.sync();
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const std::clock_t before = std::clock();
  const double waited =
      seconds([] { std::this_thread::sleep_for(std::chrono::milliseconds(500)); });
  const auto ticks = static_cast<double>(std::max<std::clock_t>(std::clock() - before, 1));
  return budget_row("launch-then-idle", "%", 100 * ticks / CLOCKS_PER_SEC / waited, 0.1,
                    "of one core, from 50 ms after a launch on all");
}

std::vector<Row> launches(const Device& device) {
  return {tiny_launch(device, 256), tiny_launch(device, 4096), idle_threads(device)};
}

const Registration rows({.name = "launch", .backend = "cpu", .run = launches});

}  // namespace
}  // namespace cubist::bench
