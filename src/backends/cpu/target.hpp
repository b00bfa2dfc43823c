#pragma once

#include <optional>

#include "cubist/target.hpp"
#include "lowering/machine.hpp"

namespace cubist::cpu {

struct Processor {
  Target target;
  lowering::MachineDescription machine;
  bool masks_are_free;  ///< Whether any load or store can be masked at no cost.
};

/// The processor that this runs on. A plane fills one register with floats unless told otherwise.
Processor describe_host(std::optional<int> plane_size);

}  // namespace cubist::cpu
