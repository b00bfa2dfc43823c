#include "support/attention_call.hpp"

#include <algorithm>
#include <cmath>

namespace cubist::test {
namespace {

/// Tensor cores take weights that are rounded to the inputs' type.
double error_of_weights(Type type) {
  if (type == type_of<F32>) return 0x1p-16;
  return type == type_of<F16> ? 0x1p-10 : 0x1p-7;
}

}  // namespace

AttentionCall call_of(const Device& device, Type type, AttentionSizes s,
                      const kernels::AttentionOptions& options) {
  return {TestTensor(device, type, {s.batches, s.heads, s.queries, s.size}, 6),
          TestTensor(device, type, {s.batches, s.key_heads, s.keys, s.size}),
          TestTensor(device, type, {s.batches, s.key_heads, s.keys, s.value_size}),
          TestTensor(device, type, {s.batches, s.heads, s.queries, s.value_size}), options};
}

Expected reference(const AttentionCall& c) {
  const Dimensions& shape = c.q.tensor.shape();
  const std::size_t queries = shape[2];
  const std::size_t size = shape[3];
  const std::size_t keys = c.k.tensor.shape()[2];
  const std::size_t width = c.v.tensor.shape()[3];
  const Reals q = c.q.elements(shape);
  const Reals k = c.k.elements(c.k.tensor.shape());
  const Reals v = c.v.elements(c.v.tensor.shape());
  const double scale = c.options.scale.value_or(1 / std::sqrt(std::max<std::size_t>(size, 1)));
  const double slack = error_of_weights(c.q.tensor.element_type());

  Expected expected{Reals(c.out.tensor.size()), Reals(c.out.tensor.size())};
  for (std::size_t row = 0; row < shape[0] * shape[1] * queries; ++row) {
    const std::size_t first = row / queries / (shape[1] / c.k.tensor.shape()[1]) * keys;
    Reals weights;
    for (std::size_t key = 0; key < keys; ++key) {
      if (c.options.causal && key + queries > (row % queries) + keys) break;
      double score = 0;
      for (std::size_t d = 0; d < size; ++d)
        score += q[(row * size) + d] * k[((first + key) * size) + d];
      weights.push_back(score * scale);
    }
    const double maximum = weights.empty() ? 0 : std::ranges::max(weights);
    double total = 0;
    for (double& weight : weights) total += weight = std::exp(weight - maximum);
    for (std::size_t key = 0; key < weights.size(); ++key) {
      for (std::size_t d = 0; d < width; ++d) {
        const double term = weights[key] / total * v[((first + key) * width) + d];
        expected.results[(row * width) + d] += term;
        expected.tolerances[(row * width) + d] += std::abs(term) * slack;
      }
    }
  }
  return expected;
}

}  // namespace cubist::test
