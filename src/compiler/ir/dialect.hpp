#pragma once

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpDefinition.h>
#include <mlir/IR/SymbolTable.h>
#include <mlir/Interfaces/ControlFlowInterfaces.h>
#include <mlir/Interfaces/InferTypeOpInterface.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include "compiler/ir/facts.hpp"
#include "cubist/detail/opcodes.hpp"
#include "cubist/type.hpp"

namespace cubist::ir {

/// A side-effect resource for the active mask. Operations that depend on it write to it.
struct PlaneState : mlir::SideEffects::Resource::Base<PlaneState> {
  llvm::StringRef getName() final { return "PlaneState"; }
};

/// Adds every dialect that a kernel uses.
void register_dialects(mlir::DialectRegistry& registry);

}  // namespace cubist::ir

#include "ir/dialect.h.inc"
#include "ir/interfaces.h.inc"
#define GET_TYPEDEF_CLASSES
#include "ir/types.h.inc"
#define GET_OP_CLASSES
#include "ir/ops.h.inc"
