#pragma once

#include <string>

#include <llvm/ADT/StringRef.h>

namespace cubist::cuda {

/// Respells the valid instructions that NVIDIA's assembler (13.0) is known to get wrong. It works
/// on the text because LLVM's last passes make such instructions too.
std::string avoid_assembler_faults(llvm::StringRef ptx);

}  // namespace cubist::cuda
