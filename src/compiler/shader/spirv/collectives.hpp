#pragma once

#include "compiler/shader/spirv/writer.hpp"

namespace cubist::vulkan {

/// Whether a reduction or a scan has an instruction with our meaning. Those on floats have not:
/// their order is the driver's, and they may drop a NaN.
bool has_plane_instruction(mlir::Operation* op, const Processor& processor);

/// A ballot, a shuffle from an active lane, or one of those.
Value emit_collective(Writer& writer, mlir::Operation* op, const Values& operands);

}  // namespace cubist::vulkan
