#pragma once

// From a record to structured IR. Assigned variables become `cubist.local`, and jumps become
// `scf` nesting and flags. Both functions throw `Error` for a fault of the user's.

#include "compiler/ir/builder.hpp"
#include "cubist/target.hpp"
#include "trace/record/record.hpp"

namespace cubist::ir {

mlir::OwningOpRef<Kernel> import_kernel(mlir::MLIRContext& context, const trace::Record& record,
                                        const Target& target);

/// Builds a routine's body at the builder's position and location, and gives its output.
mlir::Value import_routine(Builder& builder, const trace::Record& record,
                           mlir::ValueRange arguments);

}  // namespace cubist::ir
