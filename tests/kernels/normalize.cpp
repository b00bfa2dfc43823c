// Softmax and the norms, against the same in double.

#include <numeric>

#include "support/placed.hpp"

namespace cubist::test {
namespace {

using enum Element;

constexpr double infinity = std::numeric_limits<double>::infinity();

Values log_softmax(Values line) {
  const double peak = std::ranges::max(line);
  double total = 0;
  for (const double x : line) total += std::exp(x - peak);
  for (double& x : line) x = x - peak - std::log(total);
  return line;
}

Values softmax(const Values& line) {
  Values results = log_softmax(line);
  for (double& x : results) x = std::exp(x);
  return results;
}

Values quarters(std::size_t count, double offset = 0) {
  Values values = random_integers(count, -24, 24);
  for (double& x : values) x = (x / 4) + offset;
  return values;
}

DEVICE_TEST(Softmax, InEveryLayout) {
  for (const Case& tried : {Case{{37, 24}, 1}, Case{{3, 1501}, 1}, Case{{2, 20'001}, 1},
                            Case{{270'000}, 0}, Case{{300, 17}, 0}}) {
    SCOPED_TRACE(tried);
    Values values = quarters(size_of(tried.shape), 1000);
    // In a long row this masks whole chunks.
    std::fill_n(values.begin(), tried.shape[tried.axis] / 2, -infinity);
    const Placed out(device, f32, tried.shape, tried.output);
    kernels::softmax(device, Placed(device, f32, tried.shape, tried.input, values), out,
                     {.axis = tried.axis});
    expect_values(out.read(),
                  map_lines(values, tried.shape, tried.axis, tried.shape[tried.axis], softmax),
                  1e-5);
  }
}

DEVICE_TEST(Softmax, OtherTypesAndSpecialValues) {
  const Values values{1, 2, 3, -infinity, -infinity, -infinity, 0, std::nan(""), 0, 0, infinity, 1};
  const Placed io(device, bf16, {4, 3}, Lay::dense, values);
  const Placed wide(device, f64, {4, 3}, Lay::transposed);
  kernels::softmax(device, io, wide, {.logarithm = true});
  expect_values(wide.read(), map_lines(values, {4, 3}, 1, 3, log_softmax), 1e-14);
  kernels::softmax(device, io, io);
  expect_values(io.read(), map_lines(values, {4, 3}, 1, 3, softmax), 0x1p-8);
}

void try_norm(const Device& device, const Case& tried, Element element, bool subtracts_mean,
              double offset) {
  SCOPED_TRACE(tried);
  constexpr double epsilon = 0.25;
  const std::size_t length = tried.shape[tried.axis];
  const Values values = quarters(size_of(tried.shape), offset);
  const Values weight = random_integers(length, -3, 3);
  const Values bias = subtracts_mean ? random_integers(length, -5, 5) : Values(length);
  kernels::NormOptions options{.axis = tried.axis,
                               .epsilon = epsilon,
                               .weight = Placed(device, element, {length}, Lay::dense, weight)};
  if (subtracts_mean) options.bias = Placed(device, f16, {length}, Lay::stepped, bias);
  const Placed out(device, element, tried.shape, tried.output);
  (subtracts_mean ? kernels::layer_norm : kernels::rms_norm)(
      device, Placed(device, element, tried.shape, tried.input, values), out, options);

  const auto norm = [&](Values line) {
    const auto count = static_cast<double>(length);
    const double mean = subtracts_mean ? std::accumulate(line.begin(), line.end(), 0.0) / count : 0;
    double variance = 0;
    for (const double x : line) variance += (x - mean) * (x - mean) / count;
    for (std::size_t k = 0; k < length; ++k)
      line[k] = ((line[k] - mean) / std::sqrt(variance + epsilon) * weight[k]) + bias[k];
    return line;
  };
  expect_values(out.read(), map_lines(values, tried.shape, tried.axis, length, norm),
                element == f32 ? 1e-5 : 0x1p-8, 1e-5);
}

DEVICE_TEST(Norms, LayerNorm) {
  try_norm(device, {{3, 501}, 1}, bf16, true, 0);
  try_norm(device, {{5, 40}, 1}, f32, true, 1000);
  try_norm(device, {{2, 17'000}, 1}, f32, true, 1000);
  try_norm(device, {{700, 17}, 0}, f32, true, 1000);
}

/// Rows in one plane, one cube, a cluster and chunks; and side by side.
const std::array shapes_of_rows{Case{{8, 24}, 1}, Case{{8, 3000}, 1}, Case{{8, 17'000}, 1},
                                Case{{8, 140'000}, 1}, Case{{300, 16}, 0}};

/// The rows take turns among kinds for which a plain mean or plain squares would fail.
void try_extreme_rows(const Device& device, const Case& tried, bool subtracts_mean,
                      double epsilon) {
  SCOPED_TRACE(tried);
  const std::size_t length = tried.shape[tried.axis];
  int row = 0;
  const auto extreme = [&](Values line) {
    constexpr std::array<std::array<float, 2>, 8> kinds{{{1213.7F, 0},
                                                         {1e20F, 0},
                                                         {0, 1e20F},
                                                         {0, 5e37F},
                                                         {0, 1e-30F},
                                                         {1e20F, 1e13F},
                                                         {0, 0},
                                                         {0, 1}}};
    const auto [mean, spread] = kinds[row++ % kinds.size()];
    for (double& x : line) x = static_cast<float>(mean + (spread * x));
    return line;
  };
  const Values values =
      map_lines(quarters(size_of(tried.shape)), tried.shape, tried.axis, length, extreme);
  const Placed io(device, f32, tried.shape, Lay::dense, values);
  (subtracts_mean ? kernels::layer_norm : kernels::rms_norm)(
      device, io, io, {.axis = tried.axis, .epsilon = epsilon});
  const auto norm = [&](Values line) {
    const auto count = static_cast<double>(length);
    for (int round = 0; subtracts_mean && round < 2; ++round) {
      const double mean =
          round == 0 ? line[0] : std::accumulate(line.begin(), line.end(), 0.0) / count;
      for (double& x : line) x -= mean;
    }
    const double variance = std::inner_product(line.begin(), line.end(), line.begin(), 0.0) / count;
    for (double& x : line) x = x == 0 ? 0 : x / std::sqrt(variance + epsilon);
    return line;
  };
  expect_values(io.read(), map_lines(values, tried.shape, tried.axis, length, norm), 2e-6, 1e-6);
}

DEVICE_TEST(Norms, TakeConstantHugeAndTinyRows) {
  const bool is_slow = is_interpreter(device) || is_software_driver(device);
  for (const Case& tried : shapes_of_rows) {
    if (is_slow && size_of(tried.shape) > 200'000) continue;
    try_extreme_rows(device, tried, true, tried.axis == 0 ? 0 : 1e-5);
    if (!is_slow || tried.axis == 0) try_extreme_rows(device, tried, false, 0);
  }
}

DEVICE_TEST(Norms, AConstantRowGivesExactly0) {
  for (const float x : {1000.1F, -3e38F}) {
    const Buffer<float> row = device.upload(std::vector<float>(17'000, x));
    kernels::layer_norm(device, {row, {1, row.size()}}, {row, {1, row.size()}});
    EXPECT_THAT(row.read(), testing::Each(0));
  }
}

DEVICE_TEST(Norms, RmsNorm) {
  try_norm(device, {{2, 3, 512}, 2}, bf16, false, 0);
  try_norm(device, {{300, 16}, 0}, f32, false, 0);
  try_norm(device, {{257, 1023}, 1}, f32, false, 0);  // enough to copy the weight in every phase
}

}  // namespace
}  // namespace cubist::test
