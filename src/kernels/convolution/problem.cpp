#include "kernels/convolution/problem.hpp"

namespace cubist::kernels {

Work ConvolutionProblem::work() const {
  const auto bytes = [](const AnyTensor& tensor) {
    return static_cast<double>(tensor.size() * tensor.element_type().bytes());
  };
  return {.bytes = bytes(input) + bytes(weights) + bytes(output),
          .operations = 2 * static_cast<double>(pixels()) * static_cast<double>(weights.size()),
          .element = operand.element};
}

Dimensions inner_axes(const AnyTensor& tensor, int first) {
  return std::span(tensor.shape().begin() + first, tensor.shape().end() - 1);
}

Taps Taps::of(const ConvolutionProblem& problem) {
  Taps taps;
  for (const SpaceAxis& axis : problem.space)
    taps.axes.push_back({axis.start, axis.stride, axis.dilation});
  return taps;
}

Index Taps::of_output(std::size_t axis, const Index& output) const {
  return cast<Index>(axes[axis].start + (cast<I32>(output) * axes[axis].stride));
}

Index Taps::of_tap(std::size_t axis, const Index& tap) const {
  return cast<Index>(cast<I32>(tap) * axes[axis].dilation);
}

ConvolutionFinish ConvolutionFinish::of(const ConvolutionProblem& problem) {
  ConvolutionFinish finish{problem.bias, problem.epilogue, {}};
  if (!problem.epilogue) return finish;
  finish.firsts_and_steps.push_back({problem.first_batch, 1});
  for (const SpaceAxis& axis : problem.space)
    finish.firsts_and_steps.push_back({axis.first, axis.step});
  return finish;
}

Number ConvolutionFinish::operator()(const Number& sum, const Coordinates& pixel,
                                     const Index& channel) const {
  const Number biased = bias ? sum + cast(sum.type(), (*bias)[channel]) : sum;
  if (!epilogue) return biased;
  Coordinates position;
  for (std::size_t axis = 0; axis < pixel.size(); ++axis) {
    position.push_back(firsts_and_steps[axis][0] + (pixel[axis] * firsts_and_steps[axis][1]));
    if (axis == 0) position.push_back(channel);
  }
  return cast(sum.type(), call([&] { return epilogue(biased, position); }));
}

}  // namespace cubist::kernels
