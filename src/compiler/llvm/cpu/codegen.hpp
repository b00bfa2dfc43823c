#pragma once

#include <cstdint>
#include <string>

#include "base/dump.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/llvm/cpu/target.hpp"

namespace cubist::cpu {

struct Code {
  std::string object;
  std::uint64_t scratch_bytes;
};

/// An object file that defines `symbol` as an `Entry`, from a kernel that is split at its barriers.
Code generate(ir::Kernel kernel, const Processor& processor, const std::string& symbol,
              const Dump& dump);

}  // namespace cubist::cpu
