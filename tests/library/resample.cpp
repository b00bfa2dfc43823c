// Pooling and interpolation, against PyTorch's formulas in double precision.

#include <cmath>

#include "library/host_tensor.hpp"

namespace cubist::test {
namespace {

using kernels::Interpolation;
using kernels::Pooling;

/// The inputs of an output along one axis, with their weights.
using Weights = std::vector<std::pair<std::int64_t, double>>;
using HostFilter = std::function<Weights(int axis, double output, double inputs, double outputs)>;
using Visit = std::function<void(const Dimensions&, double)>;

void for_each_input(const HostFilter& filter, const Dimensions& from, const Dimensions& to,
                    Dimensions at, int axis, double weight, const Visit& visit) {
  if (axis == at.rank()) return visit(at, weight);
  for (const auto& [input, own] :
       filter(axis - 2, static_cast<double>(at[axis]), static_cast<double>(from[axis]),
              static_cast<double>(to[axis]))) {
    at[axis] = input;
    for_each_input(filter, from, to, at, axis + 1, weight * own, visit);
  }
}

struct Images {
  /// With channels last if they fill vectors.
  static TestTensor laid_out(const Device& device, const Dimensions& shape) {
    if (shape[1] % 4 != 0) return {device, type_of<F32>, shape};
    return TestTensor(device, type_of<F32>, {shape[0], shape[2], shape[3], shape[1]})
        .permuted({0, 3, 1, 2});
  }
  Images(const Device& device, const Dimensions& from, const Dimensions& to)
      : input(laid_out(device, from)),
        output(laid_out(device, to)),
        given(laid_out(device, to)),
        found(laid_out(device, from)) {}

  void expect_right(const HostFilter& filter, bool takes_maximum,
                    const std::function<void()>& forward,
                    const std::function<void()>& backward) const {
    const HostTensor x = input;
    const HostTensor g = given;
    Sums results(g.shape);
    Sums gradients(x.shape);
    const auto add = [&](const Dimensions& at, const Dimensions& source, double weight) {
      results.add(at, x[source] * weight, 0);
      gradients.add(source, g[at] * weight, 0);
      results.errors[at] += takes_maximum ? 0 : 0x1p-21;
      gradients.errors[source] += 0x1p-21;
    };
    for_each_position(g.shape, [&](const Dimensions& at) {
      std::optional<Dimensions> best;
      for_each_input(filter, x.shape, g.shape, at, 2, 1,
                     [&](const Dimensions& source, double weight) {
                       if (!takes_maximum) return add(at, source, weight);
                       if (!best || x[source] > x[*best]) best = source;
                     });
      if (best) add(at, *best, 1);
    });
    results.expect_in(output, forward);
    gradients.expect_in(found, backward);
  }

  TestTensor input;
  TestTensor output;
  TestTensor given;
  TestTensor found;
};

void expect_pooled(const Device& device, const Dimensions& from, const Dimensions& to,
                   Pooling pooling, const kernels::PoolOptions& options) {
  SCOPED_TRACE(from.to_string());
  const auto filter = [&](int axis, double output, double inputs, double outputs) {
    const auto of = [&](const Dimensions& list) {
      return static_cast<double>(list[list.rank() == 1 ? 0 : axis]);
    };
    double first = std::floor(output * inputs / outputs);
    double taps = std::ceil((output + 1) * inputs / outputs) - first;
    if (options.window) {
      first = (output * of(options.stride.value_or(*options.window))) - of(options.padding);
      taps = of(*options.window);
    }
    Weights weights;
    double count = 0;
    for (int tap = 0; tap < taps; ++tap) {
      const double input = first + (tap * of(options.dilation));
      const bool is_inside = input >= 0 && input < inputs;
      if (is_inside) weights.emplace_back(input, 0);
      if (is_inside || (options.counts_padding && input < inputs + of(options.padding))) ++count;
    }
    for (auto& each : weights) each.second = 1 / count;
    return weights;
  };
  const Images images(device, from, to);
  images.expect_right(
      filter, pooling == Pooling::max,
      [&] { pool(device, images.input.tensor, images.output.tensor, pooling, options); },
      [&] {
        pool_backward(device, images.input.tensor, images.given.tensor, images.found.tensor,
                      pooling, options);
      });
}

DEVICE_TEST(Pool, TakesMaximaAndMeansOfWindows) {
  expect_pooled(device, {2, 8, 9, 10}, {2, 8, 5, 6}, Pooling::max,
                {.window = 3, .stride = 2, .padding = 1});
  expect_pooled(device, {1, 2, 5, 4, 11}, {1, 2, 1, 2, 3}, Pooling::max,
                {.window = Dimensions{2, 2, 3}, .dilation = {3, 1, 2}});
  for (const bool counts_padding : {false, true})
    expect_pooled(device, {2, 3, 20}, {2, 3, 11}, Pooling::mean,
                  {.window = 3, .stride = 2, .padding = 1, .counts_padding = counts_padding});
}

DEVICE_TEST(Pool, AdaptsItsWindowsToTheOutput) {
  expect_pooled(device, {1, 3, 11, 4}, {1, 3, 4, 7}, Pooling::mean, {});
  expect_pooled(device, {2, 3, 11, 4}, {2, 3, 1, 1}, Pooling::max, {});
}

Weights interpolation_weights(const kernels::InterpolateOptions& options, double output,
                              double inputs, double outputs) {
  const auto at = [&](double input) {
    return static_cast<std::int64_t>(std::clamp(input, 0.0, inputs - 1));
  };
  if (options.method == Interpolation::nearest) return {{at(output * inputs / outputs), 1}};
  if (options.method == Interpolation::nearest_exact)
    return {{at((output + 0.5) * inputs / outputs), 1}};
  const double x = options.align_corners ? output * (inputs - 1) / std::max(outputs - 1, 1.0)
                                         : ((output + 0.5) * inputs / outputs) - 0.5;
  Weights weights;
  for (const int tap : {-1, 0, 1, 2}) {
    const double d = std::abs(std::floor(x) + tap - x);
    const double cubic = d <= 1 ? (1.25 * d * d * d) - (2.25 * d * d) + 1
                                : (-0.75 * d * d * d) + (3.75 * d * d) - (6 * d) + 3;
    weights.emplace_back(at(std::floor(x) + tap),
                         options.method == Interpolation::cubic ? cubic : std::max(1 - d, 0.0));
  }
  return weights;
}

DEVICE_TEST(Interpolate, EnlargesAndShrinks) {
  using enum Interpolation;
  for (const kernels::InterpolateOptions options : {kernels::InterpolateOptions{nearest},
                                                    {nearest_exact},
                                                    {linear},
                                                    {linear, true},
                                                    {cubic},
                                                    {cubic, true}}) {
    for (const auto& [from, to] : {std::pair<Dimensions, Dimensions>{{2, 4, 3, 17}, {2, 4, 11, 5}},
                                   {{2, 4, 1, 6}, {2, 4, 3, 1}}}) {
      SCOPED_TRACE(std::to_string(static_cast<int>(options.method)) + " from " + from.to_string());
      const Images images(device, from, to);
      images.expect_right(
          [&](int /*axis*/, double output, double inputs, double outputs) {
            return interpolation_weights(options, output, inputs, outputs);
          },
          false, [&] { interpolate(device, images.input.tensor, images.output.tensor, options); },
          [&] { interpolate_backward(device, images.given.tensor, images.found.tensor, options); });
    }
  }
}

}  // namespace
}  // namespace cubist::test
