#pragma once

// Operations across a plane, from an architecture's ballots and shuffles.

#include "compiler/llvm/simt/architecture.hpp"

namespace cubist::simt {

/// The lanes that took the same branches. `mask` comes from ballots at those branches, because
/// `activemask` tells only which lanes happen to run together.
struct Plane {
  Architecture& isa;
  unsigned size;
  llvm::Value* mask;

  /// With the meanings of `cubist.shuffle`, `cubist.reduce` and `cubist.scan`.
  [[nodiscard]] llvm::Value* shuffle(llvm::Value* value, llvm::Value* source) const;
  [[nodiscard]] llvm::Value* reduce(ir::ReduceOp op, llvm::Value* value) const;
  [[nodiscard]] llvm::Value* scan(ir::ScanOp op, llvm::Value* value) const;
};

}  // namespace cubist::simt
