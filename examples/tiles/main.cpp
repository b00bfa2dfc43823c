// Autotunes the two kernels of tiles on the best device, checks them against the library's, and
// prints their speed.

#include <chrono>
#include <cstdio>
#include <functional>

#include <cubist/kernels.hpp>
#include <cubist/runtime/tuner.hpp>

#include "attention.hpp"
#include "matmul.hpp"

namespace {

using namespace cubist;

AnyTensor random_tensor(const Device& device, Type type, const Dimensions& shape) {
  static kernels::RandomSource source{.seed = 1};
  const AnyTensor tensor = kernels::empty(device, type, shape);
  source = kernels::random_normal(device, source, tensor);
  return tensor;
}

float largest_difference(const Device& device, const AnyTensor& x, const AnyTensor& y) {
  const AnyTensor differences = kernels::empty(device, type_of<F32>, x.shape());
  kernels::map(device, {x, y}, differences, [](const F32& a, const F32& b) { return abs(a - b); });
  const Buffer<float> largest = device.empty<float>(1);
  kernels::reduce(device, differences, {largest, {}}, kernels::Reduction::max);
  return largest.read()[0];
}

struct Job {
  const char* name;
  double operations;
  std::vector<Tiling> tilings;
  std::function<void(const Tiling&, const AnyTensor& out)> run;
  AnyTensor expected;
  float tolerance;
};

bool tune_and_check(const Device& device, const Job& job) {
  static const Tuner<Tiling> tuner("tiles");
  const AnyTensor out = kernels::empty(device, job.expected.element_type(), job.expected.shape());
  const auto describe = [&] {
    Tuning<Tiling> tuning{.outputs = {out}, .compile_in_parallel = true};
    for (const Tiling& tiling : job.tilings) tuning.candidates.push_back({tiling.name(), tiling});
    return tuning;
  };
  const auto run = [&] {
    const TuningReport& report = tuner.run(device, {job.name}, describe,
                                           [&](const Tiling& tiling) { job.run(tiling, out); });
    device.sync();
    return report.winner;
  };
  const std::string winner = run();
  const auto start = std::chrono::steady_clock::now();
  run();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  const float error = largest_difference(device, out, job.expected);
  std::printf("%s: %.0f GFLOP/s with %s, within %g of the library\n", job.name,
              job.operations / taken.count() / 1e9, winner.c_str(), error);
  return error <= job.tolerance;
}

bool run_both() {
  const Device device = Device::open();
  const Target& target = device.properties().target;
  const Type type = has_matrix_products(target, type_of<F16>) ? type_of<F16> : type_of<F32>;
  const std::uint64_t size = device.properties().is_gpu ? 4096 : 256;
  constexpr std::uint64_t heads = 16;
  constexpr int features = 128;

  const AnyTensor a = random_tensor(device, type, {size, size});
  const AnyTensor b = random_tensor(device, type, {size, size});
  const AnyTensor product = kernels::empty(device, type_of<F32>, {size, size});
  kernels::matmul(device, a, b, product);
  const auto multiply = [&](const Tiling& tiling, const AnyTensor& out) {
    example::matmul(device, a, b, out, tiling);
  };

  const AnyTensor q = random_tensor(device, type, {1, heads, size, features});
  const AnyTensor k = random_tensor(device, type, q.shape());
  const AnyTensor v = random_tensor(device, type, q.shape());
  const AnyTensor attended = kernels::empty(device, type, q.shape());
  kernels::attention(device, q, k, v, attended, {.causal = true});
  const auto attend = [&](const Tiling& tiling, const AnyTensor& out) {
    example::attention(device, q, k, v, out, true, tiling);
  };

  const auto pairs = static_cast<double>(size * size);
  return tune_and_check(device, {"matmul", 2 * pairs * static_cast<double>(size),
                                 tilings(target, type), multiply, product, 0.02F}) &&
         tune_and_check(device, {"attention", 2 * pairs * heads * features,
                                 tilings(target, type, {.resident_columns = features}), attend,
                                 attended, 0.01F});
}

}  // namespace

int main() {
  try {
    if (run_both()) return 0;
    std::fputs("tiles: the results differ from the library's\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tiles: %s\n", error.what());
  }
  return 1;
}
