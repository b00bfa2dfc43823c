#pragma once

#include "compiler/compiler.hpp"
#include "compiler/shader/spirv/profile.hpp"

namespace cubist::spirv {

/// The code is for Vulkan 1.2.
compiler::Compiler compiler_for(const Profile& profile);

}  // namespace cubist::spirv
