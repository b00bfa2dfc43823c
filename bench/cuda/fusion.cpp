// A fused chain of elementwise operations against the speed of memory.

#include "fusion.hpp"

#include "cuda/peer.hpp"
#include "data.hpp"

namespace cubist::bench {
namespace {

std::vector<Row> time_fusion(const Device& device) {
  constexpr std::size_t count = std::size_t{1} << 28;
  const PeerStream stream(device);
  const PeerCopy theirs(stream, random_floats(count, 1));
  const Times times = time_on_gpu(device, checked_fusion(device, count), stream, theirs);
  return {
      bandwidth_row("fusion", PeerCopy::name, 2.0 * count * sizeof(float), times, fusion_target)};
}

const Registration row({.name = "fusion", .backend = "cuda", .run = time_fusion});

}  // namespace
}  // namespace cubist::bench
