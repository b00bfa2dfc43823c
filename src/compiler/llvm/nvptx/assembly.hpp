#pragma once

#include <llvm/ADT/Twine.h>

#include "compiler/llvm/flow.hpp"

namespace cubist::nvptx {

/// Volatile inline PTX that may touch any memory. In `text`, `$k` counts through the results and
/// then the inputs. Scalars go in the registers of their types; a pointer is an address in its own
/// space.
struct Assembly {
  llvm::ArrayRef<llvm::Value*> inputs{};
  llvm::ArrayRef<llvm::Type*> results{};
  /// Values that it changes in place. They follow the results.
  llvm::ArrayRef<llvm::Value*> updated{};
};

/// Gives the results, then the updated values.
lowering::Values emit_assembly(lowering::Builder& builder, const llvm::Twine& text,
                               const Assembly& operands = {});

/// PTX whose results depend on its inputs alone. The constraints are LLVM's.
llvm::CallInst* emit_pure_assembly(lowering::Builder& builder, llvm::Type* result,
                                   const llvm::Twine& text, llvm::StringRef constraints,
                                   llvm::ArrayRef<llvm::Value*> inputs);

/// The results of a call that has several.
lowering::Values members_of(lowering::Builder& builder, llvm::Value* structure);

/// `$first, ...`, for `count` operands.
std::string operand_list(std::size_t first, std::size_t count);

/// The PTX name of this element type in an MMA instruction.
std::string ptx_type(llvm::StringRef element);

}  // namespace cubist::nvptx
