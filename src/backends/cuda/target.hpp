#pragma once

#include <cstddef>

#include "cubist/target.hpp"
#include "lowering/machine.hpp"

namespace cubist::cuda {

struct Processor {
  Target target;
  lowering::MachineDescription machine;
  int capability;  ///< 90 for compute capability 9.0.
};

/// Throws `ErrorKind::unavailable` for a GPU older than Volta.
Processor describe_gpu(int capability, std::size_t max_shared_bytes);

}  // namespace cubist::cuda
