#include "compiler/llvm/comment.hpp"

#include <string>

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>

namespace cubist::lowering {

void emit_comment(Builder& builder, llvm::StringRef text) {
  std::string line = "${:comment} ";
  for (const char c : text) {
    if (c == '$') line += c;  // doubled, it stands for itself
    line += llvm::isPrint(c) && c != '\\' ? c : ' ';
  }
  builder.CreateCall(
      llvm::InlineAsm::get(llvm::FunctionType::get(builder.getVoidTy(), false), line, "", true));
}

}  // namespace cubist::lowering
