#pragma once

// What the benchmarks of matmul and attention share.

#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "benchmark.hpp"

namespace cubist::bench {

inline bool is_sweep() { return std::getenv("CUBIST_BENCH_ALGORITHMS") != nullptr; }

/// The empty name, which is the tuned choice; or, for tuning by hand, the names that contain
/// `CUBIST_BENCH_ALGORITHMS`.
inline std::vector<std::string> algorithms_to_time(std::vector<std::string> names) {
  const char* part = std::getenv("CUBIST_BENCH_ALGORITHMS");
  if (part == nullptr) return {""};
  std::erase_if(names,
                [&](const std::string& name) { return name.find(part) == std::string::npos; });
  return names;
}

inline Row throughput_row(std::string name, std::string peer, double operations, Times times,
                          double target) {
  Row row = bandwidth_row(std::move(name), std::move(peer), operations / 1e3, times, target);
  row.unit = "TFLOP/s";
  return row;
}

}  // namespace cubist::bench
