// kernels::attention against cuDNN, and its decoding against the speed of memory.

#include <algorithm>

#include <cubist/kernels/attention.hpp>

#include "algorithms.hpp"
#include "attention_case.hpp"
#include "cuda/peer.hpp"
#include "torch_peer.hpp"

namespace cubist::bench {
namespace {

std::vector<std::string> algorithms_for(const Device& device, const Attention& a, bool causal) {
  return algorithms_to_time(
      kernels::attention_algorithms(device, a.q, a.k, a.v, a.out, {.causal = causal}));
}

/// Checks the algorithm's results first.
Times time_checked(const Device& device, const Attention& a,
                   const kernels::AttentionOptions& options, const Batch& theirs) {
  const auto ours = [&] { kernels::attention(device, a.q, a.k, a.v, a.out, options); };
  warm_up(ours);
  Stream(device).clear(a.out.buffer());
  ours();
  a.require_right("Cubist " + options.algorithm);
  return time_batches(batch_on(device, ours), theirs, !options.algorithm.empty());
}

template <bool Causal, std::uint64_t HeadSize = 128, Element Of = Element::bf16>
std::vector<Row> time_prefill(const Device& device) {
  constexpr AttentionCase sizes{4, 16, 16, 4096, 4096, Causal, HeadSize, Of};
  TorchPeer torch(cuda_beside(device), "attention", sizes.torch_sizes(TorchAttention::cudnn));
  const Attention ours(device, sizes);
  torch.wait_until_ready();
  const double target = device.properties().target.backend == "cuda" ? 0.9 : 0.4;
  std::vector<Row> rows;
  for (const std::string& algorithm : algorithms_for(device, ours, Causal)) {
    const Times times = time_checked(device, ours, {.causal = Causal, .algorithm = algorithm},
                                     [&](int count) { return torch.seconds_each(count); });
    rows.push_back(throughput_row(
        std::string(HeadSize == 64 ? "attention-64" : "attention") + (Causal ? "-causal" : "-full"),
        "cuDNN", sizes.operations(), times, HeadSize == 64 ? 0 : target));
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
  for (const AttentionCase sizes :
       {AttentionCase{1, 32, 32, 1, keys}, AttentionCase{8, 32, 8, 1, keys},
        AttentionCase{1, 32, 8, 1, keys}}) {
    const Attention ours(device, sizes);
    const auto bytes =
        static_cast<double>(sizes.batches * sizes.key_heads * keys * sizes.head_size * 4);
    const auto theirs = [&](int count) {
      return seconds_each(std::min(count, 80), copy, [&] { stream.sync(); }) * bytes /
             (8.0 * floats);
    };
    for (const std::string& algorithm : algorithms_for(device, ours, false)) {
      rows.push_back(
          bandwidth_row("decode-" + std::to_string(sizes.batches) + "x" +
                            std::to_string(sizes.heads) + "/" + std::to_string(sizes.key_heads),
                        PeerCopy::name, bytes,
                        time_checked(device, ours, {.algorithm = algorithm}, theirs), 0.8));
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
