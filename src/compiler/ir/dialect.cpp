#include "compiler/ir/dialect.hpp"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/DialectImplementation.h>
#include <mlir/IR/TypeUtilities.h>

#include "compiler/ir/kernel.hpp"
#include "trace/record/record.hpp"

// The generated code comes after the headers that it needs.
#include "ir/dialect.cpp.inc"
#include "ir/enums.cpp.inc"
#include "ir/interfaces.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "ir/types.cpp.inc"
#define GET_OP_CLASSES
#include "ir/ops.cpp.inc"

namespace cubist::ir {
namespace {

std::optional<trace::Op> routine_named(llvm::StringRef name) {
  for (int k = 0; k <= static_cast<int>(trace::Op::cast); ++k) {
    if (trace::name_of(static_cast<trace::Op>(k)) == std::string_view(name))
      return static_cast<trace::Op>(k);
  }
  return std::nullopt;
}

}  // namespace

void register_dialects(mlir::DialectRegistry& registry) {
  registry.insert<CubistDialect, mlir::arith::ArithDialect, mlir::func::FuncDialect,
                  mlir::math::MathDialect, mlir::scf::SCFDialect>();
}

void CubistDialect::initialize() {
  addTypes<MemoryType>();  // NOLINT(clang-analyzer-core.StackAddressEscape): inside MLIR
  addOperations<
#define GET_OP_LIST
#include "ir/ops.cpp.inc"
      >();
}

mlir::Operation* CubistDialect::materializeConstant(mlir::OpBuilder& builder, mlir::Attribute value,
                                                    mlir::Type type, mlir::Location loc) {
  return mlir::arith::ConstantOp::materialize(builder, value, type, loc);
}

mlir::LogicalResult RepackOp::verify() {
  if (bytes_of(getValue().getType()) == bytes_of(getType())) return mlir::success();
  return emitOpError("needs types of one size");
}

mlir::LogicalResult RoutineOp::verify() {
  if (!routine_named(getCallee())) return emitOpError("names no lane-wise operation");
  if (!element_named(getFrom()) || !element_named(getTo())) return emitOpError("names no element");
  return mlir::success();
}

// NOLINTNEXTLINE(readability-identifier-naming): as the generated declaration names it
mlir::LogicalResult CallOp::verifySymbolUses(mlir::SymbolTableCollection& symbolTable) {
  auto callee = symbolTable.lookupNearestSymbolFrom<Function>(*this, getCalleeAttr());
  if (!callee) return emitOpError("names no function");
  if (llvm::equal(callee.getArgumentTypes(), getOperandTypes()) &&
      llvm::equal(callee.getResultTypes(), getResultTypes())) {
    return mlir::success();
  }
  return emitOpError("has other types than its function");
}

mlir::func::FuncOp CallOp::function() {
  return mlir::SymbolTable::lookupNearestSymbolFrom<Function>(*this, getCalleeAttr());
}

trace::Op RoutineOp::opcode() { return routine_named(getCallee()).value_or(trace::Op{}); }
Element RoutineOp::from_element() { return element_named(getFrom()).value_or(Element{}); }
Element RoutineOp::to_element() { return element_named(getTo()).value_or(Element{}); }

}  // namespace cubist::ir
