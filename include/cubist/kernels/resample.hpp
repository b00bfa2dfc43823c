#pragma once

/// @file
/// Pooling and interpolation, with their gradients. Tensors are of floats, and have
/// the axes `{batch, channels, space...}`, with one to three of space and any strides. Gradients
/// are deterministic.

#include <cstdint>
#include <optional>

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// What a window gives.
enum class Pooling : std::uint8_t {
  max,   ///< NaN if an element is. The gradient goes to the first of the greatest.
  mean,  ///< Of the elements inside the input, unless `counts_padding`.
};

/// For `pool`. Each list has a number for each axis of space, or one for all.
struct PoolOptions {
  /// The taps. With none, the pooling is adaptive: the windows divide the input among the outputs.
  std::optional<Dimensions> window{};
  std::optional<Dimensions> stride{};  ///< By default the window.
  Dimensions padding = 0;              ///< On both sides, up to half the window.
  Dimensions dilation = 1;             ///< From one tap to the next.
  bool counts_padding = false;         ///< Whether a mean counts the padding, as zeros.
};

/// The output's extent along each axis may be rounded down, or up as with PyTorch's `ceil_mode`.
CUBIST_API void pool(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                     Pooling pooling, const PoolOptions& options = {});

/// The gradient of `pool`.
CUBIST_API void pool_backward(const Stream& stream, const AnyTensor& input,
                              const AnyTensor& output_gradient, const AnyTensor& input_gradient,
                              Pooling pooling, const PoolOptions& options = {});

/// How `interpolate` finds values between the input's. Past its edges the last ones repeat.
enum class Interpolation : std::uint8_t {
  nearest,        ///< Output `o` takes input `floor(o * inputs / outputs)`.
  nearest_exact,  ///< The input whose centre is nearest, as in PIL.
  linear,         ///< Bilinear or trilinear with more axes.
  cubic,          ///< Keys's cubic, with a = -0.75.
};

/// For `interpolate`.
struct InterpolateOptions {
  Interpolation method = Interpolation::linear;  ///< The filter. None is widened against aliasing.
  /// For `linear` and `cubic`: whether the centres of the first and last elements meet, not their
  /// edges.
  bool align_corners = false;
};

/// Resizes the input to the output's extents.
CUBIST_API void interpolate(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                            const InterpolateOptions& options = {});

/// The gradient of `interpolate`.
CUBIST_API void interpolate_backward(const Stream& stream, const AnyTensor& output_gradient,
                                     const AnyTensor& input_gradient,
                                     const InterpolateOptions& options = {});

}  // namespace cubist::kernels
