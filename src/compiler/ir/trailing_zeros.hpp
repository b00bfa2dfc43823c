#pragma once

#include <mlir/IR/Value.h>

namespace cubist::ir {

/// How many of an integer's low bits are sure to be 0.
unsigned known_trailing_zeros(mlir::Value value, int depth = 12);

}  // namespace cubist::ir
