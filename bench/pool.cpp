// The pool's costs, on every device.

#include <algorithm>
#include <cmath>
#include <random>
#include <string>

#include <cubist/runtime/stream.hpp>

#include "allocations.hpp"
#include "timing.hpp"

namespace cubist::bench {
namespace {

using Bytes = Buffer<std::uint8_t>;

/// Replaces buffers at random. Their sizes are spread evenly over the powers of two up to 32 MiB,
/// and a few live far shorter than the rest.
void mixed_trace(const Stream& stream, std::vector<Bytes>& live, unsigned seed, int steps) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> exponent(4, 25);
  for (int step = 0; step < steps; ++step) {
    Bytes& slot = live[random() % (step % 2 == 0 ? live.size() : 20)];
    slot = {};
    slot = stream.empty<std::uint8_t>(static_cast<std::size_t>(std::exp2(exponent(random))));
  }
}

Row time_allocation(const Stream& stream) {
  std::vector<Bytes> others(300);
  mixed_trace(stream, others, 1, 600);
  const auto round = [&] {
    for (const std::size_t bytes : {100, 4096, 70'000, 3 << 20}) {
      const Bytes scratch = stream.empty<std::uint8_t>(bytes);
    }
  };
  constexpr int rounds = 2000;
  std::vector<double> samples(31);
  for (int warming = 0; warming < 10; ++warming) round();
  const std::size_t driver_before = stream.device().memory_usage().driver_allocations;
  const std::size_t heap_before = heap_allocations();
  for (double& sample : samples) sample = seconds_each(rounds, round, [] {}) / 4;
  const std::size_t heap = heap_allocations() - heap_before;
  const std::size_t driver = stream.device().memory_usage().driver_allocations - driver_before;
  Row row = budget_row("pool-allocate", "ns", median(samples) * 1e9, 200,
                       "with its free; allocations by the driver: " + std::to_string(driver) +
                           ", on the heap: " + std::to_string(heap));
  row.meets_conditions = driver == 0;
  return row;
}

Row measure_reserve(const Stream& stream) {
  constexpr int steps = 5000;
  const Device device = stream.device();
  const MemoryUsage before = device.memory_usage();
  std::vector<Bytes> live(300);
  mixed_trace(stream, live, std::random_device()(), steps);
  const MemoryUsage usage = device.memory_usage();
  return budget_row(
      "pool-reserve", "x live",
      static_cast<double>(usage.peak_reserved_bytes) / static_cast<double>(usage.peak_live_bytes),
      1.25,
      std::to_string(usage.driver_allocations - before.driver_allocations) + " of " +
          std::to_string(steps) + " went to the driver");
}

std::vector<Row> measure_pool(const Device& device) {
  std::vector<Row> rows;
  for (const auto measure : {time_allocation, measure_reserve}) {
    device.trim();
    rows.push_back(measure(device));
  }
  device.trim();
  return rows;
}

const Registration cuda({.name = "pool", .backend = "cuda", .run = measure_pool});
const Registration vulkan({.name = "pool", .backend = "vulkan", .run = measure_pool});
const Registration webgpu({.name = "pool", .backend = "webgpu", .run = measure_pool});
const Registration cpu({.name = "pool", .backend = "cpu", .run = measure_pool});

}  // namespace
}  // namespace cubist::bench
