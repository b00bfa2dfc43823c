#include "cpu/workloads.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "cpu/gpu_style_kernels.hpp"
#include "data.hpp"

namespace cubist::bench {
namespace {

using Result = std::span<const float>;

template <class To, class From>
std::vector<To> same_bits(const std::vector<From>& from) {
  std::vector<To> to(from.size());
  std::ranges::transform(from, to.begin(), [](From value) { return std::bit_cast<To>(value); });
  return to;
}

template <auto Kernel, class T = float>
Workload::Prepared prepare(const Device& device, const Workload& work) {
  const Buffer<T> in = device.upload(same_bits<T>(work.input));
  const Buffer<T> out = device.zeros<T>(work.output_size);
  return {[=, grid = work.grid, n = work.n] {
            launch<Kernel>(device, grid, in, out, n);
            device.sync();
          },
          [=] { return same_bits<float>(out.read()); }};
}

Grid square(std::uint32_t side) { return {.cubes = {side / 16, side / 16}, .units = {16, 16}}; }

/// For results that take the host long: checks every 61st, which visits every lane and row.
void require_samples_close(std::string_view whose, Result result, double tolerance,
                           const std::function<double(std::size_t)>& expected) {
  require_close(whose, result, tolerance,
                [&](std::size_t i) { return i % 61 == 0 ? expected(i) : result[i]; });
}

void check_nbody(std::string_view whose, const Workload& work, Result result) {
  const std::size_t n = work.n;
  require_samples_close(whose, result, 0.05, [&](std::size_t k) {
    const auto apart = [&](std::size_t axis, std::size_t j) {
      return double{work.input[(axis * n) + j]} - work.input[(axis * n) + (k % n)];
    };
    double total = 0;
    for (std::size_t j = 0; j < n; ++j) {
      double square = 0.01;
      for (const std::size_t axis : {0, 1, 2}) square += apart(axis, j) * apart(axis, j);
      total += apart(k / n, j) * work.input[(3 * n) + j] / (square * std::sqrt(square));
    }
    return total;
  });
}

/// Near the set's edge the last bit of a step changes the count, so a few points may differ.
void check_mandelbrot(std::string_view whose, const Workload& work, Result result) {
  std::size_t samples = 0;
  std::size_t misses = 0;
  for (std::size_t i = 0; i < result.size(); i += 61, ++samples) {
    const std::size_t row = i / work.n;
    const double cx = work.input[0] + (work.input[2] * static_cast<double>(i % work.n));
    const double cy = work.input[1] + (work.input[2] * static_cast<double>(row));
    int steps = 0;
    for (double x = 0, y = 0; (x * x) + (y * y) < 4 && steps < 256; ++steps)
      y = (2 * std::exchange(x, (x * x) - (y * y) + cx) * y) + cy;
    misses += result[i] != static_cast<float>(steps) ? 1 : 0;
  }
  if (misses * 200 > samples) {
    throw std::runtime_error(std::string(whose) + " got " + std::to_string(misses) + " of " +
                             std::to_string(samples) + " points wrong");
  }
}

Workload mandelbrot_workload() {
  constexpr std::uint32_t side = 1024;
  const std::vector<float> shift = random_floats(2, 0.01F);
  return {"mandelbrot",
          square(side),
          side,
          {-2 + shift[0], -1.25F + shift[1], 2.5F / side},
          std::size_t{side} * side,
          prepare<mandelbrot>,
          check_mandelbrot};
}

void check_black_scholes(std::string_view whose, const Workload& work, Result result) {
  const std::size_t n = work.n;
  require_samples_close(whose, result, 1e-4, [&](std::size_t k) {
    const double price = work.input[k % n];
    const double strike = work.input[n + (k % n)];
    const double years = work.input[(2 * n) + (k % n)];
    const double spread = 0.3 * std::sqrt(years);
    const double d = (std::log(price / strike) + (0.065 * years)) / spread;
    const auto share = [](double below) { return std::erfc(-below / std::sqrt(2.0)) / 2; };
    const double discounted = strike * std::exp(-0.02 * years);
    const double call = (price * share(d)) - (discounted * share(d - spread));
    return k < n ? call : call - price + discounted;
  });
}

Workload black_scholes_workload() {
  constexpr std::size_t options = 1 << 22;
  std::vector<float> input = random_floats(3 * options, 4.5F);
  for (float& value : input) value += 5.5F;
  return {"black_scholes",        cover(options),     options, std::move(input), 2 * options,
          prepare<black_scholes>, check_black_scholes};
}

void check_stencil(std::string_view whose, const Workload& work, Result result) {
  const std::size_t n = work.n;
  const std::vector<float>& in = work.input;
  require_close(whose, result, 1e-6, [&](std::size_t i) {
    if (i < n || i >= n * (n - 1) || i % n == 0 || i % n == n - 1) return 0.0;
    return 0.2 * (double{in[i]} + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
  });
}

Workload stencil_workload() {
  constexpr std::size_t side = 4096;
  return {"stencil",   square(side),     side,         random_floats(side * side, 1),
          side * side, prepare<stencil>, check_stencil};
}

void check_matmul(std::string_view whose, const Workload& work, Result result) {
  const std::size_t n = work.n;
  require_samples_close(whose, result, 1e-4, [&](std::size_t i) {
    double total = 0;
    for (std::size_t k = 0; k < n; ++k)
      total += double{work.input[(i / n * n) + k]} * work.input[((n + k) * n) + (i % n)];
    return total;
  });
}

Workload matmul_workload() {
  constexpr std::size_t side = 512;
  return {"tiled_matmul", square(side),          side,        random_floats(2 * side * side, 1),
          side * side,    prepare<tiled_matmul>, check_matmul};
}

void check_sums(std::string_view whose, const Workload& work, Result result) {
  require_close(whose, result, 2e-5, [&](std::size_t cube) {
    const auto part = std::span(work.input).subspan(cube * 256, 256);
    return std::accumulate(part.begin(), part.end(), 0.0);
  });
}

constexpr std::size_t stream_size = 1 << 24;

Workload reduction_workload() {
  return {"tree_reduction",  cover(stream_size),      stream_size, random_floats(stream_size, 1),
          stream_size / 256, prepare<tree_reduction>, check_sums};
}

void check_histogram(std::string_view whose, const Workload& work, Result result) {
  std::array<std::uint32_t, 256> counts{};
  for (const float value : work.input) ++counts[(std::bit_cast<std::uint32_t>(value) >> 8U) & 255U];
  if (!std::ranges::equal(result, counts, {},
                          [](float x) { return std::bit_cast<std::uint32_t>(x); }))
    throw std::runtime_error(std::string(whose) + " gave a wrong histogram");
}

Workload histogram_workload() {
  return {
      "histogram", {.cubes = 256, .units = 256},      stream_size,    random_floats(stream_size, 1),
      256,         prepare<histogram, std::uint32_t>, check_histogram};
}

}  // namespace

Workload nbody_workload(std::uint32_t bodies) {
  const std::size_t n = bodies;
  return {"nbody", cover(n), bodies, random_floats(4 * n, 1), 3 * n, prepare<nbody>, check_nbody};
}

std::span<Workload (*const)()> gpu_style_workloads() {
  static constexpr std::array<Workload (*)(), 7> all{[] { return nbody_workload(8192); },
                                                     mandelbrot_workload,
                                                     black_scholes_workload,
                                                     stencil_workload,
                                                     matmul_workload,
                                                     reduction_workload,
                                                     histogram_workload};
  return all;
}

}  // namespace cubist::bench
