// kernels::attention against cuDNN, and its decoding against the speed of memory.

#include <algorithm>

#include <cubist/kernels/attention.hpp>

#include "cuda/algorithms.hpp"
#include "cuda/peer.hpp"
#include "random_tensor.hpp"
#include "torch_peer.hpp"

namespace cubist::bench {
namespace {

struct Sizes {
  std::uint64_t batches;
  std::uint64_t heads;
  std::uint64_t key_heads;
  std::uint64_t queries;
  std::uint64_t keys;
  bool causal = false;
  std::uint64_t head_size = 128;
  Element element = Element::bf16;
};

class Attention {
 public:
  Attention(const Device& device, Sizes s)
      : device_(device),
        q_(random_tensor(device, Type{s.element}, {s.batches, s.heads, s.queries, s.head_size})),
        k_(random_tensor(device, Type{s.element}, {s.batches, s.key_heads, s.keys, s.head_size})),
        v_(random_tensor(device, Type{s.element}, k_.shape())),
        out_(device.zeros(Type{s.element}, q_.size()), q_.shape()),
        options_{.causal = s.causal},
        positions_(sample_positions(out_.shape(), s.queries == 1 ? 4 : 16)) {
    for (const Dimensions& at : positions_) expected_.push_back(row_at(s, at));
  }

  [[nodiscard]] std::vector<std::string> algorithms() const {
    return algorithms_to_time(kernels::attention_algorithms(device_, q_, k_, v_, out_, options_));
  }

  /// Checks the algorithm's results first.
  Times time(const std::string& algorithm, const Batch& theirs) {
    options_.algorithm = algorithm;
    const auto ours = [&] { kernels::attention(device_, q_, k_, v_, out_, options_); };
    Stream(device_).clear(out_.buffer());
    ours();
    const HostCopy found(out_);
    for (std::size_t row = 0; row < positions_.size(); ++row) {
      const double largest =
          std::max(std::ranges::max(expected_[row]), -std::ranges::min(expected_[row]));
      Dimensions at = positions_[row];
      for (at[3] = 0; at[3] < out_.shape()[3]; ++at[3])
        require_within("Cubist " + algorithm, at, found[at], expected_[row][at[3]], largest / 64);
    }
    return time_batches(batch_on(device_, ours), theirs, !algorithm.empty());
  }

 private:
  [[nodiscard]] std::vector<double> row_at(Sizes s, const Dimensions& at) const {
    const auto head_of = [&](const AnyTensor& tensor, std::uint64_t head) {
      return HostCopy(tensor.slice(0, at[0], 1).slice(1, head, 1));
    };
    const HostCopy q = head_of(q_, at[1]);
    const HostCopy k = head_of(k_, at[1] / (s.heads / s.key_heads));
    const HostCopy v = head_of(v_, at[1] / (s.heads / s.key_heads));
    std::vector<double> query(s.head_size);
    for (std::uint64_t d = 0; d < s.head_size; ++d) query[d] = q[{0, 0, at[2], d}];
    std::vector<double> row(s.head_size);
    double total = 0;
    for (std::uint64_t key = 0; key < (s.causal ? at[2] + 1 : s.keys); ++key) {
      double score = 0;
      for (std::uint64_t d = 0; d < s.head_size; ++d)
        score += query[d] * k.element((key * s.head_size) + d);
      const double weight = std::exp(score / std::sqrt(static_cast<double>(s.head_size)));
      total += weight;
      for (std::uint64_t d = 0; d < s.head_size; ++d)
        row[d] += weight * v.element((key * s.head_size) + d);
    }
    for (double& sum : row) sum /= total;
    return row;
  }

  Device device_;
  AnyTensor q_;
  AnyTensor k_;
  AnyTensor v_;
  AnyTensor out_;
  kernels::AttentionOptions options_;
  std::vector<Dimensions> positions_;
  std::vector<std::vector<double>> expected_;
};

template <bool Causal, std::uint64_t HeadSize = 128, Element Of = Element::bf16>
std::vector<Row> time_prefill(const Device& device) {
  constexpr Sizes sizes{4, 16, 16, 4096, 4096, Causal, HeadSize, Of};
  TorchPeer torch(
      cuda_beside(device), "attention",
      {sizes.batches, sizes.heads, sizes.keys, sizes.head_size, Causal, Of == Element::bf16});
  Attention ours(device, sizes);
  torch.wait_until_ready();
  constexpr double operations =
      (Causal ? 2 : 4) * sizes.batches * sizes.heads * sizes.queries * sizes.keys * sizes.head_size;
  const double target = device.properties().target.backend == "cuda" ? 0.9 : 0.4;
  std::vector<Row> rows;
  for (const std::string& algorithm : ours.algorithms()) {
    const Times times = ours.time(algorithm, [&](int count) { return torch.seconds_each(count); });
    rows.push_back(throughput_row(
        std::string(HeadSize == 64 ? "attention-64" : "attention") + (Causal ? "-causal" : "-full"),
        "cuDNN", operations, times, HeadSize == 64 ? 0 : target));
    rows.back().note = algorithm;
  }
  return rows;
}

/// The copy is of 256 MB whatever the cache's size, and its time is scaled to the cache's bytes.
std::vector<Row> time_decoding(const Device& device) {
  constexpr std::size_t floats = std::size_t{1} << 26;
  constexpr std::uint64_t keys = 32768;
  const PeerStream stream(device);
  const PeerCopy copy(stream, random_floats(floats, 1));
  std::vector<Row> rows;
  for (const Sizes sizes :
       {Sizes{1, 32, 32, 1, keys}, Sizes{8, 32, 8, 1, keys}, Sizes{1, 32, 8, 1, keys}}) {
    Attention ours(device, sizes);
    const auto bytes =
        static_cast<double>(sizes.batches * sizes.key_heads * keys * sizes.head_size * 4);
    const auto theirs = [&](int count) {
      return seconds_each(std::min(count, 80), copy, [&] { stream.sync(); }) * bytes /
             (8.0 * floats);
    };
    for (const std::string& algorithm : ours.algorithms()) {
      rows.push_back(bandwidth_row("decode-" + std::to_string(sizes.batches) + "x" +
                                       std::to_string(sizes.heads) + "/" +
                                       std::to_string(sizes.key_heads),
                                   PeerCopy::name, bytes, ours.time(algorithm, theirs), 0.8));
      rows.back().note = algorithm;
    }
  }
  return rows;
}

const Registration full({.name = "attention-full", .backend = "cuda", .run = time_prefill<false>});
const Registration causal({.name = "attention-causal",
                           .backend = "cuda",
                           .run = time_prefill<true>});
const Registration narrow({.name = "attention-64-full",
                           .backend = "cuda",
                           .run = time_prefill<false, 64>});
const Registration vulkan({.name = "attention-full",
                           .backend = "vulkan",
                           .run = time_prefill<false, 128, Element::f16>});
const Registration decode({.name = "attention-decode", .backend = "cuda", .run = time_decoding});

}  // namespace
}  // namespace cubist::bench
