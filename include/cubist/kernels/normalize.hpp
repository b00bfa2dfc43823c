#pragma once

// Softmax and norms of floats, along one axis. The output has the input's shape and any float type.
// They compute in `F32`, or in `F64` if the input or the output holds that.

#include <optional>

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

struct SoftmaxOptions {
  int axis = -1;
  bool logarithm = false;  ///< Gives the logarithms of the probabilities.
};

/// `exp(x - max(x)) / sum(exp(x - max(x)))`.
CUBIST_API void softmax(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                        const SoftmaxOptions& options = {});

struct NormOptions {
  int axis = -1;
  double epsilon = 1e-5;
  /// These have one axis, as long as the normalised one.
  std::optional<AnyTensor> weight{};
  std::optional<AnyTensor> bias{};
};

/// `(x - mean) / sqrt(variance + epsilon) * weight + bias`, with the population's variance.
CUBIST_API void layer_norm(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                           const NormOptions& options = {});

/// `x / sqrt(mean(x * x) + epsilon) * weight + bias`.
CUBIST_API void rms_norm(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                         const NormOptions& options = {});

}  // namespace cubist::kernels
