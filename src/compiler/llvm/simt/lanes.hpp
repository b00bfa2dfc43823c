#pragma once

#include "compiler/llvm/flow.hpp"

namespace cubist::simt {

/// Applies an instruction that takes only scalars to a scalar, or to each lane of a vector.
llvm::Value* map_lanes(lowering::Builder& b, llvm::Value* value,
                       llvm::function_ref<llvm::Value*(llvm::Value*)> function);

}  // namespace cubist::simt
