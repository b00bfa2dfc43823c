#pragma once

// A convolution as its algorithms see it. The gradient of the input is one too: with a stride of s,
// every s-th input gets the taps of one *phase*, as a convolution whose stride is 1 and whose taps
// run backwards.

#include "cubist/kernels/convolution.hpp"
#include "cubist/tiles.hpp"
#include "kernels/dispatch/tile_products.hpp"

namespace cubist::kernels {

/// Output `o` reads the input at `start + o * stride + tap * dilation`.
struct SpaceAxis {
  std::int64_t start;
  std::int64_t stride;
  std::int64_t dilation;
  /// Output `o` is the user's `first + o * step`.
  std::uint64_t first = 0;
  std::uint64_t step = 1;
};

struct ConvolutionProblem {
  [[nodiscard]] int axes() const { return input.rank() - 3; }
  [[nodiscard]] std::uint64_t groups() const { return input.shape()[0]; }
  /// Of one group.
  [[nodiscard]] std::uint64_t channels() const { return input.shape()[-1]; }
  [[nodiscard]] std::uint64_t outputs() const { return output.shape()[-1]; }
  /// Of all batches.
  [[nodiscard]] std::uint64_t pixels() const { return output.size() / groups() / outputs(); }
  [[nodiscard]] std::uint64_t taps() const {
    return weights.size() / groups() / outputs() / channels();
  }
  [[nodiscard]] Work work() const;

  // None is empty.
  AnyTensor input;    ///< `{groups, batches, space..., channels}`
  AnyTensor weights;  ///< `{groups, outputs, taps..., channels}`
  AnyTensor output;   ///< `{groups, batches, space..., outputs}`
  std::vector<SpaceAxis> space;
  Type operand;
  bool finds_weights = false;     ///< Whether `weights` is written, with the gradient for `output`.
  std::uint64_t first_batch = 0;  ///< Among the user's.
  std::optional<AnyTensor> bias{};
  ConvolutionEpilogue epilogue{};
};

/// The axes of a tensor from `first` on, up to the last.
Dimensions inner_axes(const AnyTensor& tensor, int first);

/// A kernel's parameter: where a tap of an output reads.
struct Taps {
  static Taps of(const ConvolutionProblem& problem);

  /// @{
  /// The two parts of a position in the input, which wraps if it is negative.
  [[nodiscard]] Index of_output(std::size_t axis, const Index& output) const;
  [[nodiscard]] Index of_tap(std::size_t axis, const Index& tap) const;
  /// @}

  struct Axis {
    I32 start;
    I32 stride;
    I32 dilation;
  };
  std::vector<Axis> axes;
};

/// A kernel's parameter: the bias and the epilogue.
struct ConvolutionFinish {
  static ConvolutionFinish of(const ConvolutionProblem& problem);

  [[nodiscard]] bool changes_sums() const { return bias || epilogue; }
  /// `pixel` is a batch and a position in space. `channel` counts all groups.
  Number operator()(const Number& sum, const Coordinates& pixel, const Index& channel) const;

  std::optional<Tensor<const Number>> bias;
  ConvolutionEpilogue epilogue;
  std::vector<std::array<Index, 2>> firsts_and_steps;  ///< Of the batch and of space.
};

using ConvolutionCandidates = Candidates<ConvolutionProblem>;

/// Implicit GEMM with this tiling.
void convolve_in_tiles(const Stream& stream, const ConvolutionProblem& problem,
                       const Tiling& tiling);
/// The sizes of that product.
ProductSize product_size(const ConvolutionProblem& problem);
/// A unit for each result, as for depthwise convolution.
void convolve_directly(const Stream& stream, const ConvolutionProblem& problem);
/// False if it is no plain matrix product, as a 1 x 1 convolution may be.
bool convolve_by_matmul(const Stream& stream, const ConvolutionProblem& problem);

}  // namespace cubist::kernels
