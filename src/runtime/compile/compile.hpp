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

/// Dumps a kernel that a launch has recorded for a ready-made target too: its stages, or only the
/// last, as `NAME.EXTENSION`, or the reason why it has no code as `NAME.refused.txt`.
void dump_for_target(const std::string& name, KernelFunction function, trace::Signature signature,
                     const Dump& dump, bool only_code);

}  // namespace cubist::runtime
