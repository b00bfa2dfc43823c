#include "compiler/passes/pipeline.hpp"

#include <mlir/IR/Verifier.h>

#include "compiler/import/import.hpp"
#include "compiler/passes/accesses/accesses.hpp"
#include "compiler/passes/inline_calls.hpp"
#include "compiler/passes/loop_over_cubes.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/verify_register_changes.hpp"
#include "trace/record/hints.hpp"
#include "trace/record/indirect_grid.hpp"
#include "trace/verify_arithmetic.hpp"

namespace cubist::passes {
namespace {

void simplify_all(ir::Kernel kernel) { llvm::for_each(ir::functions_of(kernel), simplify); }

/// The kernel library and the tile layer choose their own widths, unrolling and masks.
bool arranges_its_accesses(const trace::Record& record) {
  int balance = 0;
  for (const trace::Operation& operation : record.operations) {
    if (operation.op != trace::Op::element) continue;
    const bool is_own =
        operation.bounds != trace::Bounds::of_launch || trace::is_cubists_own(operation.where);
    balance += is_own ? 1 : -1;
  }
  return balance >= 0;
}

void tune_accesses(ir::Kernel kernel, const Target& target, Machine machine) {
  if (unroll_small_loops(kernel)) {
    simplify(kernel);
    promote_locals(kernel);
    hoist_loop_invariants(kernel);
    simplify(kernel);
  }
  if (skip_zeroing(kernel)) promote_locals(kernel);
  if (target.supports.int64) version_loops(kernel);
  if (unroll_inner_loops(kernel, machine == Machine::gpu_without_unrolling)) simplify(kernel);
  merge_bounds_checks(kernel);
  widen_accesses(kernel);
  hoist_loop_invariants(kernel);
  simplify(kernel);
}

/// Rewrites the module until a shading language can express each of its operations.
void legalise(const Compilation& compilation, const Target& target) {
  compilation.require(replace_missing_instructions(compilation.kernel(), target));
  for (const ir::Function function : ir::functions_of(compilation.kernel())) {
    split_vectors(function, target);
    simplify(function);
  }
}

}  // namespace

Compilation import_and_verify(const trace::Record& record, const Target& target, const Dump& dump) {
  require_support(record, target);
  trace::verify_arithmetic(record);
  Compilation compilation;
  const ir::Kernel kernel = ir::import_kernel(compilation.module(), record, target);
  promote_locals(kernel);
  compilation.dump(dump, "imported.mlir");

  lower_narrow_floats(kernel, target);
  outline_functions(kernel);
  compilation.require(expand_routines(kernel, target));
  inline_calls(kernel);
  compilation.require(verify_barriers(kernel));
  compilation.require(verify_register_changes(kernel));
  compilation.require(place_arrays(kernel, target));
  return compilation;
}

Compilation optimise(const trace::Record& record, const Target& target, Machine machine,
                     const Dump& dump) {
  Compilation compilation = import_and_verify(record, target, dump);
  const ir::Kernel kernel = compilation.kernel();

  llvm::for_each(ir::functions_of(kernel), unroll_hinted_loops);
  if (trace::has_grid_buffer(record.signature))
    compilation.require(loop_over_cubes(kernel, record.signature));
  const bool reports = record.signature.checks == trace::BoundsChecks::report;
  compilation.log = {record.signature.name, lower_to_log(kernel, reports)};
  if (reports) promote_locals(kernel);
  simplify(kernel);
  // A high word blocks range analysis until it is proved 0, and the new ranges may prove the next.
  for (int round = 0; kernel->hasAttr(ir::double_words_attribute) && round < 4; ++round) {
    if (!remove_bounds_checks(kernel)) break;
    simplify(kernel);
  }
  compilation.require(propagate_constants(kernel));
  remove_bounds_checks(kernel);
  promote_locals(kernel);  // arrays whose indices have turned out constant
  inline_calls(kernel);    // likewise, and those that are left few
  hoist_loop_invariants(kernel);
  simplify_all(kernel);
  if (machine != Machine::cpu && !reports && !arranges_its_accesses(record))
    tune_accesses(kernel, target, machine);
  // LLVM does this for the targets that take vectors of every width.
  if (target.max_lanes < max_vector_width) legalise(compilation, target);

  // These marks are for the reader. The backends ask the analyses.
  if (dump) {
    mark_buffer_access(kernel);
    mark_uniform(kernel);
  }
  compilation.dump(dump, "optimised.mlir");
  // LLVM aborts on what it cannot compile, so a bug of ours must stop here.
  compilation.require(mlir::verify(compilation.module()));
  return compilation;
}

}  // namespace cubist::passes
