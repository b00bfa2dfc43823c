#pragma once

// The checks on an operation's result that only the `check` device makes.

#include "compiler/ir/builder.hpp"
#include "trace/record/record.hpp"

namespace cubist::ir {

/// Gives the result of a lane-wise operation, a reduction or a scan on `element`, after a warning
/// where a narrow integer has wrapped, or poisoned where `assume_finite` does not hold.
mlir::Value audit(Builder& builder, const trace::Operation& operation, Element element,
                  mlir::ValueRange operands, mlir::Value result);

}  // namespace cubist::ir
