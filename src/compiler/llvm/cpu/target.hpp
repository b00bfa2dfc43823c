#pragma once

#include <cstdint>

#include "compiler/llvm/machine.hpp"
#include "cubist/runtime/device.hpp"
#include "cubist/target.hpp"

namespace cubist::cpu {

struct Processor {
  Target target;
  lowering::MachineDescription machine;
  bool masks_are_free;  ///< Whether masks have registers, and any load or store takes one.
  /// Shorter rows of a tile are faster to store through the caches than past them.
  std::uint64_t min_streamed_row_bytes;
  Workarounds workarounds;
};

/// Such as `znver4`.
std::string host_name();

/// The processor that this runs on, held to `options.instruction_set`. A plane fills one register
/// with floats unless told otherwise. No other file knows one processor from another.
Processor describe_host(const DeviceOptions& options);

}  // namespace cubist::cpu
