// kernels::matmul against oneDNN, and against PyTorch, which brings MKL.

#include "cpu/matmul.hpp"

#include <array>
#include <cstdio>

#include <cubist/kernels/matmul.hpp>

#include "cpu/onednn.hpp"
#include "torch_peer.hpp"

namespace cubist::bench {
namespace {

using enum Element;
/// One row times weights in the layout of a linear layer, as in decoding.
constexpr std::array<MatmulCase, 4> cases{{
    {"matmul-f32-2048", 0.85, f32, 2048, 2048, 2048, "nn", "cpu"},
    {"matmul-bf16-2048", 0.85, bf16, 2048, 2048, 2048, "nn", "cpu"},
    {"matmul-f32-1x14336x4096", 0.85, f32, 1, 14336, 4096, "nt", "cpu"},
    {"matmul-bf16-1x14336x4096", 0.85, bf16, 1, 14336, 4096, "nt", "cpu"},
}};

Peer onednn_peer(const Device& device, const MatmulCase& c) {
  const std::string name = OneDnnMatmul::name();
  const Product p(device, c);
  const auto matmul = std::make_shared<OneDnnMatmul>(p.a, p.b, p.out);
  (*matmul)();
  HostCopy found(p.out);
  matmul->read_output(found);
  p.require_right(name, found);
  return {name, batch_of([matmul] { (*matmul)(); })};
}

std::vector<Row> time_case(const Device& device, const MatmulCase& c) {
  const std::vector<Peer> peers = matmul_peers(device, c);
  if (peers.empty()) throw Skipped("none of its peers runs here");
  const Product p(device, c);
  const auto ours = [&] {
    kernels::matmul(device, p.a, p.b, p.out);
    device.sync();
  };
  ours();
  p.require_right("Cubist", HostCopy(p.out));

  const Fastest fastest = time_beside(ours, peers);
  if (c.m == 1) return {bandwidth_row(c.name, fastest, p.b.buffer().size_bytes(), c.target)};
  Row row = bandwidth_row(c.name, fastest, 2.0 * static_cast<double>(c.m * c.n * c.k), c.target);
  row.unit = "GF/s";
  return {row};
}

const bool registered = [] {
  for (const MatmulCase& c : cases) {
    benchmarks().push_back(
        {c.name, c.backend, [&c](const Device& device) { return time_case(device, c); }});
  }
  return true;
}();

}  // namespace

std::vector<Peer> matmul_peers(const Device& device, const MatmulCase& c) {
  if (is_held_to_avx2(device)) {
    setenv("ONEDNN_MAX_CPU_ISA", "AVX2", 1);
    setenv("MKL_ENABLE_INSTRUCTIONS", "AVX2", 1);
    setenv("ATEN_CPU_CAPABILITY", "avx2", 1);
  }
  const auto torch = std::make_shared<TorchPeer>(
      device, "matmul",
      std::vector<std::int64_t>{static_cast<std::int64_t>(c.m), static_cast<std::int64_t>(c.n),
                                static_cast<std::int64_t>(c.k), c.order[1] == 't',
                                c.factor == bf16});
  std::vector<Peer> peers;
  const auto add_if_it_runs = [&](const char* library, const auto& make) {
    try {
      peers.push_back(make());
    } catch (const Skipped& reason) {
      std::fprintf(stderr, "%s: %s is skipped: %s\n", c.name, library, reason.what());
    }
  };
  add_if_it_runs("oneDNN", [&] { return onednn_peer(device, c); });
  add_if_it_runs("PyTorch", [&] {
    torch->wait_until_ready();
    return Peer{"PyTorch", [torch](int count) { return torch->seconds_each(count); }};
  });
  return peers;
}

}  // namespace cubist::bench
