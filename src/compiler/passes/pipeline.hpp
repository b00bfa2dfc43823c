#pragma once

#include "base/dump.hpp"
#include "compiler/passes/compilation.hpp"
#include "cubist/target.hpp"
#include "trace/record/record.hpp"

namespace cubist::passes {

/// Imports a record as structured SSA, lowers the types and routines that the target lacks, and
/// rejects what no device may run. Nothing is optimised: this is what `check` interprets.
Compilation import_and_verify(const trace::Record& record, const Target& target, const Dump& dump);

enum class Machine : std::uint8_t { cpu, gpu, gpu_without_unrolling };

/// All of that, then optimises the kernel until a code generator only has to print it.
Compilation optimise(const trace::Record& record, const Target& target, Machine machine,
                     const Dump& dump);

}  // namespace cubist::passes
