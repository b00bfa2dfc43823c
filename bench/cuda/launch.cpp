// What the host pays for a launch that is already compiled.

#include <cstdint>

#include "allocations.hpp"
#include "cuda/peer_saxpy.hpp"
#include "kernels.hpp"

namespace cubist::bench {
namespace {

constexpr unsigned count = 256;
/// Few enough to fit in the driver's queue, so that the host never waits for the GPU.
constexpr int batch = 200;

/// The time of one launch in seconds, without the sync. The driver allocates now and then, so what
/// counts is the fewest allocations in any batch.
template <class Start, class Wait>
double sample(const Start& start, const Wait& wait, std::size_t& fewest_allocations) {
  const std::size_t before = heap_allocations();
  const double each = seconds_each(batch, start, [] {});
  fewest_allocations = std::min(fewest_allocations, heap_allocations() - before);
  wait();
  return each;
}

std::vector<Row> time_launch(const Device& device) {
  const std::vector<float> input = random_floats(count, 1);
  constexpr float a = 0.5F;
  const Buffer<float> x = device.upload(input);
  const Buffer<float> y = device.zeros<float>(count);
  const auto ours = [&] { launch<saxpy>(device, cover(count), a, x, y); };

  const PeerStream stream(device);
  const PeerSaxpy theirs(stream, a, input);

  const auto expected = [&](std::size_t i) { return a * input[i]; };
  ours();
  require_close("Cubist", y.read(), 0, expected);
  theirs();
  require_close("cuLaunchKernel", theirs.result(), 0, expected);

  std::size_t our_allocations = SIZE_MAX;
  std::size_t their_allocations = SIZE_MAX;
  const Times times = take_turns(
      301, [&] { return sample(ours, [&] { device.sync(); }, our_allocations); },
      [&] { return sample(theirs, [&] { stream.sync(); }, their_allocations); });
  Row row = latency_row("launch", "cuLaunchKernel", microseconds, times, 1 / 1.15);
  row.note = "heap allocations in " + std::to_string(batch) +
             " launches: " + std::to_string(our_allocations) + ", and the driver alone " +
             std::to_string(their_allocations);
  row.meets_conditions = our_allocations <= their_allocations;
  return {row};
}

const Registration row({.name = "launch", .backend = "cuda", .run = time_launch});

}  // namespace
}  // namespace cubist::bench
