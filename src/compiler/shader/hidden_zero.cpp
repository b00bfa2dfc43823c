#include "compiler/shader/hidden_zero.hpp"

#include <llvm/ADT/MapVector.h>
#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

#include "compiler/ir/evaluate.hpp"
#include "compiler/shader/loop_hazards.hpp"
#include "compiler/shader/shader_passes.hpp"
#include "trace/record/record.hpp"

namespace cubist::passes {
namespace {

namespace arith = mlir::arith;
using mlir::Value;

/// NVIDIA's driver drops the unsigned test of `int(i) < int(n) && i < n`, which is a bounds check.
bool is_compared_both_ways(mlir::OpOperand& use) {
  using enum arith::CmpIPredicate;
  const auto compares_without_sign = [](mlir::Operation* op) {
    auto compare = llvm::dyn_cast<arith::CmpIOp>(op);
    return compare && llvm::is_contained({ult, ule, ugt, uge}, compare.getPredicate());
  };
  return compares_with_sign(use.getOwner()) && ir::width_of(use.get()) > 1 &&
         !use.get().getDefiningOp<arith::ConstantOp>() &&
         llvm::any_of(use.get().getUsers(), compares_without_sign);
}

/// Where NVIDIA's assembler is given an integer's magnitude, it takes it for never negative.
bool is_chosen_negation(mlir::OpOperand& use) {
  auto difference = use.get().getDefiningOp<arith::SubIOp>();
  return difference && mlir::matchPattern(difference.getLhs(), mlir::m_Zero()) &&
         llvm::isa<arith::MaxSIOp, arith::SelectOp>(use.getOwner()) &&
         llvm::is_contained(use.getOwner()->getOperands(), difference.getRhs());
}

/// NVIDIA's compiler fuses the high word of a product into a 64-bit subtraction, and loses a
/// borrow.
bool is_widened_high_product(mlir::OpOperand& use) {
  auto product = use.get().getDefiningOp<arith::MulUIExtendedOp>();
  return product && use.get() == product.getHigh() && ir::width_of(use.get()) == 32 &&
         llvm::isa<arith::ExtUIOp>(use.getOwner());
}

/// Whether a driver can see that some lane of the value is one of a few constants.
bool is_made_of_constants(Value value, int depth = 4) {
  mlir::Operation* op = value.getDefiningOp();
  if (op == nullptr || depth == 0) return false;
  const auto is_one = [&](Value operand) { return is_made_of_constants(operand, depth - 1); };
  // It ends every broadcast, and is no instruction to a driver.
  if (llvm::isa<ir::AssumeUniformOp>(op)) return is_made_of_constants(op->getOperand(0), depth);
  if (auto select = llvm::dyn_cast<arith::SelectOp>(op))
    return is_one(select.getTrueValue()) && is_one(select.getFalseValue());
  if (auto branch = llvm::dyn_cast<mlir::scf::IfOp>(op)) {
    const unsigned place = llvm::cast<mlir::OpResult>(value).getResultNumber();
    return is_one(branch.thenYield().getOperand(place)) &&
           is_one(branch.elseYield().getOperand(place));
  }
  // Vectors are built on a constant, so only the lanes that are set count.
  if (llvm::isa<ir::InsertOp>(op)) {
    return is_one(op->getOperand(0)) || (op->getOperand(1).getDefiningOp<ir::InsertOp>() &&
                                         is_made_of_constants(op->getOperand(1), depth));
  }
  if (llvm::isa<ir::ShuffleOp, ir::ExtractOp, ir::SplatOp, arith::BitcastOp, arith::NegFOp,
                mlir::math::AbsFOp>(op))
    return is_one(op->getOperand(0));
  return llvm::isa<arith::ConstantOp>(op);
}

/// NVIDIA's driver rounds the product in an `fma` of two constants. And where it knows the first
/// operand of `min` or `max` to be no NaN, it drops one in the second.
bool is_revealing_constant(mlir::OpOperand& use) {
  mlir::Operation* user = use.getOwner();
  if (use.getOperandNumber() != 0) return false;
  if (llvm::isa<mlir::math::FmaOp>(user))
    return is_made_of_constants(use.get()) && is_made_of_constants(user->getOperand(1));
  return llvm::isa<arith::MinimumFOp, arith::MaximumFOp>(user) && is_made_of_constants(use.get());
}

/// Mesa 22's LLVM merges logic on three operands with a choice into one AVX-512 instruction, and
/// mixes the operands up.
bool is_chosen_logic(mlir::OpOperand& use) {
  if (!llvm::isa<arith::SelectOp>(use.getOwner()) || ir::width_of(use.get()) < 32) return false;
  const auto is_logic = [](Value value) {
    return llvm::isa_and_present<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(value.getDefiningOp());
  };
  auto cast = use.get().getDefiningOp<arith::BitcastOp>();
  const Value value = cast ? cast.getIn() : use.get();
  return value.getDefiningOp<mlir::math::CopySignOp>() ||
         (is_logic(value) && llvm::any_of(value.getDefiningOp()->getOperands(), is_logic));
}

/// Mesa takes `0 / x` and `0 * x` for 0, and `x / 0` for anything. It also finds zeros that are no
/// literals, so any operand may be one but a result of arithmetic, whose own operands are hidden.
bool may_be_folded_as_zero(mlir::OpOperand& use) {
  if (!ir::rounds(use.getOwner())) return false;
  mlir::Operation* source = use.get().getDefiningOp();
  if (auto constant = llvm::dyn_cast_if_present<arith::ConstantOp>(source)) {
    return llvm::any_of(ir::bits_of(constant.getValue()), [&](ir::Bits bits) {
      return (bits & llvm::maxUIntN(ir::width_of(use.get()) - 1)) == 0;
    });
  }
  return source == nullptr || !ir::rounds(source);
}

/// Mesa 22 narrows a signed comparison of such a value with a constant, and gets it wrong.
bool is_extended_to_64_bits(mlir::OpOperand& use) {
  return use.get().getDefiningOp<arith::ExtSIOp>() && ir::width_of(use.get()) == 64;
}

/// Mesa 22 turns a choice between 0 and ±1 into a conversion, whichever sign the 0 has. Setting a
/// lane is such a choice too.
bool is_chosen_literal(mlir::OpOperand& use) {
  const auto is_literal = [](Value value) {
    return value.getDefiningOp<arith::ConstantOp>() && mlir::getElementTypeOrSelf(value).isFloat();
  };
  auto select = llvm::dyn_cast<arith::SelectOp>(use.getOwner());
  return is_literal(use.get()) &&
         (select ? is_literal(select.getTrueValue()) && is_literal(select.getFalseValue())
                 : llvm::isa<ir::InsertOp>(use.getOwner()));
}

/// The element that the use's value was converted to, unless it is only stored.
std::optional<Type> converted_to(mlir::OpOperand& use) {
  auto routine = use.get().getDefiningOp<ir::RoutineOp>();
  if (!routine || routine.opcode() != trace::Op::cast || llvm::isa<ir::StoreOp>(use.getOwner()))
    return std::nullopt;
  return Type{routine.to_element()};
}

}  // namespace

HiddenZero::HiddenZero(ir::Kernel kernel) : kernel_(kernel), b_(kernel) {
  zero_ = b_.append_argument(b_.getI32Type());
}

Value HiddenZero::zero_like(mlir::Type integers) {
  Value& known = zeros_[integers];
  if (known) return known;
  const mlir::OpBuilder::InsertionGuard position(b_);
  b_.setInsertionPointToStart(&kernel_.front());
  // Extended by its sign, so that the upper word is unknown too.
  const Value lane = b_.resize(zero_, ir::width_of(integers), true);
  return known = ir::lanes_of(integers) == 1 ? lane : b_.make<ir::SplatOp>(integers, lane);
}

Value HiddenZero::hidden(Value value, Disguise disguise) {
  const mlir::Type type =
      ir::with_lanes(b_.getIntegerType(ir::width_of(value)), ir::lanes_of(value.getType()));
  const Value zero = zero_like(type);
  // An argument's place is the top of the kernel, where the zero must come first.
  const bool is_argument = value.getParentBlock() == &kernel_.front() && !value.getDefiningOp();
  b_.setInsertionPointAfterValue(is_argument ? zero : value);
  b_.setLoc(value.getLoc());
  auto constant = value.getDefiningOp<arith::ConstantOp>();
  const Value bits =
      constant ? b_.make<arith::ConstantOp>(ir::constant_of(type, ir::bits_of(constant.getValue())))
               : b_.reinterpret(value, type);
  return b_.reinterpret(disguise == Disguise::sum ? Value(b_.make<arith::AddIOp>(bits, zero))
                                                  : Value(b_.make<arith::ShRUIOp>(bits, zero)),
                        value.getType());
}

void HiddenZero::hide(llvm::function_ref<bool(mlir::OpOperand&)> is_chosen, Disguise disguise) {
  llvm::MapVector<Value, llvm::SmallVector<mlir::OpOperand*>> chosen;
  kernel_.walk([&](mlir::Operation* user) {
    for (mlir::OpOperand& use : user->getOpOperands()) {
      if (is_chosen(use)) chosen[use.get()].push_back(&use);
    }
  });
  zeros_.clear();  // another pass may have removed them
  for (const auto& [value, uses] : chosen) {
    const Value opaque = hidden(value, disguise);
    for (mlir::OpOperand* use : uses) use->set(opaque);
  }
}

void HiddenZero::hide_hazards(bool is_lavapipe) {
  protect_loops(kernel_, *this);
  if (is_lavapipe) {
    hide(is_extended_to_64_bits);
    hide(is_chosen_literal);
    hide(is_chosen_logic);
    hide(may_be_folded_as_zero);
  }
  hide(is_compared_both_ways);
  hide(is_chosen_negation);
  hide(is_widened_high_product);
  hide(is_revealing_constant);
  // NVIDIA's driver drops a rounding to F16 if it sees the value widened again.
  hide([](mlir::OpOperand& use) { return converted_to(use) == Type{Element::f16}; });
  // Where only the low word of a conversion is used, it converts to a word, which saturates.
  hide(
      [](mlir::OpOperand& use) {
        const std::optional<Type> to = converted_to(use);
        return to && to->is_integer() && to->bytes() == 8;
      },
      Disguise::shift);
}

void HiddenZero::hide_narrow_accesses() {
  zeros_.clear();
  // An OR, because in a difference two additions would cancel.
  const auto veil = [&](Value word) {
    return b_.make<arith::OrIOp>(word, zero_like(word.getType()));
  };
  kernel_.walk([&](mlir::Operation* op) {
    b_.setLoc(op->getLoc());
    if (llvm::isa<arith::ExtUIOp>(op) && has_narrow_lanes(op->getOperand(0).getType())) {
      b_.setInsertionPointAfter(op);
      auto veiled = veil(op->getResult(0));
      op->getResult(0).replaceAllUsesExcept(veiled, veiled);
    } else if (llvm::isa<arith::TruncIOp>(op) && has_narrow_lanes(op->getResult(0).getType())) {
      b_.setInsertionPoint(op);
      op->setOperand(0, veil(op->getOperand(0)));
    }
  });
}

}  // namespace cubist::passes
