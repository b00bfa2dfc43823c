// How compile time grows with a kernel's size, for several kinds of long kernel.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "benchmark.hpp"
#include "kernels.hpp"

namespace cubist::bench {
namespace {

enum class Step : std::uint8_t { arithmetic, store, branch, barrier };
constexpr std::uint32_t units = 256;

/// Whatever the kind of step, each unit ends with its value plus 0 + 1 + ... + (steps - 1).
void long_kernel(Slice<F32> values, Slice<F32> notes, Comptime<Step> kind, Comptime<int> steps) {
  const Index unit = unit_pos();
  F32 value = values[unit];
  for (int step = 0; step < steps; ++step) {
    value += step;
    if (kind == Step::store) notes[unit + (step * units)] = value;
    if (kind == Step::branch) {
      if_ (value > step * step) notes[unit] = value;
    }
    if (kind == Step::barrier) {
      const Slice<F32> passed = shared<F32>(units);
      passed[unit] = value;
      sync_cube();
      notes[unit] = passed[units - 1 - unit];
      sync_cube();
    }
  }
  values[unit] = value;
}

double compile_seconds(const Device& device, Step kind, int steps) {
  const std::vector<float> input = random_floats(units, 1);
  const Buffer<float> values = device.upload(input);
  const double before = device.statistics().compile_seconds;
  launch<long_kernel>(device, {.units = units}, values, device.zeros<float>(units), kind, steps);
  require_close("long_kernel", values.read(), 0, [&](std::size_t k) {
    float value = input[k];
    for (int step = 0; step < steps; ++step) value += static_cast<float>(step);
    return value;
  });
  return device.statistics().compile_seconds - before;
}

std::vector<Row> scaling(const Device& device) {
  constexpr std::array names{"arithmetic", "stores", "branches", "barriers"};
  constexpr int steps = 500;
  compile_seconds(device, Step::arithmetic, 1);  // the first kernel also starts LLVM
  std::vector<Row> rows;
  for (std::size_t k = 0; k < names.size(); ++k) {
    const double small = compile_seconds(device, static_cast<Step>(k), steps);
    const double large = compile_seconds(device, static_cast<Step>(k), 10 * steps);
    rows.push_back(budget_row(std::string("compile-scaling-") + names[k], "times", large / small,
                              15,
                              "5,000 steps over 500, which took " +
                                  std::to_string(static_cast<int>(small * 1e3)) + " ms"));
  }
  return rows;
}

const Registration rows({.name = "compile-scaling", .backend = "cpu", .run = scaling});

}  // namespace
}  // namespace cubist::bench
