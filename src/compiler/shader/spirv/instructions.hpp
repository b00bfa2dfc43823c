#pragma once

#include "compiler/shader/spirv/writer.hpp"

namespace cubist::spirv {

/// Writes an operation that has no effect and no region, given its operands. No instruction is
/// given an operand for which its result is undefined.
Values emit_computation(Writer& writer, mlir::Operation* op, const Values& operands);

}  // namespace cubist::spirv
