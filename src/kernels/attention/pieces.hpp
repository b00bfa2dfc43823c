#pragma once

// Attention on tensors that are larger than a binding. The batches are cut, and then the key heads.

#include "kernels/attention/problem.hpp"

namespace cubist::kernels {

/// `gradients` is empty for the forward pass.
using AttentionPiece = std::function<void(const AttentionProblem&,
                                          const std::optional<AttentionGradients>& gradients)>;

/// Calls `run` once if all fit.
void attend_in_pieces(const Stream& stream, const AttentionProblem& problem,
                      const std::optional<AttentionGradients>& gradients,
                      const AttentionPiece& run);

}  // namespace cubist::kernels
