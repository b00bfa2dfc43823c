#pragma once

/// @file
/// Softmax, LayerNorm and RMSNorm, along one axis. The output has the input's shape and any float
/// type. They compute in `F32`, or in `F64` if the input or the output holds that.

#include <optional>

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

}  // namespace cubist::kernels
