#pragma once

#include "compiler/compiler.hpp"
#include "compiler/llvm/amdgpu/target.hpp"

namespace cubist::amdgpu {

/// A binary's `code` is a linked code object of version 5, for `hipModuleLoadData`, with the kernel
/// `entry`. Its arguments are `abi::Words`, with no hidden ones. Its workgroup is one-dimensional,
/// and all of `shape.shared_bytes` is dynamic.
compiler::Compiler compiler_for(const Processor& processor);

}  // namespace cubist::amdgpu
