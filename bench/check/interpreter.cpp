// The speed of the check device. Operations are counted as the kernel's source has them, without
// the bounds checks and the other steps that the compiler adds.

#include <string>
#include <utility>
#include <vector>

#include "benchmark.hpp"
#include "kernels.hpp"

namespace cubist::bench {
namespace {

constexpr unsigned size = 1U << 20U;
constexpr unsigned cube = 256;
constexpr unsigned window = 8;

/// Nearly a third of it is accesses to shared memory, each of which is tested for a race.
void window_sums(Slice<const F32> in, Slice<F32> out) {
  auto tile = shared<F32>(cube);
  Index i = absolute_pos();
  Index unit = unit_pos();
  tile[unit] = in[i];
  sync_cube();
  F32 sum = 0;
  for (int k : unroll(window)) sum += tile[unit ^ k];
  out[i] = sum;
}

template <class Launch>
Row speed_row(std::string name, int operations, const Device& device, const Launch& launch) {
  constexpr double least_millions = 20;
  std::vector<double> samples(5);
  for (double& sample : samples) sample = seconds_each(1, launch, [&] { device.sync(); });
  const double millions = static_cast<double>(operations) * size / median(samples) / 1e6;
  return {.name = std::move(name),
          .peer = "budget",
          .unit = "M op/s",
          .ours = millions,
          .theirs = least_millions,
          .ratio = millions / least_millions,
          .target = 1,
          .note = std::to_string(operations) + " operations a unit"};
}

std::vector<Row> interpreter(const Device& device) {
  const std::vector<float> input = random_floats(size, 1);
  const Buffer<float> x = device.upload(input);
  const Buffer<float> y = device.upload(input);

  const auto run_saxpy = [&] { launch<saxpy>(device, cover(size), 0.5F, x, y); };
  run_saxpy();
  require_close("saxpy", y.read(), 1e-6, [&](std::size_t i) { return 1.5 * input[i]; });

  const auto run_sums = [&] { launch<window_sums>(device, {size / cube, cube}, x, y); };
  run_sums();
  require_close("window_sums", y.read(), 1e-5, [&](std::size_t i) {
    double sum = 0;
    for (std::size_t k = 0; k < window; ++k) sum += input[i ^ k];
    return sum;
  });

  return {speed_row("interpret-saxpy", 9, device, run_saxpy),
          speed_row("interpret-window-sums", 6 + (3 * window), device, run_sums)};
}

const Registration rows({.name = "interpret", .backend = "check", .run = interpreter});

}  // namespace
}  // namespace cubist::bench
