#pragma once

// The passes that make a GPU's loads and stores cheap, in the order of pipeline.cpp. The `cpu`
// device does the like for a whole cube.

#include "compiler/ir/kernel.hpp"

namespace cubist::passes {

/// Does not zero a local array that is written before it is read. A large one that may be used in
/// part, such as a stack, is zeroed only up to the highest element written. True if that has added
/// variables, for `promote_locals`.
bool skip_zeroing(ir::Kernel kernel);

/// Loop versioning: tests before a loop whether its accesses stay in bounds, and then runs a copy
/// without their checks. It needs 64-bit integers.
void version_loops(ir::Kernel kernel);

/// Gives a run of checked loads, or of stores, one branch to a copy without checks. Neighbours
/// share one comparison.
void merge_bounds_checks(ir::Kernel kernel);

/// Makes one vector access of neighbours in a buffer that have one guard, and are known to be
/// aligned.
void widen_accesses(ir::Kernel kernel);

}  // namespace cubist::passes
