#pragma once

#include <vector>

#include "cubist/runtime/device.hpp"

namespace cubist::test {

/// The `cpu` device, and the same held to AVX2 if it has more.
inline std::vector<Device> cpus() {
  std::vector<Device> all{Device::open("cpu")};
  if (all[0].properties().target.simd_bytes > 32)
    all.push_back(Device::open("cpu", {.instruction_set = InstructionSet::avx2}));
  return all;
}

}  // namespace cubist::test
