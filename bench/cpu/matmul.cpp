// kernels::matmul and attention against oneDNN, and against PyTorch, which brings MKL.

#include "cpu/matmul.hpp"

#include <array>
#include <cstdio>

#include <cubist/kernels/matmul.hpp>

#include "cpu/onednn.hpp"
#include "models.hpp"
#include "torch_peer.hpp"

namespace cubist::bench {
namespace {

using enum Element;
constexpr std::array<MatmulCase, 3> cases{{
    {"matmul-f32-2048", 0.85, f32, 2048, 2048, 2048, "nn", "cpu"},
    {"matmul-bf16-2048", 0.8, bf16, 2048, 2048, 2048, "nn", "cpu"},
    {"matmul-i8-2048", 0.8, i8, 2048, 2048, 2048, "nn", "cpu"},
}};

void hold_peers_to(const Device& device) {
  const Target& target = device.properties().target;
  if (is_held_to_avx2(device)) {
    setenv("ONEDNN_MAX_CPU_ISA", "AVX2", 1);
    setenv("MKL_ENABLE_INSTRUCTIONS", "AVX2", 1);
    setenv("ATEN_CPU_CAPABILITY", "avx2", 1);
  } else if (target.simd_bytes == 64 && !target.has(Feature::block_products)) {
    setenv("ONEDNN_MAX_CPU_ISA", "AVX512_CORE_FP16", 1);
    setenv("MKL_ENABLE_INSTRUCTIONS", "AVX512_E3", 1);
  }
}

/// One process serves every case in turn, as it takes seconds to start.
Peer torch_peer(const Device& device, const std::string& name,
                const std::vector<std::int64_t>& sizes) {
  static std::optional<TorchPeer> torch;
  hold_peers_to(device);
  if (torch) {
    torch->switch_to(name, sizes);
  } else {
    torch.emplace(device, name, sizes);
  }
  torch->wait_until_ready();
  return {"PyTorch", [](int count) { return torch->seconds_each(count); }};
}

Peer onednn_peer(const Product& p) {
  const std::string name = OneDnnMatmul::name();
  const auto matmul = std::make_shared<OneDnnMatmul>(p.a, p.b, p.out);
  (*matmul)();
  HostCopy found(p.out);
  matmul->read_output(found);
  p.require_right(name, found);
  return {name, batch_of([matmul] { (*matmul)(); })};
}

Race race_with(const std::vector<Peer>& peers) {
  if (peers.empty()) throw Skipped("none of its peers runs here");
  return [peers](const Task& ours, bool is_sweep) {
    return time_beside(ours, peers, is_sweep ? 3 : 7);
  };
}

std::vector<Row> time_case(const Device& device, const MatmulCase& c) {
  const Product p(device, c);
  const Race race = race_with(matmul_peers(device, c, p));
  const auto ours = [&] {
    kernels::matmul(device, p.a, p.b, p.out);
    device.sync();
  };
  warm_up(ours);
  ours();
  p.require_right("Cubist", HostCopy(p.out));

  const Fastest fastest = race(ours, false);
  Row row = bandwidth_row(c.name, fastest, c.operations(), c.target);
  row.unit = "GF/s";
  return {row};
}

const bool registered = [] {
  for (const ModelSuite& suite : {ModelSuite{"models-f32", f32, 0.95, 0.7},
                                  {"models-bf16", bf16, 0.8, 0},
                                  {"models-i8", i8, 0.8, 0}}) {
    benchmarks().push_back({suite.name, "cpu", [suite](const Device& device) {
                              return time_products(device, suite,
                                                   [&](const MatmulCase& c, const Product& p) {
                                                     return race_with(matmul_peers(device, c, p));
                                                   });
                            }});
  }
  for (const ModelSuite& suite :
       {ModelSuite{"models-attention-f32", f32, 1, 0.7}, {"models-attention-bf16", bf16, 1, 0.7}}) {
    benchmarks().push_back({suite.name, "cpu", [suite](const Device& device) {
                              return time_attentions(device, suite, [&](const AttentionCase& c) {
                                return race_with({torch_peer(device, "attention",
                                                             c.torch_sizes(TorchAttention::any))});
                              });
                            }});
  }
  for (const MatmulCase& c : cases) {
    benchmarks().push_back(
        {c.name, c.backend, [&c](const Device& device) { return time_case(device, c); }});
  }
  return true;
}();

}  // namespace

std::vector<Peer> matmul_peers(const Device& device, const MatmulCase& c, const Product& p) {
  hold_peers_to(device);
  std::vector<Peer> peers;
  const auto add_if_it_runs = [&](const char* library, const auto& make) {
    try {
      peers.push_back(make());
    } catch (const Skipped& reason) {
      std::fprintf(stderr, "%s: %s is skipped: %s\n", c.name, library, reason.what());
    }
  };
  add_if_it_runs("oneDNN", [&] { return onednn_peer(p); });
  // For the narrow types, PyTorch calls oneDNN.
  if (c.factor == f32) {
    const std::vector<std::uint64_t> sizes{c.batches,        c.m, c.n, c.k, c.order[0] == 't',
                                           c.order[1] == 't'};
    add_if_it_runs("PyTorch",
                   [&] { return torch_peer(device, "matmul", {sizes.begin(), sizes.end()}); });
  }
  return peers;
}

}  // namespace cubist::bench
