#pragma once

#include <memory>

#include "compiler/llvm/simt/architecture.hpp"

namespace cubist::nvptx {

/// NVIDIA's part of the SIMT walker. `capability` is 90 for compute capability 9.0.
std::unique_ptr<simt::Architecture> make_architecture(ir::Kernel kernel, llvm::Function* entry,
                                                      int capability);

}  // namespace cubist::nvptx
