#pragma once

/// @file
/// Softmax, LayerNorm and RMSNorm, along one axis, with their gradients, and cross-entropy. The
/// output has the input's shape and any float type. They compute in `F32`, or in `F64` if the input
/// or the output holds that.

#include <cstdint>
#include <optional>

#include "cubist/location.hpp"
#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// For `softmax`.
struct SoftmaxOptions {
  int axis = -1;           ///< The axis that sums to 1; -1 is the last.
  bool logarithm = false;  ///< Gives the log-softmax.
};

/// `exp(x - max(x)) / sum(exp(x - max(x)))`.
CUBIST_API void softmax(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                        const SoftmaxOptions& options = {});

/// For `layer_norm` and `rms_norm`.
struct NormOptions {
  int axis = -1;          ///< The normalised axis; -1 is the last.
  double epsilon = 1e-5;  ///< Added under the square root.
  /// @{
  /// Gamma and beta. Each has one axis, as long as the normalised one.
  std::optional<AnyTensor> weight{};
  std::optional<AnyTensor> bias{};
  /// @}
};

/// `(x - mean) / sqrt(variance + epsilon) * weight + bias`, with the population's variance.
CUBIST_API void layer_norm(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                           const NormOptions& options = {});

/// `x / sqrt(mean(x * x) + epsilon) * weight + bias`.
CUBIST_API void rms_norm(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                         const NormOptions& options = {});

/// The gradient of `softmax`, from its output. It may take the place of either input.
CUBIST_API void softmax_backward(const Stream& stream, const AnyTensor& output,
                                 const AnyTensor& output_gradient, const AnyTensor& input_gradient,
                                 const SoftmaxOptions& options = {});

/// For the backward passes of the norms. Each gradient has the shape of its tensor.
struct NormGradients {
  AnyTensor output;  ///< This one is read, and the others are written.
  AnyTensor input;   ///< It may take the place of `output`.
  /// @{
  /// Sums over all rows, which are deterministic.
  std::optional<AnyTensor> weight{};
  std::optional<AnyTensor> bias{};
  /// @}
};

/// @{
/// The gradients of a norm with these options. The rows' statistics are found again.
CUBIST_API void layer_norm_backward(const Stream& stream, const AnyTensor& input,
                                    const NormGradients& gradients,
                                    const NormOptions& options = {});
CUBIST_API void rms_norm_backward(const Stream& stream, const AnyTensor& input,
                                  const NormGradients& gradients, const NormOptions& options = {});
/// @}

/// For `cross_entropy`.
struct CrossEntropyOptions {
  /// A target that stands for padding. Its loss and its gradient are 0.
  std::optional<std::int64_t> ignored = -100;
  double label_smoothing = 0;  ///< The share of each target that is spread over all classes.
  /// An output: the gradient of the losses' sum by the logits, which it may replace.
  std::optional<AnyTensor> gradient{};
  double gradient_scale = 1;  ///< Multiplies that, as for a mean over the batch.
};

/// `losses {...} = -log_softmax(logits {..., classes})[targets {...}]`, and its gradient, in one
/// kernel. A target that is no class is an error at the next read or sync.
CUBIST_API void cross_entropy(const Stream& stream, const AnyTensor& logits,
                              const AnyTensor& targets, const AnyTensor& losses,
                              const CrossEntropyOptions& options = {},
                              Location where = Location::current());

}  // namespace cubist::kernels
