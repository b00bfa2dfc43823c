#pragma once

/// @file
/// Convolution in one to three dimensions, and its gradients. As in PyTorch it is a
/// cross-correlation, and the axes are always in this order:
///
///     input {batch, channels, space...}   weights {outputs, channels / groups, taps...}
///     output {batch, outputs, space...}
///
/// Strides give the layout. Channels-last (NHWC) is the fastest: see `channels_first`.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cubist/lang/function.hpp"
#include "cubist/lang/layout.hpp"
#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// A fused epilogue, such as a residual and an activation. It takes a sum, of `F32` or `F64`, and
/// its position in the output. It may read memory, but must have no effects.
using ConvolutionEpilogue = Function<Number(Number sum, const Coordinates& position)>;

/// For `convolve` and its gradients. Each list has a number for each axis of space, or one for all.
struct ConvolutionOptions {
  Dimensions stride = 1;                      ///< From one output to the next.
  Dimensions padding = 0;                     ///< Zeros on both sides.
  Dimensions dilation = 1;                    ///< From one tap to the next.
  std::optional<Dimensions> padding_after{};  ///< In place of `padding`, on the far side.
  /// Each group of the outputs sees one group of the channels. As many as channels is depthwise.
  std::uint64_t groups = 1;
  bool tf32 = false;  ///< Lets tensor cores take `F32` operands, as in `MatmulOptions`.
  std::optional<AnyTensor> bias{};  ///< Floats, one for each channel of what is written.
  ConvolutionEpilogue epilogue{};   ///< Runs after the bias.
  /// One of `convolution_algorithms`. By default it is autotuned.
  std::string algorithm{};
};

/// A view of `{batch, space..., channels}` as `{batch, channels, space...}`. It serves for weights
/// too.
CUBIST_API AnyTensor channels_first(const AnyTensor& channels_last);

/// The shape of the output.
CUBIST_API Dimensions convolution_shape(const Dimensions& input, const Dimensions& weights,
                                        const ConvolutionOptions& options = {});

/// The input and the weights are both of `F16`, `BF16`, `F32` or `F64`. The output holds any
/// floats, and overlaps neither.
CUBIST_API void convolve(const Stream& stream, const AnyTensor& input, const AnyTensor& weights,
                         const AnyTensor& output, const ConvolutionOptions& options = {});

/// The gradient of the input, which is also the transposed convolution. A bias and an epilogue
/// apply to it.
CUBIST_API void convolve_input_gradient(const Stream& stream, const AnyTensor& output_gradient,
                                        const AnyTensor& weights, const AnyTensor& input_gradient,
                                        const ConvolutionOptions& options = {});

/// The gradient of the weights, which takes no bias and no epilogue. It is deterministic.
CUBIST_API void convolve_weight_gradient(const Stream& stream, const AnyTensor& input,
                                         const AnyTensor& output_gradient,
                                         const AnyTensor& weight_gradient,
                                         const ConvolutionOptions& options = {});

/// The names that `algorithm` may be, for all three functions with operands of this type.
CUBIST_API std::vector<std::string> convolution_algorithms(const Stream& stream, Type type,
                                                           const ConvolutionOptions& options = {});

}  // namespace cubist::kernels
