#pragma once

#include "compiler/compiler.hpp"
#include "compiler/llvm/nvptx/target.hpp"

namespace cubist::nvptx {

compiler::Compiler compiler_for(const Processor& processor);

}  // namespace cubist::nvptx
