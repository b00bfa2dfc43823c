#pragma once

// The tests that only `check` makes of an operation's result.

#include "compiler/ir/builder.hpp"
#include "trace/record/record.hpp"

namespace cubist::ir {

/// Gives the result of a lane-wise operation, a reduction or a scan on `element`, after a warning
/// where a narrow integer has wrapped, or poisoned where `assume_finite` does not hold.
mlir::Value audit(Builder& builder, const trace::Operation& operation, Element element,
                  mlir::ValueRange operands, mlir::Value result);

}  // namespace cubist::ir
