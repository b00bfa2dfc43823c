#pragma once

#include "compiler/ir/builder.hpp"

namespace cubist::ir {

/// The bits of `values`, which have one type, as values of `type`. Earlier lanes are lower bits.
llvm::SmallVector<mlir::Value> regroup(Builder& builder, mlir::ValueRange values, mlir::Type type);

}  // namespace cubist::ir
