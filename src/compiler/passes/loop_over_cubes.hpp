#pragma once

#include "compiler/ir/kernel.hpp"
#include "trace/record/record.hpp"

namespace cubist::passes {

/// For a kernel with the buffer of trace/record/indirect_grid.hpp: makes any flat grid of cubes
/// share out those of the buffer's grid. CUDA has no launch that reads its grid from memory, and
/// WebGPU's skips one that is past its limit silently.
mlir::LogicalResult loop_over_cubes(ir::Kernel kernel, const trace::Signature& signature);

}  // namespace cubist::passes
