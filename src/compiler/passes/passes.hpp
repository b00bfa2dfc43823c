#pragma once

// The passes, one a file, in the order of pipeline.cpp. One that fails has emitted a diagnostic.

#include <vector>

#include "compiler/ir/kernel.hpp"
#include "cubist/target.hpp"
#include "trace/record/log.hpp"
#include "trace/record/record.hpp"

namespace cubist::passes {

/// Throws if the record needs something that `target.supports` lacks, naming it and the line.
void require_support(const trace::Record& record, const Target& target);

/// Holds floats of 8 and 16 bits as integers. Arithmetic on them becomes a routine where the target
/// has an instruction with the same result, and is otherwise done in F32.
void lower_narrow_floats(ir::Function function, const Target& target);

/// Replaces the code that the user outlined with calls, one function for all copies that do the
/// same. Code that accesses memory or works with other units stays where it is.
void outline_functions(ir::Kernel kernel);

/// Throughout the kernel's module, makes each `cubist.routine` that the target has no instruction
/// for a call of its polyfill.
mlir::LogicalResult expand_routines(ir::Kernel kernel, const Target& target);

/// Turns variables, and small local arrays with constant indices, into SSA values.
/// MLIR's own mem2reg does not cross `scf` regions.
void promote_locals(ir::Kernel kernel);

/// Rejects an operation that a whole cube, warpgroup or plane must reach, such as a barrier, if
/// part of it may not; and says why.
mlir::LogicalResult verify_barriers(ir::Kernel kernel);

/// Places the shared arrays, overlapping those that a barrier separates. Rejects a kernel that
/// needs more shared or local memory than the target has.
mlir::LogicalResult place_arrays(ir::Kernel kernel, const Target& target);

/// Unrolls each counted loop by the factor that the user gave it.
void unroll_hinted_loops(ir::Kernel kernel);

/// For a GPU: unrolls small loops of few trips fully, so that their accesses can be merged, and
/// small ones with a barrier in part, which LLVM will not. False if there are none.
bool unroll_small_loops(ir::Kernel kernel);

/// For a GPU: unrolls in part the small loops that gather, so that several trips wait for memory at
/// once; or with `all`, every small one. False if there are none.
bool unroll_inner_loops(ir::Kernel kernel, bool all);

/// Makes each `cubist.print`, and with `reports_bounds` each failed `cubist.in_bounds`, write to
/// the log of trace/record/log.hpp. If there is any such site, the kernel gains the log's hidden
/// arguments.
std::vector<trace::log::Site> lower_to_log(ir::Kernel kernel, bool reports_bounds);

/// Folds constants, applies identities, turns small branches into selects, and removes dead code
/// and common subexpressions. From here on a bounds check is a plain comparison.
void simplify(ir::Kernel kernel);

/// Sparse conditional constant propagation: finds the constants that only following branches and
/// loops optimistically reveals.
mlir::LogicalResult propagate_constants(ir::Kernel kernel);

/// Replaces the comparisons that ranges or enclosing guards decide. False if there are none.
bool remove_bounds_checks(ir::Kernel kernel);

void hoist_loop_invariants(ir::Kernel kernel);

/// Throughout the module, expands the bit counts that the target has only at 32 bits. Where it
/// guarantees a fused `fma` or exact division without having the feature, expands those too; the
/// latter needs the former.
mlir::LogicalResult replace_missing_instructions(ir::Kernel kernel, const Target& target);

/// Computes each vector of more than `target.max_lanes` lanes in parts. That must be at least 4.
void split_vectors(ir::Kernel kernel, const Target& target);

/// Gives each buffer argument `cubist.access`: "none", "read", "write" or "read_write".
void mark_buffer_access(ir::Kernel kernel);

/// Gives `cubist.uniform`, the weakest level among its results, to each operation whose results are
/// all dynamically uniform. With `explain`, also `cubist.strict` and, for regions,
/// `cubist.entered`.
void mark_uniform(ir::Kernel kernel, bool explain = false);

}  // namespace cubist::passes
