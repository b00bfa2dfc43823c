#pragma once

#include "compiler/ir/kernel.hpp"

namespace cubist::passes {

/// Rejects a `set_max_registers` that a warpgroup reaches from another without a barrier, which PTX
/// leaves undefined. Branches on a warpgroup's position are followed exactly. Of any other branch
/// it assumes the best, so that conditions which exclude each other are accepted.
mlir::LogicalResult verify_register_changes(ir::Kernel kernel);

}  // namespace cubist::passes
