#pragma once

#include "compiler/compiler.hpp"
#include "compiler/llvm/cpu/target.hpp"

namespace cubist::cpu {

/// The entry point in the object file. It runs the cubes with flat positions from `first` up to
/// `end`, which is greater. `words` are `abi::Words`; `scratch` is the thread's own, aligned to 64
/// bytes.
using Entry = void(const std::uint64_t* words, std::uint64_t first, std::uint64_t end,
                   void* scratch);

compiler::Compiler compiler_for(const Processor& processor);

}  // namespace cubist::cpu
