#pragma once

#include <cstdint>
#include <string>

#include "base/dump.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/llvm/cpu/target.hpp"

namespace cubist::cpu {

/// Runs the cubes with flat positions from `first` up to `end`, which is greater. `words` are
/// `hal::ArgumentWords`; `scratch` is the thread's own, aligned to 64 bytes.
using Entry = void(const std::uint64_t* words, std::uint64_t first, std::uint64_t end,
                   void* scratch);

struct Code {
  std::string object;
  std::uint64_t scratch_bytes;
};

/// An object file that defines `symbol` as an `Entry`, from a kernel that is split at its barriers.
Code generate(ir::Kernel kernel, const Processor& processor, const std::string& symbol,
              const Dump& dump);

}  // namespace cubist::cpu
