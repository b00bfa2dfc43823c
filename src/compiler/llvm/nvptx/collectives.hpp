#pragma once

// Operations across a warp.

#include "compiler/ir/dialect.hpp"
#include "compiler/llvm/flow.hpp"

namespace cubist::cuda {

/// The lanes that took the same branches. `mask` comes from ballots at those branches, because
/// `activemask` tells only which lanes happen to run together.
struct Warp {
  lowering::Builder& b;
  llvm::Value* mask;
  int capability;

  [[nodiscard]] llvm::Value* ballot(llvm::Value* condition) const;
  /// With the meanings of `cubist.shuffle`, `cubist.reduce` and `cubist.scan`.
  [[nodiscard]] llvm::Value* shuffle(llvm::Value* value, llvm::Value* source) const;
  [[nodiscard]] llvm::Value* reduce(ir::ReduceOp op, llvm::Value* value) const;
  [[nodiscard]] llvm::Value* scan(ir::ScanOp op, llvm::Value* value) const;
};

}  // namespace cubist::cuda
