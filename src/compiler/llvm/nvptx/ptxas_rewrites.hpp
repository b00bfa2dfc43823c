#pragma once

#include <string>

#include <llvm/ADT/StringRef.h>

#include "compiler/workarounds/workarounds.hpp"

namespace cubist::nvptx {

/// Rewrites the valid instructions that ptxas gets wrong. It works on the text because LLVM's last
/// passes make such instructions too.
std::string rewrite_for_ptxas(llvm::StringRef ptx, Workarounds workarounds);

}  // namespace cubist::nvptx
