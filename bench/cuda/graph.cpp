// A hundred small launches, each on the result of the last, replayed.

#include <memory>

#include <cubist/runtime/graph.hpp>

#include "cuda/peer_saxpy.hpp"
#include "kernels.hpp"

namespace cubist::bench {
namespace {

constexpr unsigned count = 256;
constexpr int launches = 100;

std::vector<Row> time_graph(const Device& device) {
  const std::vector<float> input = random_floats(count, 1);
  constexpr float a = 0.5F;
  const Buffer<float> x = device.upload(input);
  const Buffer<float> y = device.zeros<float>(count);
  const Graph graph = Graph::capture(device, [&] {
    for (int k = 0; k < launches; ++k) launch<saxpy>(device, cover(count), a, x, y);
  });
  const auto ours = [&] { graph.replay(device); };

  const PeerStream stream(Device::open("cuda"));
  const PeerSaxpy peer(stream, a, input);
  require(cuStreamBeginCapture(stream.get(), CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (int k = 0; k < launches; ++k) peer();
  CUgraph nodes = nullptr;
  require(cuStreamEndCapture(stream.get(), &nodes));
  CUgraphExec native = nullptr;
  require(cuGraphInstantiateWithFlags(&native, nodes, 0));
  require(cuGraphDestroy(nodes));
  const std::unique_ptr<CUgraphExec_st, CUresult (*)(CUgraphExec)> owner(native,
                                                                         cuGraphExecDestroy);
  const auto theirs = [&] { require(cuGraphLaunch(native, stream.get())); };

  const auto expected = [&](std::size_t i) { return double{launches} * a * input[i]; };
  ours();
  require_close("Cubist", y.read(), 1e-3, expected);
  theirs();
  require_close("the CUDA graph", peer.result(), 1e-3, expected);
  return {latency_row("graph", "a CUDA graph", microseconds,
                      time_on_gpu(device, ours, stream, theirs), 1 / 1.1)};
}

const Registration cuda({.name = "graph", .backend = "cuda", .run = time_graph});
const Registration vulkan({.name = "graph", .backend = "vulkan", .run = time_graph});

}  // namespace
}  // namespace cubist::bench
