#pragma once

// What the CPU's benchmarks share: OpenMP loops, their memory, and timing beside the fastest peer.

#include <cstddef>
#include <cstdlib>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "benchmark.hpp"
#include "timing.hpp"

namespace cubist::bench {

/// Whether the device is held to AVX2, so that its peers must be too.
bool is_held_to_avx2(const Device& device);

/// A function of `inputs/openmp_loops.cpp`, compiled for the device's instruction set.
void* openmp_symbol(const Device& device, const std::string& name);
template <class Function>
Function* openmp_loop(const Device& device, const std::string& name) {
  return reinterpret_cast<Function*>(openmp_symbol(device, name));
}

/// A peer's memory at its best: aligned, and in huge pages where the system has them.
class PeerArray {
 public:
  explicit PeerArray(std::span<const std::byte> bytes);
  explicit PeerArray(std::span<const float> values) : PeerArray(std::as_bytes(values)) {}
  [[nodiscard]] float* data() const { return memory_.get(); }
  [[nodiscard]] std::span<const float> span() const { return {data(), size_}; }

 private:
  std::unique_ptr<float, void (*)(void*)> memory_;
  std::size_t size_;
};

/// Work that has finished when it returns.
using Task = std::function<void()>;

Batch batch_of(const Task& work);

struct Peer {
  std::string name;
  Batch batch;
};

/// A call of `inputs/openmp_loops.cpp` under a static and a dynamic schedule, as either may win.
/// Each is run once, and `check` is then given its name.
std::vector<Peer> openmp_peers(const Device& device, const Task& loop,
                               const std::function<void(const std::string& whose)>& check);

/// Times all sides in turn, each while the others' threads sleep. There must be a peer.
Fastest time_beside(const Task& ours, const std::vector<Peer>& peers, int rounds = 7);

Row bandwidth_row(std::string name, const Fastest& fastest, double bytes, double target);

}  // namespace cubist::bench
