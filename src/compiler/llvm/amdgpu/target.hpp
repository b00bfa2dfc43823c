#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "compiler/llvm/machine.hpp"
#include "compiler/workarounds/workarounds.hpp"
#include "cubist/target.hpp"

namespace cubist::amdgpu {

/// Chips with one instruction set.
enum class Family : std::uint8_t { cdna2, cdna3, cdna4, rdna3, rdna4 };

struct Processor {
  Target target;
  lowering::MachineDescription machine;
  Family family;
  Workarounds workarounds;
};

/// Such as `gfx942`. A code object runs only on the chip that it was compiled for.
std::vector<std::string_view> known_chips();

/// Takes HIP's `gcnArchName`, such as `gfx942:sramecc+:xnack-`; the code runs with any setting of
/// those features. Throws `ErrorKind::unavailable` for a chip that is not known.
Processor describe_gpu(std::string_view name);

}  // namespace cubist::amdgpu
