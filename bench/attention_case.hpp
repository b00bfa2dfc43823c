#pragma once

// An attention to time on any device: its sizes, its random operands and the check of a result.

#include <algorithm>
#include <vector>

#include "random_tensor.hpp"

namespace cubist::bench {

/// Which of its kernels PyTorch may use.
enum class TorchAttention : std::uint8_t { any, cudnn, flash };

struct AttentionCase {
  std::uint64_t batches;
  std::uint64_t heads;
  std::uint64_t key_heads;
  std::uint64_t queries;
  std::uint64_t keys;
  bool causal = false;  ///< Only with as many queries as keys.
  std::uint64_t head_size = 128;
  Element element = Element::bf16;

  /// For `TorchPeer`.
  [[nodiscard]] std::vector<std::int64_t> torch_sizes(TorchAttention kernels) const {
    const std::uint64_t type = element == Element::f32 ? 0 : element == Element::f16 ? 1 : 2;
    const std::vector<std::uint64_t> all{batches, heads, key_heads,
                                         queries, keys,  head_size,
                                         causal,  type,  static_cast<std::uint64_t>(kernels)};
    return {all.begin(), all.end()};
  }
  [[nodiscard]] double operations() const {
    return (causal ? 2.0 : 4.0) * static_cast<double>(batches * heads * queries * keys * head_size);
  }
};

/// A case's tensors, and some rows of its result in double precision.
class Attention {
 public:
  Attention(const Device& device, const AttentionCase& c)
      : q(random_tensor(device, Type{c.element}, {c.batches, c.heads, c.queries, c.head_size})),
        k(random_tensor(device, Type{c.element}, {c.batches, c.key_heads, c.keys, c.head_size})),
        v(random_tensor(device, Type{c.element}, k.shape())),
        out(device.zeros(Type{c.element}, q.size()), q.shape()),
        positions_(sample_positions(out.shape(), c.queries == 1 ? 4 : 16)) {
    for (const Dimensions& at : positions_) expected_.push_back(row_at(c, at));
  }

  void require_right(const std::string& whose) const {
    const HostCopy found(out);
    for (std::size_t row = 0; row < positions_.size(); ++row) {
      const double largest =
          std::max(std::ranges::max(expected_[row]), -std::ranges::min(expected_[row]));
      Dimensions at = positions_[row];
      for (at[3] = 0; at[3] < out.shape()[3]; ++at[3])
        require_within(whose, at, found[at], expected_[row][at[3]], largest / 64);
    }
  }

  AnyTensor q;
  AnyTensor k;
  AnyTensor v;
  AnyTensor out;

 private:
  [[nodiscard]] std::vector<double> row_at(const AttentionCase& c, const Dimensions& at) const {
    const auto head_of = [&](const AnyTensor& tensor, std::uint64_t head) {
      return HostCopy(tensor.slice(0, at[0], 1).slice(1, head, 1));
    };
    const HostCopy queries = head_of(q, at[1]);
    const HostCopy keys = head_of(k, at[1] / (c.heads / c.key_heads));
    const HostCopy values = head_of(v, at[1] / (c.heads / c.key_heads));
    std::vector<double> query(c.head_size);
    for (std::uint64_t d = 0; d < c.head_size; ++d) query[d] = queries[{0, 0, at[2], d}];
    std::vector<double> row(c.head_size);
    double total = 0;
    for (std::uint64_t key = 0; key < (c.causal ? at[2] + 1 : c.keys); ++key) {
      double score = 0;
      for (std::uint64_t d = 0; d < c.head_size; ++d)
        score += query[d] * keys.element((key * c.head_size) + d);
      const double weight = std::exp(score / std::sqrt(static_cast<double>(c.head_size)));
      total += weight;
      for (std::uint64_t d = 0; d < c.head_size; ++d)
        row[d] += weight * values.element((key * c.head_size) + d);
    }
    for (double& sum : row) sum /= total;
    return row;
  }

  std::vector<Dimensions> positions_;
  std::vector<std::vector<double>> expected_;
};

}  // namespace cubist::bench
