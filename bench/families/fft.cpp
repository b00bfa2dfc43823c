// Complex transforms in `F32`, against cuFFT, or on the CPU against FFTW with measured plans.

#include <complex>
#include <numbers>

#include "families/race.hpp"
#include "host.hpp"

namespace cubist::bench {
namespace {

using Floats = std::vector<std::complex<float>>;

/// `{batch, rows, columns, 2}`, whose last transform it checks at a few frequencies.
void require_spectrum(const std::string& whose, const Dimensions& shape, const Floats& input,
                      const Floats& output) {
  const std::uint64_t size = shape[1] * shape[2];
  for (const Dimensions& at : sample_positions({shape[1], shape[2]}, 3)) {
    std::complex<double> sum;
    for (std::uint64_t k = 0; k < size; ++k) {
      const auto turns = [](std::uint64_t product, std::uint64_t n) {
        return static_cast<double>(product % n) / static_cast<double>(n);
      };
      sum += std::complex<double>(input[input.size() - size + k]) *
             std::polar(1.0, -2 * std::numbers::pi *
                                 (turns(k / shape[2] * at[0], shape[1]) +
                                  turns(k % shape[2] * at[1], shape[2])));
    }
    const std::complex<double> found = output[output.size() - size + (at[0] * shape[2]) + at[1]];
    require_within(whose, at, std::abs(found - sum), 0, 4e-6 * std::sqrt(size));
  }
}

template <class Result, class... Arguments>
Result fftw(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(peer_function("libfftw3f_threads.so.3", name))(
      arguments...);
}

Times beside_fftw(const Device& device, const Dimensions& shape, const Floats& given,
                  const Entrant& ours) {
  constexpr int forward = -1;
  constexpr unsigned measure = 0;
  constexpr double planning_seconds = 5;
  prepare(ours);
  fftw<int>("fftwf_init_threads");
  fftw<void>("fftwf_plan_with_nthreads", device.properties().multiprocessors);
  fftw<void>("fftwf_set_timelimit", planning_seconds);
  Floats input(given.size());
  Floats output(given.size());
  const std::array extents{static_cast<int>(shape[1]), static_cast<int>(shape[2])};
  const int size = extents[0] * extents[1];
  const std::unique_ptr<void, void (*)(void*)> plan(
      fftw<void*>("fftwf_plan_many_dft", 2, extents.data(), static_cast<int>(shape[0]),
                  input.data(), nullptr, 1, size, output.data(), nullptr, 1, size, forward,
                  measure),
      [](void* old) { fftw<void>("fftwf_destroy_plan", old); });
  std::ranges::copy(given, input.begin());
  const auto theirs = [&] { fftw<void>("fftwf_execute", plan.get()); };
  theirs();
  require_spectrum("FFTW", shape, input, output);
  return time_batches(
      batch_on(device, ours.run), [&](int count) { return seconds_each(count, theirs, [] {}); },
      false);
}

std::vector<Row> time_transforms(const Device& device) {
  const bool is_gpu = device.properties().is_gpu;
  std::vector<Row> rows;
  for (const auto [height, width] : {std::array{1, 1024}, {1, 1000}, {1, 1 << 22}, {2048, 2048}}) {
    const int batch = (1 << (is_gpu ? 26 : 23)) / height / width;
    const Dimensions shape{batch, height, width, 2};
    const AnyTensor input = random_tensor(device, type_of<F32>, shape);
    const AnyTensor output = random_tensor(device, type_of<F32>, shape);
    const auto last_of = [&](const AnyTensor& tensor) {
      return tensor.fix(0, batch - 1).buffer().as<std::complex<float>>().read();
    };
    const Entrant ours{[&] { kernels::fft(device, input, output, {height > 1 ? 2 : 1}); },
                       [&] { require_spectrum("Cubist", shape, last_of(input), last_of(output)); }};
    const Times times =
        is_gpu ? beside_torch(device, "fft", {batch, height, width}, ours)
               : beside_fftw(device, shape, input.buffer().as<std::complex<float>>().read(), ours);
    rows.push_back(bandwidth_row(
        "fft-" + (height > 1 ? std::to_string(height) + "x" : "") + std::to_string(width),
        is_gpu ? "cuFFT" : "FFTW", 8.0 * static_cast<double>(input.size()), times, 0));
  }
  add_mean(rows, "fft-mean", is_gpu ? on_cuda(device, 0.85) : 0.7);
  return rows;
}

const bool registered =
    register_family("fft", {"cuda", "vulkan", "webgpu", "cpu"}, time_transforms);

}  // namespace
}  // namespace cubist::bench
