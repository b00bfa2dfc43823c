#pragma once

// From a record to structured IR. Assigned variables become `cubist.local`, and jumps become `scf`
// nesting and flags. Both functions throw `Error` for a user's error.

#include "compiler/ir/builder.hpp"
#include "cubist/target.hpp"
#include "trace/record/record.hpp"

namespace cubist::ir {

/// Adds the kernel to the module.
Kernel import_kernel(mlir::ModuleOp module, const trace::Record& record, const Target& target);

/// Adds a function before `caller` that gives the record's output for operands of these types.
Function import_routine(Function caller, const trace::Record& record,
                        llvm::ArrayRef<Type> operands);

}  // namespace cubist::ir
