#pragma once

#include "compiler/passes/compilation.hpp"
#include "devices/vulkan/target.hpp"

namespace cubist::vulkan {

/// Rewrites an optimised kernel until SPIR-V for this processor can say all of it.
void legalise(const passes::Compilation& compilation, const Processor& processor);

}  // namespace cubist::vulkan
