#pragma once

#include <cstddef>

#include "compiler/llvm/machine.hpp"
#include "compiler/workarounds/workarounds.hpp"
#include "cubist/target.hpp"

namespace cubist::nvptx {

struct Processor {
  Target target;
  lowering::MachineDescription machine;
  int capability;  ///< 90 for compute capability 9.0.
  Workarounds workarounds;
};

/// Versions of PTX, 84 for 8.4. Cubist emits nothing that needs a later one.
inline constexpr int oldest_ptx = 74;
inline constexpr int newest_ptx = 84;

/// The newest PTX that a driver for this version of CUDA takes, 12'020 being 12.2.
constexpr int ptx_of_driver(int cuda) { return ((cuda / 1000 - 4) * 10) + (cuda % 1000 / 10); }

/// Leaves out what needs PTX later than `max_ptx`. Throws `ErrorKind::unavailable` for a GPU older
/// than Volta. `cuda_major` is the driver's, or 0 if that is unknown.
Processor describe_gpu(int capability, std::size_t max_shared_bytes, int max_ptx = newest_ptx,
                       int cuda_major = 0);

}  // namespace cubist::nvptx
