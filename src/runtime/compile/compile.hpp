#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/dump.hpp"
#include "cubist/compile.hpp"
#include "runtime/compile/kernel_function.hpp"
#include "trace/record/record.hpp"

namespace cubist::runtime {

/// What `compile` gives for a call with these scalars.
CompiledKernel compile_for(const Target& target, const KernelFunction& function,
                           trace::Signature signature, std::span<const std::uint64_t> scalars);

/// Dumps a launch's kernel for a ready-made target too: its stages as `NAME.EXTENSION`, or the
/// reason why it has no code as `NAME.refused.txt`.
void dump_for_target(const std::string& name, const KernelFunction& function,
                     trace::Signature signature, const Dump& dump);

}  // namespace cubist::runtime
