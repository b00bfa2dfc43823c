#pragma once

// What the CPU's benchmarks share: OpenMP loops, their memory, and timing beside other threads.

#include <cstddef>
#include <cstdlib>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "benchmark.hpp"

namespace cubist::bench {

inline constexpr const char* openmp_name = "g++ -O3 OpenMP loop";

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
  explicit PeerArray(std::span<const float> values);
  [[nodiscard]] float* data() const { return memory_.get(); }
  [[nodiscard]] std::span<const float> span() const { return {data(), size_}; }

 private:
  std::unique_ptr<float, void (*)(void*)> memory_;
  std::size_t size_;
};

using Task = std::function<void()>;

/// The seconds of one call, among threads that are awake while the other side's sleep.
double take_turn(const Task& work);
/// The medians of such turns. Each side's work must have finished when it returns.
Times time_beside(const Task& ours, const Task& theirs);

}  // namespace cubist::bench
