// The vulkan and webgpu devices against the cuda device, with the same kernels on the same GPU.

#include <cstdint>
#include <functional>
#include <numeric>

#include "kernels.hpp"
#include "photo/studio.hpp"

namespace cubist::bench {
namespace {

constexpr std::size_t count = std::size_t{1} << 28;

/// Queues one round of work, whose result has been checked.
using Work = std::function<void()>;

double target_of(const Device& device, double vulkan, double webgpu) {
  return device.properties().target.backend == "vulkan" ? vulkan : webgpu;
}

std::vector<Row> time_gelu(const Device& device) {
  const Device cuda = cuda_beside(device);
  const std::vector<float> input = random_floats(count, gelu_input_limit);
  const auto prepare = [&](const Device& on) -> Work {
    const Buffer<float> in = on.upload(input);
    const Buffer<float> out = on.zeros<float>(count);
    auto work = [=] { launch<gelu>(on, cover(count / 4), in.vectorized(4), out.vectorized(4)); };
    work();
    require_gelu(on.properties().name, input, out.read());
    return work;
  };
  return {bandwidth_row("gelu", "cuda", 2.0 * count * sizeof(float),
                        time_on_gpu(device, prepare(device), cuda, prepare(cuda)),
                        target_of(device, 0.95, 0.9))};
}

std::vector<Row> time_sum(const Device& device) {
  const Device cuda = cuda_beside(device);
  const std::vector<float> input = random_floats(count, 1);
  const double exact = std::accumulate(input.begin(), input.end(), 0.0);
  const int cubes = 32 * cuda.properties().multiprocessors;
  const auto prepare = [&](const Device& on) -> Work {
    const Buffer<float> in = on.upload(input);
    const Buffer<float> sums = on.zeros<float>(cubes);
    const Buffer<float> out = on.zeros<float>(1);
    auto work = [=] {
      launch<cube_sums>(on, Grid{.cubes = cubes, .units = 256}, in.vectorized(4), sums, 4);
      launch<cube_sums>(on, Grid{.cubes = 1, .units = 512}, sums.vectorized(4), out, 4);
    };
    work();
    require_close(on.properties().name, out.read(), 0.1, [&](std::size_t) { return exact; });
    return work;
  };
  return {bandwidth_row("sum", "cuda", 1.0 * count * sizeof(float),
                        time_on_gpu(device, prepare(device), cuda, prepare(cuda)),
                        target_of(device, 0.95, 0.9))};
}

std::vector<Row> time_photo(const Device& device) {
  constexpr std::size_t width = 8192;
  constexpr std::size_t height = 6144;
  const Device cuda = cuda_beside(device);
  const std::vector<std::uint32_t> picture =
      photo::Studio(cuda, width, height).render_fractal().read();
  std::vector<std::uint32_t> first_result;
  const auto prepare = [&](const Device& on) -> Work {
    const photo::Studio studio(on, width, height);
    const photo::Pixels in = on.upload(picture);
    const photo::Pixels out = on.empty<std::uint32_t>(picture.size());
    auto work = [=] {
      studio.blur(in, out);
      studio.equalise(out);
    };
    work();
    if (first_result.empty()) {
      first_result = out.read();
    } else if (out.read() != first_result) {
      throw std::runtime_error("the two devices give different pictures");
    }
    return work;
  };
  return {bandwidth_row("photo", "cuda", 1.0 * width * height * photo::Studio::bytes_per_pixel,
                        time_on_gpu(device, prepare(device), cuda, prepare(cuda)),
                        target_of(device, 0.9, 0.8))};
}

std::vector<Row> time_launch(const Device& device) {
  constexpr unsigned size = 256;
  constexpr int queued = 1000;
  const Device cuda = cuda_beside(device);
  const std::vector<float> input = random_floats(size, 1);
  const auto prepare = [&](const Device& on) -> Sample {
    const Buffer<float> x = on.upload(input);
    const Buffer<float> y = on.zeros<float>(size);
    auto work = [=] { launch<saxpy>(on, cover(size), 0.5F, x, y); };
    work();
    require_close(on.properties().name, y.read(), 0, [&](std::size_t i) { return 0.5 * input[i]; });
    return [=] {
      const double each = seconds_each(queued, work, [] {});
      on.sync();
      return each;
    };
  };
  return {latency_row("launch", "cuda", microseconds,
                      take_turns(51, prepare(device), prepare(cuda)),
                      1 / target_of(device, 1.5, 3))};
}

/// What a search that the host steps waits for at each level.
std::vector<Row> time_round_trip(const Device& device) {
  const auto prepare = [](const Device& on) -> Sample {
    const Buffer<float> x = on.upload({2.0F});
    const Buffer<float> y = on.zeros<float>(1);
    const auto work = [=] {
      launch<saxpy>(on, cover(1), 0.5F, x, y);
      return y.read();
    };
    require_close(on.properties().name, work(), 0, [](std::size_t) { return 1; });
    return [=] { return seconds_each(100, work, [] {}); };
  };
  return {latency_row("round-trip", "cuda", microseconds,
                      take_turns(21, prepare(device), prepare(cuda_beside(device))),
                      1 / target_of(device, 1.5, 5))};
}

const bool registered = [] {
  for (const char* backend : {"vulkan", "webgpu"}) {
    benchmarks().insert(benchmarks().end(), {{"gelu", backend, time_gelu},
                                             {"sum", backend, time_sum},
                                             {"photo", backend, time_photo},
                                             {"launch", backend, time_launch},
                                             {"round-trip", backend, time_round_trip}});
  }
  return true;
}();

}  // namespace
}  // namespace cubist::bench
