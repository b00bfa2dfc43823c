#pragma once

#include "compiler/llvm/flow.hpp"

namespace cubist::lowering {

/// Puts one line of comment into the target's assembly. What is not plain text becomes a space.
void emit_comment(Builder& builder, llvm::StringRef text);

}  // namespace cubist::lowering
