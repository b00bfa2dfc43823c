// The dispatchers of the convolutions: they check a call, normalise it into problems, and autotune.

#include <numeric>

#include "base/stack.hpp"
#include "cubist/kernels/map.hpp"
#include "kernels/convolution/problem.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/dispatch/space.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/dense_axis.hpp"
#include "kernels/tensors/positions.hpp"

namespace cubist::kernels {
namespace {

struct Geometry {
  std::vector<SpaceAxis> space;
  Dimensions output;
};

Geometry geometry_of(const Checker& check, const Dimensions& input, const Dimensions& weights,
                     const ConvolutionOptions& options) {
  const auto refuse = [&](const std::string& reason) {
    check.refuse("the input has the shape " + input.to_string() + " and the weights " +
                 weights.to_string() + ", but " + reason);
  };
  const int axes = input.rank() - 2;
  if (axes < 1 || axes > 3 || weights.rank() != input.rank())
    refuse("both need the same 3 to 5 axes: two, and then those of space");
  const std::uint64_t groups = options.groups;
  if (groups == 0 || weights[0] % groups != 0 || input[1] % groups != 0 ||
      weights[1] != input[1] / groups) {
    refuse("with " + std::to_string(groups) +
           " groups, the weights' first axis must be a multiple of that, and their second the "
           "input's channels divided by it");
  }
  const Dimensions stride = for_each_axis(check, "stride", options.stride, axes, 1);
  const Dimensions dilation = for_each_axis(check, "dilation", options.dilation, axes, 1);
  const Dimensions before = for_each_axis(check, "padding", options.padding, axes, 0);
  const Dimensions after =
      for_each_axis(check, "padding_after", options.padding_after.value_or(before), axes, 0);
  Geometry geometry{{}, {input[0], weights[0]}};
  for (int axis = 0; axis < axes; ++axis) {
    const std::uint64_t taps = weights[axis + 2];
    const std::uint64_t padded =
        std::min(input[axis + 2], 2 * longest_space) + before[axis] + after[axis];
    if (padded > longest_space) refuse("a padded axis of space may be at most 2^30 long");
    if (taps == 0 || taps > padded || (taps - 1) * dilation[axis] >= padded)
      refuse("there must be taps, and with their dilation they must fit the padded input");
    geometry.output.push_back(((padded - 1 - ((taps - 1) * dilation[axis])) / stride[axis]) + 1);
    geometry.space.push_back({-static_cast<std::int64_t>(before[axis]),
                              static_cast<std::int64_t>(stride[axis]),
                              static_cast<std::int64_t>(dilation[axis])});
  }
  return geometry;
}

Type operand_of(const Checker& check, Type type, const ConvolutionOptions& options) {
  if (!type.is_float() || type.bytes() < 2)
    check.refuse("the operands hold " + type.name() + ", but must hold F16, BF16, F32 or F64");
  return options.tf32 && type == type_of<F32> ? type_of<Tf32> : type;
}

/// Checks what all three calls have in common, and gives the operands' type.
Type check_tensors(const Checker& check, const Checker::Named& first, const Checker::Named& second,
                   const Checker::Named& result, const ConvolutionOptions& options) {
  const Type operand = operand_of(check, first.tensor->element_type(), options);
  check.type(second.name, *second.tensor, first.tensor->element_type());
  check.floats(result.name, *result.tensor);
  check.apart({result}, {first, second, {"the bias", options.bias}});
  if (options.bias) {
    check.floats("the bias", *options.bias);
    check.shape("the bias", *options.bias, {result.tensor->shape()[1]});
  }
  return operand;
}

/// From `{batch, channels, space...}`.
AnyTensor by_groups(const AnyTensor& images, std::uint64_t groups) {
  std::vector<int> order(images.rank() + 1);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[0], order[1]);
  return axis_last(split_axis(images, 1, groups).permute(order), 2);
}

Candidate<Algorithm<ConvolutionProblem>> candidate_of(const Tiling& tiling) {
  return {tiling.name(), [tiling](const Stream& stream, const ConvolutionProblem& problem) {
            convolve_in_tiles(stream, problem, tiling);
          }};
}

ConvolutionCandidates candidates_for(const DeviceProperties& device,
                                     const ConvolutionProblem& problem) {
  constexpr std::uint64_t fewest_pairs = 32;  // of channels and outputs, that fill enough of a tile
  ConvolutionCandidates candidates;
  if (device.target.supports.planes &&
      bucket(problem.channels()) * bucket(problem.outputs()) >= fewest_pairs) {
    for (const Tiling& tiling : tilings_for(device, problem.operand, product_size(problem)))
      candidates.push_back(candidate_of(tiling));
  }
  if (candidates.empty()) candidates.push_back({"direct", convolve_directly});
  return candidates;
}

ConvolutionCandidates named_candidates(const DeviceProperties& device, Type operand) {
  ConvolutionCandidates candidates;
  for (const Tiling& tiling :
       device.target.supports.planes ? tilings(device.target, operand) : std::vector<Tiling>{})
    candidates.push_back(candidate_of(tiling));
  std::ranges::reverse(candidates);
  candidates.push_back({"direct", convolve_directly});
  return candidates;
}

void run_fitting(const Checker& check, const Stream& stream, const ConvolutionProblem& problem,
                 const std::string& algorithm) {
  const DeviceProperties& device = stream.device().properties();
  if (!algorithm.empty())
    return run_named(check, named_candidates(device, problem.operand), algorithm, stream, problem);
  if (convolve_by_matmul(stream, problem)) return;
  static const LazyTuner<Algorithm<ConvolutionProblem>> tuner("convolution");
  tuner.run(
      stream,
      {problem.operand, problem.finds_weights, problem.groups(), problem.channels(),
       problem.outputs(), problem.taps(), fine_bucket(problem.pixels()),
       layout_class(problem.output), static_cast<bool>(problem.epilogue)},
      [&] {
        return LazyTuning<Algorithm<ConvolutionProblem>>{
            .tuning = {.candidates = candidates_for(device, problem),
                       .outputs = {problem.finds_weights ? problem.weights : problem.output},
                       .tolerance = 2e-2},
            .seconds = rough_seconds(problem.work(), device)};
      },
      [&](const Stream& queue, const Algorithm<ConvolutionProblem>& run) { run(queue, problem); });
}

/// Too many images for a binding go in halves, whose gradients of the weights are added.
void run(const Checker& check, const Stream& stream, const ConvolutionProblem& problem,
         const std::string& algorithm) {
  const std::uint64_t batches = problem.input.shape()[1];
  if (batches == 1 || !exceeds_binding(stream, problem.input, problem.output))
    return run_fitting(check, stream, problem, algorithm);
  std::vector<AnyTensor> parts;
  for_halves(batches, [&](std::uint64_t first, std::uint64_t count) {
    ConvolutionProblem half = problem;
    half.input = problem.input.slice(1, first, count);
    half.output = problem.output.slice(1, first, count);
    half.first_batch += first;
    if (problem.finds_weights)
      half.weights =
          parts.emplace_back(empty(stream, sum_type_of(problem.operand), problem.weights.shape()));
    run(check, stream, half, algorithm);
  });
  if (problem.finds_weights)
    map(stream, {parts[0], parts[1]}, problem.weights,
        [](const Number& a, const Number& b) { return a + b; });
}

void finish_zeros(Tensor<Number> output, Positions positions, ConvolutionFinish finish) {
  if_ (!positions.exists()) return;
  const Coordinates at = positions.own();
  const Number zero(sum_type_of(output.element_type()), 0);
  output[at] = cast(output.element_type(), finish(zero, {at.begin() + 1, at.end() - 1},
                                                  (at[0] * output.shape(-1)) + at.back()));
}

/// As `run`, but the sums may have no terms.
void run_or_clear(const Checker& check, const Stream& stream, const ConvolutionProblem& problem,
                  const std::string& algorithm) {
  if (problem.output.size() == 0) return;
  if (problem.input.size() != 0 && problem.weights.size() != 0)
    return run(check, stream, problem, algorithm);
  if (!problem.bias && !problem.epilogue) return fill(stream, problem.output, 0);
  const auto [positions, grid] = Positions::of(target_of(stream), problem.output);
  launch<finish_zeros>(stream, grid, problem.output, positions, ConvolutionFinish::of(problem));
}

/// Calls `visit` for each phase of the axes from `axis` on. `problem` has the forward pass's axes
/// there.
void for_each_phase(const ConvolutionProblem& problem, int axis,
                    const std::function<void(const ConvolutionProblem&)>& visit) {
  if (axis == problem.axes()) return visit(problem);
  const auto [start, stride, dilation, first, step] = problem.space[axis];
  const auto extent = static_cast<std::int64_t>(problem.output.shape()[axis + 2]);
  const auto taps = static_cast<std::int64_t>(problem.weights.shape()[axis + 2]);
  const std::int64_t common = std::gcd(stride, dilation);
  const std::int64_t period = stride / common;
  const auto count_from = [](std::int64_t begin, std::int64_t end, std::int64_t each) {
    return begin < end ? ((end - begin - 1) / each) + 1 : 0;
  };
  for (std::int64_t phase = 0; phase < std::min(stride, extent); ++phase) {
    std::int64_t tap = 0;
    while (tap < taps && (phase - start - (tap * dilation)) % stride != 0) ++tap;
    ConvolutionProblem part = problem;
    part.weights = problem.weights.slice(axis + 2, tap, count_from(tap, taps, period), period);
    part.output = problem.output.slice(axis + 2, phase, count_from(phase, extent, stride), stride);
    part.space[axis] = {(phase - start - (tap * dilation)) / stride, 1, -dilation / common,
                        static_cast<std::uint64_t>(phase), static_cast<std::uint64_t>(stride)};
    for_each_phase(part, axis + 1, visit);
  }
}

}  // namespace

