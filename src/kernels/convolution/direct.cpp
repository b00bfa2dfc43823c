// A unit for each result, for groups that are too small for a matrix product. The groups are the
// last axis here, so that a depthwise convolution with channels last takes them in vectors.

#include "cubist/kernels/map.hpp"
#include "cubist/kernels/reduce.hpp"
#include "kernels/convolution/problem.hpp"
#include "kernels/dispatch/launch.hpp"
#include "kernels/numerics/summation.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/positions.hpp"

namespace cubist::kernels {
namespace {

using Vectors = Tensor<const Vec<Number>>;

/// The sum of `term(at)` over the taps from `axis` on that are inside the input. Each axis has a
/// sum of its own, which keeps the chains of additions short.
Vec<Number> sum_over_taps(const Taps& taps, const Vectors& input, const Vectors& weights,
                          const Coordinates& output, std::size_t axis, Coordinates& in_input,
                          Coordinates& in_weights) {
  const Type type = sum_type_of(input.element_type().lane()).with_width(input.element_type().width);
  const auto place = static_cast<int>(axis + 1);
  Vec<Number> sum(type, 0);
  for (const Index k : range(weights.shape(place))) {
    in_weights[place] = k;
    if (axis == taps.axes.size()) {
      in_input[place] = k;
      sum += cast(type, input[in_input]) * cast(type, weights[in_weights]);
      continue;
    }
    in_input[place] = taps.of_output(axis, output[place]) + taps.of_tap(axis, k);
    if_ (in_input[place] < input.shape(place))
      sum += sum_over_taps(taps, input, weights, output, axis + 1, in_input, in_weights);
  }
  return sum;
}

/// `input {batch, space..., channels, groups}`, and the others likewise.
void convolution_direct(Vectors input, Vectors weights, Tensor<Vec<Number>> output,
                        Positions positions, Taps taps, ConvolutionFinish finish) {
  start_early();
  if_ (!positions.exists()) return;
  const Coordinates at = positions.own();
  const Index& channel = at[at.size() - 2];
  Coordinates in_input = at;
  Coordinates in_weights = at;
  in_weights[0] = channel;
  Vec<Number> sums = sum_over_taps(taps, input, weights, at, 0, in_input, in_weights);
  for (int lane = 0; finish.changes_sums() && lane < sums.width(); ++lane) {
    const Index group = (at.back() * sums.width()) + lane;
    sums[lane] =
        finish(sums[lane], {at.begin(), at.end() - 2}, (group * output.shape(-2)) + channel);
  }
  output[at] = cast(output.element_type(), sums);
}

/// `parts` has a first axis more than the weights. Part `p` takes every so many pixels from the
/// `p`th.
void weight_gradient_direct(Vectors input, Vectors gradient, Tensor<Vec<Number>> parts,
                            Positions positions, Taps taps, std::vector<Divisor> pixels,
                            Index count) {
  start_early();
  if_ (!positions.exists()) return;
  const Coordinates at = positions.own();
  const Type type = parts.element_type();
  Vec<Number> sum(type, 0);
  for (const Index pixel : range(at[0], count, parts.shape(0))) {
    Coordinates in_output = unflatten(pixel, pixels);
    Coordinates in_input{in_output[0]};
    for (std::size_t axis = 0; axis < taps.axes.size(); ++axis)
      in_input.push_back(taps.of_output(axis, in_output[axis + 1]) +
                         taps.of_tap(axis, at[axis + 2]));
    in_input.insert(in_input.end(), at.end() - 2, at.end());
    in_output.push_back(at[1]);
    in_output.push_back(at.back());
    if_ (input.contains(in_input))
      sum += cast(type, input[in_input]) * cast(type, gradient[in_output]);
  }
  parts[at] = sum;
}

void find_weight_gradient(const Stream& stream, const ConvolutionProblem& problem,
                          const AnyTensor& input, const AnyTensor& gradient, int width) {
  constexpr std::uint64_t enough_units = 1 << 18;
  constexpr std::uint64_t shortest_part = 16;
  const AnyTensor weights = axis_last(problem.weights, 0);
  const std::uint64_t pixels = problem.pixels();
  const std::uint64_t count =
      std::max(std::min(enough_units * width / weights.size(), pixels / shortest_part),
               divide_up(pixels, product_block));
  // Neighbouring units take neighbouring channels, or else neighbouring pixels.
  const bool has_channels_last =
      last_stride(input) * problem.groups() <= input.strides()[problem.axes()];
  Dimensions shape = has_channels_last ? Dimensions{count} : Dimensions{};
  for (const std::uint64_t extent : weights.shape()) shape.push_back(extent);
  if (!has_channels_last) shape.push_back(count);
  AnyTensor parts = empty(stream, sum_type_of(problem.operand), shape);
  for (int turn = 0; !has_channels_last && turn < weights.rank(); ++turn)
    parts = axis_last(parts, 0);
  const auto [positions, grid] = Positions::of(target_of(stream), parts, width);
  launch_unchecked<weight_gradient_direct>.doing(problem.work())(
      stream, grid, input.vectorized(width), gradient.vectorized(width), parts.vectorized(width),
      positions, Taps::of(problem), divisors(inner_axes(problem.output, 1)), pixels);
  reduce(stream, parts, weights, Reduction::sum, {.axes = {0}});
}

}  // namespace

void convolve_directly(const Stream& stream, const ConvolutionProblem& problem) {
  const AnyTensor input = axis_last(problem.input, 0);
  const AnyTensor output = axis_last(problem.output, 0);
  const Target& target = target_of(stream);
  const int widest = planes_are_registers(target)
                         ? 1
                         : vector_bytes / static_cast<int>(input.element_type().bytes());
  const int width = std::min(aligned_width(input, widest), aligned_width(output, widest));
  if (problem.finds_weights) return find_weight_gradient(stream, problem, input, output, width);
  AnyTensor weights = axis_last(problem.weights, 0);
  if (last_stride(output) == 1 &&
      (last_stride(weights) != 1 || aligned_width(weights, width) != width))
    weights = cast(stream, weights, weights.element_type());
  const auto [positions, grid] = Positions::of(target, output, width);
  launch_with<convolution_direct>(static_cast<bool>(problem.epilogue), problem.work(), stream, grid,
                                  input.vectorized(width), weights.vectorized(width),
                                  output.vectorized(width), positions, Taps::of(problem),
                                  ConvolutionFinish::of(problem));
}

}  // namespace cubist::kernels
