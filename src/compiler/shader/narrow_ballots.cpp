#include <vector>

#include <mlir/IR/TypeUtilities.h>

#include "compiler/ir/builder.hpp"
#include "compiler/ir/evaluate.hpp"
#include "compiler/ir/location.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::shader {
namespace {

namespace arith = mlir::arith;
using mlir::Value;

bool is_long(mlir::Type type) { return mlir::getElementTypeOrSelf(type).isInteger(64); }

/// Whether it means the same on words as on 64 bits whose upper half is 0, and keeps that half so.
bool ignores_upper_half(mlir::Operation* op) {
  if (auto constant = llvm::dyn_cast<arith::ConstantOp>(op)) {
    return llvm::all_of(ir::bits_of(constant.getValue()), llvm::isUInt<32>);
  }
  if (llvm::isa<arith::CmpIOp>(op)) return !compares_with_sign(op);
  return llvm::isa<ir::BallotOp, ir::AssumeUniformOp, arith::AndIOp, arith::OrIOp, arith::XOrIOp,
                   arith::SelectOp, arith::ExtUIOp, arith::TruncIOp, arith::ShRUIOp,
                   arith::UIToFPOp, mlir::scf::IfOp, mlir::scf::WhileOp, mlir::scf::ForOp,
                   mlir::scf::YieldOp, mlir::scf::ConditionOp>(op);
}

void shorten(ir::Builder& b, mlir::ValueRange values) {
  for (Value value : values) {
    if (is_long(value.getType()))
      value.setType(ir::with_lanes(b.getI32Type(), ir::lanes_of(value.getType())));
  }
}

/// Its types are already words.
void correct(ir::Builder& b, mlir::Operation* op) {
  b.setInsertionPointAfter(op);
  b.setLoc(op->getLoc());
  if (auto constant = llvm::dyn_cast<arith::ConstantOp>(op)) {
    constant.setValueAttr(ir::constant_of(constant.getType(), ir::bits_of(constant.getValue())));
    return;
  }
  Value result;
  if (llvm::isa<ir::BallotOp>(op)) {
    result = b.resize(b.make<ir::BallotOp>(op->getOperand(0)), 32);
  } else if (llvm::isa<arith::ExtUIOp, arith::TruncIOp>(op)) {
    result = b.resize(op->getOperand(0), ir::width_of(op->getResult(0)));
  } else if (llvm::isa<arith::ShRUIOp>(op)) {
    const Value count = op->getOperand(1);
    const Value within = b.make<arith::AndIOp>(count, b.constant_like(count, 31));
    result = b.select(b.compare(arith::CmpIPredicate::eq, within, count),
                      b.make<arith::ShRUIOp>(op->getOperand(0), within), b.constant_like(count, 0));
  } else {
    return;
  }
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
}

}  // namespace

mlir::LogicalResult narrow_ballots(ir::Kernel kernel, const Target& target) {
  std::vector<mlir::Operation*> ops;
  kernel.getBody().walk([&](mlir::Operation* op) {
    if (llvm::any_of(op->getOperandTypes(), is_long) || llvm::any_of(op->getResultTypes(), is_long))
      ops.push_back(op);
  });
  if (const auto other = llvm::find_if_not(ops, ignores_upper_half); other != ops.end()) {
    // A constant's line is lost when equal ones are merged.
    mlir::Operation* op = llvm::isa<arith::ConstantOp>(*other) ? *(*other)->user_begin() : *other;
    return ir::reject(op->getLoc(), ErrorKind::unsupported)
           << "this " << target.backend
           << " device does not support U64, which this operation needs";
  }
  ir::Builder b(kernel);
  for (mlir::Operation* op : ops) {
    shorten(b, op->getResults());
    for (mlir::Region& region : op->getRegions()) shorten(b, region.getArguments());
  }
  for (mlir::Operation* op : ops) correct(b, op);
  return mlir::success();
}

}  // namespace cubist::shader
