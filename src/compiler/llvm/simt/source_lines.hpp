#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>
#include <mlir/IR/Location.h>

namespace cubist::simt {

/// Gives a function the user's files and lines. They become `.loc` directives, which profilers
/// and compute-sanitizer show, and which do not change the machine code.
class SourceLines {
 public:
  explicit SourceLines(llvm::Function& function) : function_(function) {}

  /// What has no line of its own counts as part of the line before.
  llvm::DebugLoc at(mlir::Location location);

 private:
  llvm::DILocalScope* scope_in(llvm::StringRef path);

  llvm::Function& function_;
  llvm::DenseMap<mlir::Attribute, llvm::DILocalScope*> files_;
  llvm::DebugLoc last_;
};

}  // namespace cubist::simt
