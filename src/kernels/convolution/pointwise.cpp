// A convolution of one tap, which reads each pixel once, is a matrix product.

#include "cubist/kernels/matmul.hpp"
#include "kernels/convolution/problem.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

/// The product has a row for each pixel; or if it is swapped, a matrix for each image and a column
/// for each pixel.
struct PointwiseEpilogue {
  ConvolutionFinish finish;
  std::vector<Divisor> pixels;
  Index in_image;
  Comptime<bool> is_swapped;

  Vec<Number> operator()(Vec<Number> sums, const Index& batch, const Index& row,
                         const Index& column) const {
    for (int lane = 0; lane < sums.width(); ++lane) {
      const Index pixel = is_swapped ? (batch * in_image) + column + lane : row;
      sums[lane] = finish(sums[lane], unflatten(pixel, pixels), is_swapped ? row : column + lane);
    }
    return sums;
  }
};

bool is_pointwise(const ConvolutionProblem& problem) {
  return problem.groups() == 1 && problem.taps() == 1 &&
         inner_axes(problem.input, 1) == inner_axes(problem.output, 1) &&
         std::ranges::all_of(problem.space, [](const SpaceAxis& axis) {
           return axis.start == 0 && axis.stride == 1;
         });
}

}  // namespace

bool convolve_by_matmul(const Stream& stream, const ConvolutionProblem& problem) {
  if (!is_pointwise(problem)) return false;
  const bool is_swapped = last_stride(problem.output) != 1 && !problem.finds_weights;
  const std::uint64_t batches = is_swapped ? problem.input.shape()[1] : 1;
  const std::uint64_t pixels = problem.pixels() / batches;
  const std::optional<AnyTensor> input =
      reshaped(problem.input, {batches, pixels, problem.channels()});
  const std::optional<AnyTensor> output =
      reshaped(problem.output, {batches, pixels, problem.outputs()});
  if (!input || !output || input->buffer().overlaps(output->buffer()) ||
      (problem.finds_weights && problem.weights.buffer().overlaps(input->buffer())) ||
      problem.weights.buffer().overlaps(output->buffer()))
    return false;
  const AnyTensor weights = problem.weights.reshape({1, problem.outputs(), problem.channels()});
  MatmulOptions options{.tf32 = problem.operand == type_of<Tf32>};
  if (problem.bias || problem.epilogue) {
    options.epilogue =
        PointwiseEpilogue{ConvolutionFinish::of(problem), divisors(inner_axes(problem.output, 1)),
                          pixels, is_swapped};
  }
  if (problem.finds_weights) {
    matmul(stream, transposed(*output), *input, weights, options);
  } else if (is_swapped) {
    matmul(stream, weights, transposed(*input), transposed(*output), options);
  } else {
    matmul(stream, *input, transposed(weights), *output, options);
  }
  return true;
}

}  // namespace cubist::kernels
