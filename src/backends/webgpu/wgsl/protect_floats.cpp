#include <vector>

#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

#include "backends/webgpu/wgsl/rewrites.hpp"
#include "ir/builder.hpp"
#include "ir/evaluate.hpp"

namespace cubist::wgsl {
namespace {

namespace arith = mlir::arith;
using mlir::Operation;
using mlir::Value;
using enum arith::FastMathFlags;

bool is_sum(Operation* op) { return llvm::isa<arith::AddFOp, arith::SubFOp>(op); }

bool is_arithmetic(Operation* op) {
  return is_sum(op) || llvm::isa<arith::MulFOp, arith::DivFOp, mlir::math::FmaOp>(op);
}

bool allows(Operation* op, arith::FastMathFlags flags) {
  const auto given = llvm::cast<arith::ArithFastMathInterface>(op).getFastMathFlagsAttr();
  return given && arith::bitEnumContainsAll(given.getValue(), flags);
}

/// Whether a driver that sees both `op` and this use of it can do only what is allowed.
bool may_see(Operation* op, mlir::OpOperand& use) {
  Operation* user = use.getOwner();
  if (llvm::isa<ir::StoreOp, arith::BitcastOp>(user)) return true;
  if (llvm::isa<mlir::math::FmaOp>(user)) return use.getOperandNumber() < 2;
  if (!is_arithmetic(user)) return allows(op, reassoc);
  if (allows(op, reassoc) && allows(user, reassoc)) return true;
  // No rule of algebra gains from a sum inside a product.
  if (llvm::isa<arith::MulFOp>(user)) return !llvm::isa<arith::MulFOp, arith::DivFOp>(op);
  return llvm::isa<arith::MulFOp>(op) && is_sum(user) && allows(op, contract) &&
         allows(user, contract);
}

bool has_lane(arith::ConstantOp constant, llvm::FPClassTest classes) {
  const auto type = llvm::cast<mlir::FloatType>(mlir::getElementTypeOrSelf(constant.getType()));
  return llvm::any_of(ir::bits_of(constant.getValue()), [&](ir::Bits bits) {
    const llvm::APFloat lane(mlir::FloatType(type).getFloatSemantics(),
                             llvm::APInt(type.getIntOrFloatBitWidth(), bits));
    return (lane.classify() & classes) != 0;
  });
}

bool must_hide(Operation* op, mlir::OpOperand& use) {
  Operation* user = use.getOwner();
  const bool is_exact = is_arithmetic(user) && !allows(user, nnan | nsz);
  // `x - x` and `x / x`.
  if (is_exact && llvm::isa<arith::SubFOp, arith::DivFOp>(user) && use.getOperandNumber() == 1 &&
      user->getOperand(0) == use.get()) {
    return true;
  }
  if (auto constant = llvm::dyn_cast_if_present<arith::ConstantOp>(op)) {
    // WGSL would evaluate a routine of a constant, and reject an overflow in it.
    return has_lane(constant, ~(llvm::fcNormal | llvm::fcPosZero)) ||
           llvm::isa<ir::RoutineOp>(user) || (is_exact && has_lane(constant, llvm::fcPosZero));
  }
  if (llvm::isa_and_present<arith::TruncFOp>(op)) return llvm::isa<arith::ExtFOp>(user);
  return op != nullptr && is_arithmetic(op) && !may_see(op, use);
}

Value hidden(ir::Builder& b, Value value, Value zero) {
  const unsigned width = mlir::getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  const unsigned lanes = ir::lanes_of(value.getType());
  const mlir::Type type = ir::with_lanes(b.getIntegerType(width), lanes);
  Value mask = b.resize(zero, width);
  if (lanes > 1) mask = b.make<ir::SplatOp>(type, mask);
  auto constant = value.getDefiningOp<arith::ConstantOp>();
  const Value bits =
      constant ? b.make<arith::ConstantOp>(ir::constant_of(type, ir::bits_of(constant.getValue())))
               : b.reinterpret(value, type);
  return b.reinterpret(b.make<arith::XOrIOp>(bits, mask), value.getType());
}

}  // namespace

void protect_floats(ir::Kernel kernel) {
  llvm::MapVector<Value, llvm::SmallVector<mlir::OpOperand*>> exposed;
  kernel.walk([&](Operation* user) {
    for (mlir::OpOperand& use : user->getOpOperands()) {
      if (mlir::getElementTypeOrSelf(use.get()).isFloat() &&
          must_hide(use.get().getDefiningOp(), use)) {
        exposed[use.get()].push_back(&use);
      }
    }
  });
  ir::Builder b(kernel);
  const Value zero = b.append_argument(b.getI32Type());
  for (const auto& [value, uses] : exposed) {
    b.setInsertionPointAfterValue(value);
    b.setLoc(value.getLoc());
    const Value opaque = hidden(b, value, zero);
    for (mlir::OpOperand* use : uses) use->set(opaque);
  }
}

}  // namespace cubist::wgsl
