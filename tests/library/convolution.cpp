// Convolutions and their gradients, against sums in double precision.

#include "library/host_tensor.hpp"

namespace cubist::test {
namespace {

using kernels::ConvolutionOptions;

constexpr Type f32 = type_of<F32>;
constexpr Type f16 = type_of<F16>;
constexpr Type bf16 = type_of<BF16>;

struct Tried {
  Type type;
  Dimensions input;
  Dimensions weights;
  ConvolutionOptions options;
  bool has_channels_last = true;
  bool has_epilogue = false;
};

TestTensor laid_out(const Device& device, const Tried& tried, const Dimensions& shape) {
  if (!tried.has_channels_last) return {device, tried.type, shape};
  Dimensions stored{shape[0]};
  for (int axis = 2; axis <= shape.rank(); ++axis)
    stored.push_back(shape[axis < shape.rank() ? axis : 1]);
  TestTensor tensor(device, tried.type, stored);
  tensor.tensor = kernels::channels_first(tensor.tensor);
  return tensor;
}

/// Calls `visit` with the positions in the input, the weights and the output of each product.
void for_each_term(
    const Tried& tried, const Dimensions& output,
    const std::function<void(const Dimensions&, const Dimensions&, const Dimensions&)>& visit) {
  const ConvolutionOptions& options = tried.options;
  const auto of = [](const Dimensions& list, int axis) {
    return list[list.rank() == 1 ? 0 : axis - 2];
  };
  Dimensions taps = tried.weights;
  taps[0] = taps[1] = 1;
  for_each_position(output, [&](const Dimensions& at) {
    const std::uint64_t first = at[1] / (output[1] / options.groups) * tried.weights[1];
    for_each_position(taps, [&](Dimensions tap) {
      Dimensions source = at;
      for (int axis = 2; axis < at.rank(); ++axis) {
        source[axis] = (at[axis] * of(options.stride, axis)) +
                       (tap[axis] * of(options.dilation, axis)) - of(options.padding, axis);
        if (source[axis] >= tried.input[axis]) return;
      }
      for (tap[0] = at[1]; tap[1] < tried.weights[1]; ++tap[1]) {
        source[1] = first + tap[1];
        visit(source, tap, at);
      }
    });
  });
}

struct Residual {
  Tensor<const Number> other;

  Number operator()(const Number& sum, const Coordinates& at) const {
    return sum - cast(sum.type(), other[at]);
  }
};

/// Gives the options for a call that writes these sums, which it changes to match.
ConvolutionOptions finishing(const Device& device, const Tried& tried, Sums& sums) {
  ConvolutionOptions options = tried.options;
  if (!tried.has_epilogue) return options;
  const TestTensor bias(device, f32, {sums.values.shape[1]});
  const TestTensor residual(device, f16, sums.values.shape);
  options.bias = bias.tensor;
  options.epilogue = Residual{residual.tensor};
  for_each_position(sums.values.shape, [&](const Dimensions& at) {
    sums.add(at, bias.values[at[1]], 0x1p-22);
    sums.add(at, -residual.values[sums.values.flat(at)], 0x1p-22);
  });
  return options;
}

/// By default; on a GPU, by each algorithm too.
void expect_right(const Device& device, const Tried& tried) {
  SCOPED_TRACE(tried.type.name() + " " + tried.input.to_string() + " by " +
               tried.weights.to_string());
  const Dimensions shape = convolution_shape(tried.input, tried.weights, tried.options);
  const TestTensor input = laid_out(device, tried, tried.input);
  const TestTensor weights = laid_out(device, tried, tried.weights);
  const TestTensor gradient = laid_out(device, tried, shape);
  const HostTensor x = input;
  const HostTensor w = weights;
  const HostTensor g = gradient;
  const double slack = tried.options.tf32 ? 0x1p-9 : tried.type.bytes() == 8 ? 0x1p-46 : 0x1p-18;
  Sums forward(shape);
  Sums of_input(tried.input);
  Sums of_weights(tried.weights);
  for_each_term(tried, shape,
                [&](const Dimensions& source, const Dimensions& tap, const Dimensions& at) {
                  forward.add(at, x[source] * w[tap], slack);
                  of_input.add(source, g[at] * w[tap], slack);
                  of_weights.add(tap, x[source] * g[at], slack);
                });
  std::array options{finishing(device, tried, forward), finishing(device, tried, of_input),
                     tried.options};
  const TestTensor output = laid_out(device, tried, shape);
  const TestTensor input_gradient = laid_out(device, tried, tried.input);
  const TestTensor weight_gradient = laid_out(device, tried, tried.weights);
  std::vector<std::string> names;
  if (device.properties().is_gpu) names = convolution_algorithms(device, tried.type, tried.options);
  names.emplace_back();
  for (const std::string& name : names) {
    SCOPED_TRACE(name);
    for (ConvolutionOptions& each : options) each.algorithm = name;
    forward.expect_in(
        output, [&] { convolve(device, input.tensor, weights.tensor, output.tensor, options[0]); });
    of_input.expect_in(input_gradient, [&] {
      convolve_input_gradient(device, gradient.tensor, weights.tensor, input_gradient.tensor,
                              options[1]);
    });
    of_weights.expect_in(weight_gradient, [&] {
      convolve_weight_gradient(device, input.tensor, gradient.tensor, weight_gradient.tensor,
                               options[2]);
    });
  }
}

DEVICE_TEST(Convolution, TakesImagesWithChannelsLast) {
  const int side = device.properties().is_gpu ? 17 : 5;
  expect_right(device, {bf16, {2, 32, side, side + 2}, {24, 32, 3, 3}, {.padding = 1}, true, true});
}

DEVICE_TEST(Convolution, TakesStridesDilationAndGroupsWithChannelsFirst) {
  expect_right(device, {f32,
                        {2, 10, 9, 8},
                        {14, 5, 3, 2},
                        {.stride = {2, 3},
                         .padding = {2, 0},
                         .dilation = {2, 1},
                         .padding_after = Dimensions{1, 2},
                         .groups = 2},
                        false,
                        true});
}

DEVICE_TEST(Convolution, TakesOneAndThreeDimensions) {
  expect_right(device, {f32, {3, 3, 41}, {9, 3, 5}, {.stride = 2, .padding = 3, .tf32 = true}});
  if (device.properties().is_gpu || !is_software_driver(device))
    expect_right(device, {f16, {1, 8, 3, 4, 5}, {8, 8, 2, 3, 1}, {.padding = {1, 1, 0}}});
}

DEVICE_TEST(Convolution, TakesEachChannelByItself) {
  expect_right(
      device,
      {f16, {2, 16, 7, 9}, {16, 1, 3, 3}, {.stride = 2, .padding = 1, .groups = 16}, true, true});
  if (device.properties().target.supports.float64)
    expect_right(device,
                 {type_of<F64>, {2, 3, 19}, {6, 1, 4}, {.dilation = 3, .groups = 3}, false});
}

DEVICE_TEST(Convolution, OfOneTapIsAMatrixProduct) {
  for (const bool has_channels_last : {true, false})
    expect_right(device, {f32, {2, 5, 3, 4}, {3, 5, 1, 1}, {}, has_channels_last, true});
}

DEVICE_TEST(Convolution, TakesEmptyAxes) {
  if (device.properties().is_gpu) GTEST_SKIP() << "it does not depend on the device";
  expect_right(device, {f32, {0, 2, 5}, {3, 2, 2}, {}});
  expect_right(device, {f32, {1, 0, 5}, {3, 0, 2}, {}, false, true});
}

}  // namespace
}  // namespace cubist::test
