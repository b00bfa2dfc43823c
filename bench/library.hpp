#pragma once

// The kernel library's work on random data, for any device. Making a job runs it once, and checks
// the result against a reference in double.

#include <cmath>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include <cubist/kernels.hpp>

#include "random_tensor.hpp"

namespace cubist::bench {

struct Job {
  double bytes;  ///< Read once and written once.
  std::function<void()> run;
};

struct Matrix {
  std::uint64_t rows;
  std::uint64_t columns;
  Element element = Element::f32;
  std::uint64_t skipped = 0;  ///< The elements before it in its buffer.

  [[nodiscard]] AnyTensor random(const Device& device) const {
    const AnyTensor whole = random_tensor(device, {element}, {skipped + (rows * columns)});
    return whole.slice(0, skipped, rows * columns).reshape({rows, columns});
  }
};

inline double bytes_of(const AnyTensor& in, const AnyTensor& out) {
  return static_cast<double>(in.buffer().size_bytes() + out.buffer().size_bytes());
}

/// Part of a tensor, on the host.
inline std::vector<double> read_line(const Device& device, const AnyTensor& matrix, int axis,
                                     std::uint64_t position) {
  const AnyTensor line = matrix.slice(1 - axis, position, 1);
  const HostCopy host(kernels::contiguous(device, line).reshape({line.size()}));
  std::vector<double> values(line.size());
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = host[{k}];
  return values;
}

using LineFunction = std::function<void(std::vector<double>& line)>;

/// Checks some lines of the output along `axis` against those of the input, as `change` leaves
/// them.
inline Job checked(const Device& device, const AnyTensor& in, const AnyTensor& out, int axis,
                   double absolute, const LineFunction& change, const std::function<void()>& run) {
  run();
  const double relative = out.element_type().bytes() == 2 ? 0x1p-8 : 1e-5;
  for (const Dimensions& at : sample_positions({in.shape()[1 - axis]}, 8)) {
    std::vector<double> expected = read_line(device, in, axis, at[0]);
    change(expected);
    const std::vector<double> found = read_line(device, out, axis, at[0]);
    for (std::size_t k = 0; k < found.size(); ++k) {
      if (std::abs(found[k] - expected[k]) <= (relative * std::abs(expected[k])) + absolute)
        continue;
      require_within("Cubist", {at[0], k}, found[k], expected[k], 0);
    }
  }
  return {bytes_of(in, out), run};
}

inline Job map_job(const Device& device, const Matrix& matrix) {
  const AnyTensor in = matrix.random(device);
  const AnyTensor out = Matrix{matrix.rows, matrix.columns}.random(device);
  const auto change = [](std::vector<double>& line) {
    for (double& x : line) x = x / (1 + std::exp(-x));
  };
  return checked(device, in, out, 1, 0, change,
                 [=] { kernels::map(device, {in}, out, [](F32 x) { return x / (1 + exp(-x)); }); });
}

inline Job cast_job(const Device& device, const Matrix& matrix) {
  const AnyTensor in = matrix.random(device);
  const AnyTensor out = Matrix{matrix.rows, matrix.columns, Element::bf16}.random(device);
  return checked(device, in, out, 1, 0, [](auto&) {}, [=] { kernels::copy(device, in, out); });
}

inline Job transpose_job(const Device& device, const Matrix& matrix) {
  const AnyTensor in = matrix.random(device);
  const AnyTensor out = Matrix{matrix.columns, matrix.rows}.random(device).permute({1, 0});
  // `read_line` would use the copy that is being checked.
  Job job{bytes_of(in, out), [=] { kernels::copy(device, in, out); }};
  job.run();
  for (const Dimensions& at : sample_positions(in.shape(), 500)) {
    const auto element = [&](const AnyTensor& tensor) {
      return HostCopy(tensor.slice(0, at[0], 1).slice(1, at[1], 1))[{0, 0}];
    };
    require_within("Cubist", at, element(out), element(in), 0);
  }
  return job;
}

template <int Axis>
Job sum_job(const Device& device, const Matrix& matrix) {
  const AnyTensor in = matrix.random(device);
  const AnyTensor out =
      (Axis == 0 ? Matrix{1, matrix.columns} : Matrix{matrix.rows, 1}).random(device);
  const auto change = [](std::vector<double>& line) {
    line[0] = std::accumulate(line.begin(), line.end(), 0.0);
  };
  return checked(device, in, out, Axis, 1e-3, change, [=] {
    kernels::reduce(device, in, out, kernels::Reduction::sum, {.axes = {Axis}});
  });
}

inline Job softmax_job(const Device& device, const Matrix& matrix) {
  const AnyTensor in = matrix.random(device);
  const AnyTensor out = matrix.random(device);
  const auto change = [](std::vector<double>& line) {
    for (double& x : line) x = std::exp(x);
    const double total = std::accumulate(line.begin(), line.end(), 0.0);
    for (double& x : line) x /= total;
  };
  return checked(device, in, out, 1, 0, change, [=] { kernels::softmax(device, in, out); });
}

/// Layer norm has a weight and a bias, and RMS norm a weight.
template <bool SubtractsMean>
Job norm_job(const Device& device, const Matrix& matrix) {
  const AnyTensor in = matrix.random(device);
  const AnyTensor out = matrix.random(device);
  kernels::NormOptions options{.weight = random_tensor(device, {matrix.element}, {matrix.columns})};
  if (SubtractsMean) options.bias = random_tensor(device, {matrix.element}, {matrix.columns});
  const auto change = [&](std::vector<double>& line) {
    const auto count = static_cast<double>(line.size());
    const double mean = SubtractsMean ? std::accumulate(line.begin(), line.end(), 0.0) / count : 0;
    for (double& x : line) x -= mean;
    const double variance = std::inner_product(line.begin(), line.end(), line.begin(), 0.0) / count;
    const HostCopy weight(*options.weight);
    for (std::size_t k = 0; k < line.size(); ++k)
      line[k] *= weight[{k}] / std::sqrt(variance + options.epsilon);
    if (!options.bias) return;
    const HostCopy bias(*options.bias);
    for (std::size_t k = 0; k < line.size(); ++k) line[k] += bias[{k}];
  };
  return checked(device, in, out, 1, 1e-5, change, [=] {
    (SubtractsMean ? kernels::layer_norm : kernels::rms_norm)(device, in, out, options);
  });
}

/// Of one row of f32. Rounding adds up to a few hundredths, and one lost element to about 1.
inline void require_prefix_sums(const std::string& whose, std::span<const float> in,
                                std::span<const float> out, double tolerance) {
  double total = 0;
  for (std::size_t k = 0; k < out.size(); ++k) {
    total += in[k];
    if (!(std::abs(out[k] - total) <= tolerance))
      require_within(whose, {k}, out[k], total, tolerance);
  }
}

inline std::vector<float> floats_of(const AnyTensor& tensor) {
  return tensor.buffer().as<float>().read();
}

inline Job scan_job(const Device& device, const Matrix& row) {
  const AnyTensor in = row.random(device);
  const AnyTensor out = Matrix{1, row.columns}.random(device);
  Job job{bytes_of(in, out), [=] { kernels::scan(device, in, out); }};
  job.run();
  require_prefix_sums("Cubist", floats_of(in), floats_of(out), 0.05);
  return job;
}

inline Job total_job(const Device& device, const Matrix& row) {
  const AnyTensor in = row.random(device);
  const AnyTensor out = random_tensor(device, {Element::f32}, {});
  Job job{bytes_of(in, out), [=] { kernels::reduce(device, in, out, kernels::Reduction::sum); }};
  job.run();
  const std::vector<float> values = floats_of(in);
  require_within("Cubist", {}, floats_of(out)[0],
                 std::accumulate(values.begin(), values.end(), 0.0), 0.05);
  return job;
}

}  // namespace cubist::bench
