// Large copies between the host and a GPU, against the driver's from pinned memory.

#include <algorithm>
#include <memory>

#include <cubist/runtime/transfer.hpp>

#include "cuda/peer.hpp"

namespace cubist::bench {
namespace {

constexpr std::size_t count = 1 << 26;
constexpr double bytes = count * sizeof(float);

std::vector<Row> time_transfers(const Device& device) {
  const std::vector<float> values = random_floats(count, 1);
  const PeerStream peer(Device::open("cuda"));
  const PeerBuffer peer_buffer(peer, values);
  void* memory = nullptr;
  require(cuMemHostAlloc(&memory, peer_buffer.bytes(), 0));
  const std::unique_ptr<void, CUresult (*)(void*)> peer_host(memory, cuMemFreeHost);
  const auto peer_read = [&] { peer_buffer.read({static_cast<float*>(memory), count}); };
  const auto peer_write = [&] {
    require(cuMemcpyHtoDAsync(peer_buffer.address(), memory, peer_buffer.bytes(), peer.get()));
    peer.sync();
  };
  const auto expected = [&](std::size_t i) { return values[i]; };
  peer_read();
  require_close("cuMemcpy", {static_cast<float*>(memory), count}, 0, expected);

  std::vector<Row> rows;
  const auto compare = [&](const std::string& name, const auto& ours, const auto& theirs) {
    const Times times =
        take_turns(7, [&] { return seconds(ours); }, [&] { return seconds(theirs); });
    rows.push_back(bandwidth_row("transfer-" + name, "pinned cuMemcpy", bytes, times, 0.9));
  };
  const Buffer<float> buffer = device.empty<float>(count);
  const auto both_ways = [&](const std::string& kind, std::span<float> host) {
    const auto write = [&] {
      buffer.write(host);
      device.sync();
    };
    std::ranges::copy(values, host.begin());
    Stream(device).clear(buffer);
    write();
    std::ranges::fill(host, 0);
    buffer.read(host);
    require_close("Cubist", host, 0, expected);
    compare("write-" + kind, write, peer_write);
    compare("read-" + kind, [&] { buffer.read(host); }, peer_read);
  };
  const Pinned<float> pinned(device, count);
  both_ways("pinned", pinned);
  std::vector<float> plain(count);
  both_ways("plain", plain);

  const auto read_async = [&](bool checks) {
    const Reading reading(device, buffer);
    const std::span<const float> result = reading.wait();
    if (checks) require_close("Reading", result, 0, expected);
  };
  read_async(true);
  compare("reading", [&] { read_async(false); }, peer_read);
  return rows;
}

const Registration cuda({.name = "transfer", .backend = "cuda", .run = time_transfers});
const Registration vulkan({.name = "transfer", .backend = "vulkan", .run = time_transfers});
const Registration webgpu({.name = "transfer", .backend = "webgpu", .run = time_transfers});

}  // namespace
}  // namespace cubist::bench
