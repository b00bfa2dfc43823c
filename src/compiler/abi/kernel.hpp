#pragma once

// The parts of a binary's description that every compiler reads off the IR.

#include "compiler/abi/binary.hpp"
#include "compiler/passes/compilation.hpp"

namespace cubist::abi {

/// The buffers come first among the arguments.
inline unsigned count_buffers(ir::Kernel kernel) {
  return llvm::count_if(kernel.getArgumentTypes(), llvm::IsaPred<ir::MemoryType>);
}

inline Arguments words_of(ir::Kernel kernel) {
  const unsigned buffers = count_buffers(kernel);
  return Words::describe(buffers, kernel.getNumArguments() - buffers);
}

/// Has no code and no arguments yet.
inline Binary start_binary(const passes::Compilation& compilation) {
  const ir::Kernel kernel = compilation.kernel();
  return {.name = compilation.log.kernel,
          .shape = {.units = ir::units_of(kernel),
                    .cluster_size = ir::cluster_size_of(kernel),
                    .shared_bytes = static_cast<unsigned>(ir::shared_bytes_of(kernel))},
          .log = compilation.log};
}

}  // namespace cubist::abi
