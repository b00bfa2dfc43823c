#pragma once

#include <string>

#include <llvm/Target/TargetMachine.h>

namespace cubist::amdgpu {

/// A relocatable object, from the assembly that this machine has generated.
std::string assemble(const std::string& assembly, const llvm::TargetMachine& machine);

}  // namespace cubist::amdgpu
