#pragma once

#include "compiler/shader/spirv/writer.hpp"

namespace cubist::spirv {

/// A ballot, a shuffle from an active lane, or a reduction or scan of 32-bit integers.
Value emit_collective(Writer& writer, mlir::Operation* op, const Values& operands);

}  // namespace cubist::spirv