AnyTensor channels_first(const AnyTensor& channels_last) {
  if (channels_last.rank() < 2)
    Checker{"channels_first"}.refuse("the tensor is " + describe(channels_last) +
                                     ", but needs a batch and channels");
  std::vector<int> order(channels_last.rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return channels_last.permute(order);
}

Dimensions convolution_shape(const Dimensions& input, const Dimensions& weights,
                             const ConvolutionOptions& options) {
  return geometry_of({"convolution_shape"}, input, weights, options).output;
}

void convolve(const Stream& stream, const AnyTensor& input, const AnyTensor& weights,
              const AnyTensor& output, const ConvolutionOptions& options) {
  base::with_headroom([&] {
    const Checker check{"convolve"};
    const Geometry geometry = geometry_of(check, input.shape(), weights.shape(), options);
    check.shape("the output", output, geometry.output);
    const Type operand =
        check_tensors(check, {"the input", input}, {"the tensor of weights", weights},
                      {"the output", output}, options);
    const LibraryCall call(stream, check.function, {input, weights});
    run_or_clear(check, stream,
                 {.input = by_groups(input, options.groups),
                  .weights = axis_last(split_axis(weights, 0, options.groups), 2),
                  .output = by_groups(output, options.groups),
                  .space = geometry.space,
                  .operand = operand,
                  .bias = options.bias,
                  .epilogue = options.epilogue},
                 options.algorithm);
  });
}

void convolve_input_gradient(const Stream& stream, const AnyTensor& output_gradient,
                             const AnyTensor& weights, const AnyTensor& input_gradient,
                             const ConvolutionOptions& options) {
  base::with_headroom([&] {
    const Checker check{"convolve_input_gradient"};
    const Geometry geometry = geometry_of(check, input_gradient.shape(), weights.shape(), options);
    check.shape("the gradient of the output", output_gradient, geometry.output);
    const Type operand = check_tensors(check, {"the gradient of the output", output_gradient},
                                       {"the tensor of weights", weights},
                                       {"the gradient of the input", input_gradient}, options);
    const LibraryCall call(stream, check.function, {output_gradient, weights});
    ConvolutionProblem all{.input = by_groups(output_gradient, options.groups),
                           .weights = axis_last(split_axis(weights, 0, options.groups), 1),
                           .output = by_groups(input_gradient, options.groups),
                           .space = geometry.space,
                           .operand = operand,
                           .bias = options.bias,
                           .epilogue = options.epilogue};
    for_each_phase(all, 0, [&](const ConvolutionProblem& phase) {
      run_or_clear(check, stream, phase, options.algorithm);
    });
  });
}

void convolve_weight_gradient(const Stream& stream, const AnyTensor& input,
                              const AnyTensor& output_gradient, const AnyTensor& weight_gradient,
                              const ConvolutionOptions& options) {
  base::with_headroom([&] {
    const Checker check{"convolve_weight_gradient"};
    const Geometry geometry = geometry_of(check, input.shape(), weight_gradient.shape(), options);
    check.shape("the gradient of the output", output_gradient, geometry.output);
    if (options.bias || options.epilogue)
      check.refuse(
          "it takes no bias and no epilogue: for a bias's gradient, reduce that of the output");
    const Type operand =
        check_tensors(check, {"the input", input}, {"the gradient of the output", output_gradient},
                      {"the gradient of the weights", weight_gradient}, options);
    if (input.size() == 0 || output_gradient.size() == 0) return fill(stream, weight_gradient, 0);
    const LibraryCall call(stream, check.function, {input, output_gradient});
    run(check, stream,
        {.input = by_groups(input, options.groups),
         .weights = axis_last(split_axis(weight_gradient, 0, options.groups), 2),
         .output = by_groups(output_gradient, options.groups),
         .space = geometry.space,
         .operand = operand,
         .finds_weights = true},
        options.algorithm);
  });
}

std::vector<std::string> convolution_algorithms(const Stream& stream, Type type,
                                                const ConvolutionOptions& options) {
  return names_of(named_candidates(stream.device().properties(),
                                   operand_of({"convolution_algorithms"}, type, options)));
}

}  // namespace cubist::kernels
