#pragma once

// A product by quantised weights, as its algorithms see it.

#include "kernels/matmul/output.hpp"
#include "kernels/tensors/storage.hpp"

namespace cubist::kernels {

struct QuantizedProblem {
  MatmulProblem product;  ///< Its `b` only stands in.
  QuantizedTensor weights;
  AnyTensor out;  ///< With the user's batch axes, to which the weights' broadcast.
  AnyTensor a;
  const MatmulOptions& options;
};

using QuantizedCandidates = Candidates<QuantizedProblem>;

/// The kernels for few rows, which decode the weights in registers.
void add_fused_candidates(const QuantizedProblem& problem, const DeviceProperties& device,
                          QuantizedCandidates& candidates);

/// Whether tensor cores can take both operands' codes.
bool takes_block_scales(const QuantizedTensor& a, const QuantizedTensor& b);
/// For such operands. Those of `product` only stand in.
void multiply_with_block_scales(const Stream& stream, const MatmulProblem& product,
                                const QuantizedTensor& a, const QuantizedTensor& b,
                                const Dimensions& out_shape);

}  // namespace cubist::kernels
