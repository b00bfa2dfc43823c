#include <vector>

#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

#include "backends/webgpu/wgsl/rewrites.hpp"
#include "ir/builder.hpp"
#include "ir/evaluate.hpp"

namespace cubist::wgsl {
namespace {

namespace arith = mlir::arith;
namespace math = mlir::math;
using mlir::Operation;
using mlir::Value;
using enum arith::FastMathFlags;

bool is_sum(Operation* op) { return llvm::isa<arith::AddFOp, arith::SubFOp>(op); }

bool is_arithmetic(Operation* op) {
  return is_sum(op) || llvm::isa<arith::MulFOp, arith::DivFOp, math::FmaOp>(op);
}

bool allows(Operation* op, arith::FastMathFlags flags) {
  const auto given = llvm::cast<arith::ArithFastMathInterface>(op).getFastMathFlagsAttr();
  return given && arith::bitEnumContainsAll(given.getValue(), flags);
}

bool scales_exactly(Operation* product) {
  llvm::APFloat factor(0.0);
  return mlir::matchPattern(product->getOperand(1), mlir::m_ConstantFloat(&factor)) &&
         factor.getExactInverse(nullptr);
}

/// Whether a driver that sees both `op` and this use of it can do only what is allowed.
bool may_see(Operation* op, mlir::OpOperand& use) {
  Operation* user = use.getOwner();
  if (llvm::isa<ir::StoreOp, arith::BitcastOp, math::AbsFOp, math::CopySignOp>(user)) return true;
  if (llvm::isa<math::FmaOp>(user)) {
    const unsigned place = use.getOperandNumber();
    if (place == 2) return llvm::isa<math::FmaOp>(op);
    // A driver merges a constant factor with those inside the other one.
    const bool is_scaled = mlir::matchPattern(user->getOperand(1 - place), mlir::m_Constant());
    return !is_scaled && (!llvm::isa<arith::MulFOp, arith::DivFOp>(op) || scales_exactly(op));
  }
  if (!is_arithmetic(user)) return allows(op, reassoc);
  if (allows(op, reassoc) && allows(user, reassoc)) return true;
  // No rule of algebra gains from a sum inside a product.
  if (llvm::isa<arith::MulFOp>(user)) return !llvm::isa<arith::MulFOp, arith::DivFOp>(op);
  return llvm::isa<arith::MulFOp>(op) && is_sum(user) && allows(op, contract) &&
         allows(user, contract);
}

/// Whether the use is a term of a sum, whose sign a driver could move outside: `-a - b` is 0
/// where `-(a + b)` is -0.
bool is_term(mlir::OpOperand& use) {
  return is_sum(use.getOwner()) ||
         (llvm::isa<math::FmaOp>(use.getOwner()) && use.getOperandNumber() == 2);
}

bool must_hide_lane(const llvm::APFloat& lane, mlir::OpOperand& use, bool is_exact) {
  // It has no literal.
  if (!lane.isNormal() && !lane.isPosZero()) return true;
  if (!is_exact) return false;
  // `x * 0`, `x + 0`, `x * -1 + x` and `-2 - x`.
  const bool is_minuend = llvm::isa<arith::SubFOp>(use.getOwner()) && use.getOperandNumber() == 0;
  return lane.isZero() || (llvm::abs(lane).isExactlyValue(1) && !is_term(use)) ||
         (lane.isNegative() && is_minuend);
}

bool must_hide(Operation* op, mlir::OpOperand& use) {
  Operation* user = use.getOwner();
  const bool is_exact = is_arithmetic(user) && !allows(user, nnan | nsz);
  // `x - x` and `x / x`.
  if (is_exact && llvm::isa<arith::SubFOp, arith::DivFOp>(user) && use.getOperandNumber() == 1 &&
      user->getOperand(0) == use.get()) {
    return true;
  }
  if (op == nullptr) return false;
  if (auto constant = llvm::dyn_cast<arith::ConstantOp>(op)) {
    // WGSL would evaluate a routine of a constant, and reject an overflow in it.
    if (llvm::isa<ir::RoutineOp>(user)) return true;
    auto type = llvm::cast<mlir::FloatType>(mlir::getElementTypeOrSelf(constant.getType()));
    return llvm::any_of(ir::bits_of(constant.getValue()), [&](ir::Bits bits) {
      const llvm::APFloat lane(type.getFloatSemantics(), llvm::APInt(type.getWidth(), bits));
      return must_hide_lane(lane, use, is_exact);
    });
  }
  if (llvm::isa<arith::NegFOp>(op)) return is_exact && is_term(use);
  if (llvm::isa<arith::TruncFOp>(op)) return llvm::isa<arith::ExtFOp>(user);
  return is_arithmetic(op) && !may_see(op, use);
}

/// NVIDIA's driver drops the unsigned test of `int(i) < int(n) && i < n`, which is a bounds check.
bool is_compared_both_ways(mlir::OpOperand& use) {
  using enum arith::CmpIPredicate;
  const auto compares = [](Operation* op, std::initializer_list<arith::CmpIPredicate> predicates) {
    auto compare = llvm::dyn_cast<arith::CmpIOp>(op);
    return compare && llvm::is_contained(predicates, compare.getPredicate());
  };
  return compares(use.getOwner(), {slt, sle, sgt, sge}) &&
         !mlir::getElementTypeOrSelf(use.get()).isInteger(1) &&
         !use.get().getDefiningOp<arith::ConstantOp>() &&
         llvm::any_of(use.get().getUsers(),
                      [&](Operation* user) { return compares(user, {ult, ule, ugt, uge}); });
}

Value hidden(ir::Builder& b, Value value, Value zero) {
  const unsigned width = ir::width_of(value);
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

void protect_arithmetic(ir::Kernel kernel) {
  llvm::MapVector<Value, llvm::SmallVector<mlir::OpOperand*>> exposed;
  kernel.walk([&](Operation* user) {
    for (mlir::OpOperand& use : user->getOpOperands()) {
      const bool is_float = mlir::getElementTypeOrSelf(use.get()).isFloat();
      if (is_float ? must_hide(use.get().getDefiningOp(), use) : is_compared_both_ways(use)) {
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
