#pragma once

#include <string>

#include "compiler/shader/wgsl/module.hpp"

namespace cubist::wgsl {

/// The expression for one result of a lane-wise operation. An operand needs no parentheses, and
/// may be repeated. Throws for an operation that WGSL lacks.
std::string lanewise_expression(Module& module, mlir::OpResult result,
                                llvm::ArrayRef<std::string> operands);

}  // namespace cubist::wgsl
