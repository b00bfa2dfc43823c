#pragma once

// Empty inline assembly, which costs no instruction and keeps LLVM from reasoning across it.

#include "compiler/llvm/flow.hpp"

namespace cubist::amdgpu {

/// The same value in vector registers, and so divergent. It must be computed by this point.
llvm::Value* pin(lowering::Builder& builder, llvm::Value* value);

/// Later loads must take it that any memory has changed.
void clobber_memory(lowering::Builder& builder);

}  // namespace cubist::amdgpu
