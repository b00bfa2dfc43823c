#pragma once

// Emits a kernel as LLVM IR for one thread, on any GPU that has an `Architecture`.

#include "compiler/llvm/simt/architecture.hpp"

namespace cubist::simt {

/// The entry's first parameters: the launch's argument words, with a pointer for each address.
llvm::SmallVector<llvm::Type*> parameters_of(ir::Kernel kernel, llvm::LLVMContext& context,
                                             unsigned global_space);

/// The kernel's name as far as an assembler can spell it.
std::string entry_name(ir::Kernel kernel);

llvm::Function* declare_entry(llvm::Module& module, ir::Kernel kernel,
                              llvm::CallingConv::ID convention,
                              llvm::ArrayRef<llvm::Type*> parameters);

/// Fills the entry that the architecture was made for, and adds the functions that it calls.
void emit_kernel(ir::Kernel kernel, Architecture& architecture);

}  // namespace cubist::simt
