#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

#include "compiler/ir/builder.hpp"
#include "compiler/ir/evaluate.hpp"
#include "compiler/shader/opaque_zero.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::shader {
namespace {

namespace arith = mlir::arith;
namespace math = mlir::math;
namespace scf = mlir::scf;
using mlir::Operation;
using mlir::Value;
using enum arith::FastMathFlags;

bool is_sum(Operation* op) { return llvm::isa<arith::AddFOp, arith::SubFOp>(op); }

bool allows(Operation* op, arith::FastMathFlags flags) {
  const auto given = llvm::cast<arith::ArithFastMathInterface>(op).getFastMathFlagsAttr();
  return given && arith::bitEnumContainsAll(given.getValue(), flags);
}

bool scales_exactly(Operation* product) {
  llvm::APFloat factor(0.0);
  return mlir::matchPattern(product->getOperand(1), mlir::m_ConstantFloat(&factor)) &&
         factor.getExactInverse(nullptr);
}

bool is_constant(Value value) { return mlir::matchPattern(value, mlir::m_Constant()); }

/// The name that the value has inside the loop that this use hands it to; null for another use.
Value in_loop(mlir::OpOperand& use) {
  Operation* user = use.getOwner();
  const unsigned place = use.getOperandNumber();
  if (auto counted = llvm::dyn_cast<scf::ForOp>(user))
    return counted.getTiedLoopRegionIterArg(&use);
  if (auto test = llvm::dyn_cast<scf::ConditionOp>(user)) {
    return test.getParentOp().getAfterArguments()[place - 1];
  }
  Operation* loop = llvm::isa<scf::YieldOp>(user) ? user->getParentOp() : user;
  if (auto counted = llvm::dyn_cast<scf::ForOp>(loop)) return counted.getRegionIterArg(place);
  auto other = llvm::dyn_cast<scf::WhileOp>(loop);
  return other ? other.getBeforeArguments()[place] : Value();
}

/// Whether it takes the bits, or rounds them in a way that no algebraic rewrite can see through.
bool is_opaque(Operation* user) {
  auto routine = llvm::dyn_cast<ir::RoutineOp>(user);
  return (routine && Type{routine.to_element()}.is_integer()) ||
         llvm::isa<ir::StoreOp, arith::BitcastOp, math::AbsFOp, math::CopySignOp, math::RoundEvenOp,
                   math::TruncOp>(user);
}

/// Whether a driver that sees both `op` and this use of it can do only what is allowed.
bool may_see(Operation* op, mlir::OpOperand& use, int loops_left = 3) {
  Operation* user = use.getOwner();
  if (is_opaque(user)) return true;
  // The loop's results are made opaque instead.
  if (const Value carried = in_loop(use)) {
    return loops_left > 0 && llvm::all_of(carried.getUses(), [&](mlir::OpOperand& next) {
             return may_see(op, next, loops_left - 1);
           });
  }
  if (llvm::isa<math::FmaOp>(user)) {
    const unsigned place = use.getOperandNumber();
    const bool is_plain_sum = is_sum(op) && llvm::none_of(op->getOperands(), is_constant);
    if (place == 2) {
      return llvm::isa<math::FmaOp>(op) ||
             (is_plain_sum && allows(op, contract) && allows(user, contract));
    }
    if (is_plain_sum) return true;
    // A driver merges a constant factor with those inside the other one.
    return !is_constant(user->getOperand(1 - place)) &&
           (!llvm::isa<arith::MulFOp, arith::DivFOp>(op) || scales_exactly(op));
  }
  if (!ir::rounds(user)) return allows(op, reassoc);
  if (allows(op, reassoc) && allows(user, reassoc)) return true;
  // No algebraic rewrite gains from a sum inside a product.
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

/// Whether it has the form `x > c ? c : x`, which `compare_with_opaque_limits` makes.
bool applies_limit(arith::SelectOp select) {
  auto test = select.getCondition().getDefiningOp<arith::CmpFOp>();
  return test && is_constant(test.getRhs()) && select.getTrueValue() == test.getRhs() &&
         select.getFalseValue() == test.getLhs();
}

/// Whether the value comes out again unchanged, where a driver may follow it.
bool is_handed_on(mlir::OpOperand& use) {
  Operation* user = use.getOwner();
  if (auto store = llvm::dyn_cast<ir::StoreOp>(user))
    return ir::space_of(store.getMemory()) != ir::Space::global;
  if (auto select = llvm::dyn_cast<arith::SelectOp>(user)) return !applies_limit(select);
  return llvm::isa<ir::ShuffleOp, ir::InsertOp, scf::YieldOp>(user) || in_loop(use);
}

bool has_literal(const llvm::APFloat& lane) { return lane.isNormal() || lane.isPosZero(); }

bool lane_must_be_opaque(const llvm::APFloat& lane, mlir::OpOperand& use, bool is_exact) {
  if (!has_literal(lane)) return true;
  if (!is_exact) return lane.isZero() && is_handed_on(use);
  // `x * 0`, `x + 0`, `x * -1 + x` and `-2 - x`.
  const bool is_minuend = llvm::isa<arith::SubFOp>(use.getOwner()) && use.getOperandNumber() == 0;
  return lane.isZero() || (llvm::abs(lane).isExactlyValue(1) && !is_term(use)) ||
         (lane.isNegative() && is_minuend);
}

/// Whether it is the constant that a comparison shares with the choice that it makes.
bool is_limit(mlir::OpOperand& use) {
  return llvm::isa<arith::CmpFOp>(use.getOwner()) &&
         llvm::any_of(use.getOwner()->getUsers(), [&](Operation* user) {
           auto select = llvm::dyn_cast<arith::SelectOp>(user);
           return select && applies_limit(select) && select.getTrueValue() == use.get();
         });
}

/// Whether it is loaded from an array whose contents a driver can follow, or from past the end of
/// one whose length it knows.
bool is_from_known_array(Value value) {
  auto load = value.getDefiningOp<ir::LoadOp>();
  if (!load || ir::space_of(load.getMemory()) == ir::Space::global) return false;
  return ir::space_of(load.getMemory()) != ir::Space::shared || !is_constant(load.getGuard());
}

/// Whether a driver may work out an integer: from the cube's size, inside a branch on it, or in a
/// loop that it has unrolled.
bool is_predictable(Value integer, int depth = 3) {
  if (is_constant(integer)) return false;
  if (llvm::any_of(integer.getUsers(), llvm::IsaPred<arith::CmpIOp>)) return true;
  Operation* op = integer.getDefiningOp();
  if (op == nullptr) return !llvm::isa<ir::Kernel>(integer.getParentBlock()->getParentOp());
  if (llvm::isa<ir::AssumeUniformOp>(op)) return is_predictable(op->getOperand(0), depth);
  if (llvm::isa<ir::PositionOp>(op) || op->getNumRegions() > 0 || is_from_known_array(integer))
    return true;
  if (llvm::isa<arith::SelectOp, ir::ShuffleOp, ir::InsertOp>(op) &&
      llvm::any_of(op->getOperands(),
                   [&](Value x) { return x.getType() == integer.getType() && is_constant(x); }))
    return true;
  if (llvm::isa<ir::InsertOp>(op) && is_predictable(op->getOperand(0), depth)) return true;
  return depth > 0 && (mlir::isPure(op) || llvm::isa<ir::ShuffleOp>(op)) &&
         llvm::any_of(op->getOperands(), [&](Value x) { return is_predictable(x, depth - 1); });
}

/// Whether the value matches, or an integer that it is computed from.
bool comes_from(Value value, llvm::function_ref<bool(Value)> matches, int depth = 6) {
  if (matches(value)) return true;
  Operation* op = value.getDefiningOp();
  return op != nullptr && depth > 0 && mlir::isPure(op) &&
         llvm::any_of(op->getOperands(), [&](Value x) {
           return mlir::getElementTypeOrSelf(x).isInteger() && comes_from(x, matches, depth - 1);
         });
}

/// Whether a driver may find two such loads equal, though their indices are spelled differently: a
/// select may leave only one index, and all of a known array may be zeros.
bool may_equal_other_loads(Value value) {
  auto load = value.getDefiningOp<ir::LoadOp>();
  return load && (is_from_known_array(value) || comes_from(load.getIndex(), [](Value index) {
                    return index.getDefiningOp<arith::SelectOp>() != nullptr;
                  }));
}

/// Values that a driver may prove equal get the same number: it also merges loads, shuffles and
/// loops. A false match costs only an instruction.
class ValueNumbers {
 public:
  /// With `merges_loads`, all floats that come from such loads are the same.
  ValueNumbers(ir::Function function, bool merges_loads) : merges_loads_(merges_loads) {
    function.walk([&](Operation* op) {
      for (const mlir::OpResult result : op->getResults()) {
        for (unsigned lane = 0; lane < lanes_in(result); ++lane) {
          const llvm::hash_code number = number_for(result, lane);
          numbers_[{result, lane}] = number;
        }
      }
    });
  }

  /// A driver takes vectors apart, so one lane is enough.
  [[nodiscard]] bool may_be_same(Value a, Value b) const {
    return llvm::any_of(llvm::seq(lanes_in(a)),
                        [&](unsigned lane) { return of(a, lane) == of(b, lane); });
  }

 private:
  static unsigned lanes_in(Value value) {
    return llvm::isa<mlir::VectorType>(value.getType()) ? ir::lanes_of(value.getType()) : 1;
  }

  [[nodiscard]] llvm::hash_code of(Value value, unsigned lane) const {
    lane %= lanes_in(value);
    const auto argument = llvm::dyn_cast<mlir::BlockArgument>(value);
    return argument ? llvm::hash_combine(argument.getArgNumber(), lane)
                    : numbers_.at({value, lane});
  }

  [[nodiscard]] llvm::hash_code number_for(mlir::OpResult result, unsigned lane) const {
    Operation* op = result.getOwner();
    if (merges_loads_ && mlir::getElementTypeOrSelf(result).isFloat() &&
        !llvm::isa<arith::SelectOp>(op) && comes_from(result, may_equal_other_loads))
      return llvm::hash_value(lane);
    // It may work out a condition on integers, such as the unit's position.
    if (auto select = llvm::dyn_cast<arith::SelectOp>(op);
        select && !select.getCondition().getDefiningOp<arith::CmpFOp>())
      return of(is_constant(select.getTrueValue()) ? select.getFalseValue() : select.getTrueValue(),
                lane);
    if (llvm::isa<ir::SplatOp>(op)) return of(op->getOperand(0), 0);
    // It may find two guards equal, and two indices that differ only in their widths.
    if (auto load = llvm::dyn_cast<ir::LoadOp>(op))
      return llvm::hash_combine(of(load.getMemory(), 0), of(load.getIndex(), 0), lane);
    if (llvm::isa<arith::ExtUIOp, arith::ExtSIOp, arith::TruncIOp>(op))
      return of(op->getOperand(0), lane);
    if (llvm::APInt place;
        llvm::isa<ir::InsertOp, ir::ExtractOp>(op) &&
        mlir::matchPattern(op->getOperands().back(), mlir::m_ConstantInt(&place))) {
      if (llvm::isa<ir::ExtractOp>(op)) return of(op->getOperand(0), place.getZExtValue());
      return of(op->getOperand(place == lane ? 0 : 1), lane);
    }
    llvm::hash_code hash =
        llvm::hash_combine(op->getName(), op->hashProperties(), result.getResultNumber(), lane);
    for (const Value operand : op->getOperands())
      hash = llvm::hash_combine(hash, of(operand, lane));
    for (mlir::Region& region : op->getRegions()) {
      if (region.empty()) continue;
      for (const Value yielded : region.front().getTerminator()->getOperands())
        hash = llvm::hash_combine(hash, of(yielded, lane));
    }
    return hash;
  }

  bool merges_loads_;
  llvm::DenseMap<std::pair<Value, unsigned>, llvm::hash_code> numbers_;
};

/// Whether it is the test of `a < b ? a : b`, which a driver turns into a minimum that has either
/// zero, and drops a NaN. `is_limit` covers an ordered test against a literal on the right.
bool chooses_an_operand(arith::CmpFOp compare) {
  using enum arith::CmpFPredicate;
  llvm::APFloat limit(0.0);
  const bool has_limit = mlir::matchPattern(compare.getRhs(), mlir::m_ConstantFloat(&limit)) &&
                         has_literal(limit) &&
                         !llvm::is_contained({ULT, ULE, UGT, UGE}, compare.getPredicate());
  return !has_limit && llvm::any_of(compare->getUsers(), [&](Operation* user) {
    return llvm::isa<arith::SelectOp>(user) &&
           llvm::all_of(compare->getOperands(), [&](Value operand) {
             return llvm::is_contained(user->getOperands(), operand);
           });
  });
}

/// A driver folds `x - x` and `0 / x` to 0, `x / x` to 1 and `x == x` to true, and may find that
/// out for itself.
bool must_look_different(mlir::OpOperand& use, const ValueNumbers& numbers) {
  Operation* user = use.getOwner();
  if (!llvm::isa<arith::SubFOp, arith::DivFOp, arith::CmpFOp>(user) ||
      use.getOperandNumber() != 0 || allows(user, nnan | nsz))
    return false;
  using enum arith::CmpFPredicate;
  auto compare = llvm::dyn_cast<arith::CmpFOp>(user);
  if (compare && llvm::is_contained({ORD, UNO}, compare.getPredicate())) return false;  // on bits
  if (compare && chooses_an_operand(compare)) return true;
  return llvm::isa<arith::DivFOp>(user) || numbers.may_be_same(user->getOperand(1), use.get());
}

bool must_be_opaque(Operation* op, mlir::OpOperand& use) {
  Operation* user = use.getOwner();
  const bool is_exact = ir::rounds(user) && !allows(user, nnan | nsz);
  if (op == nullptr) return false;
  // A driver that has worked out that x is 0 folds `x * y` to 0.
  const bool widens_bits =
      llvm::isa<ir::RoutineOp>(op) && mlir::getElementTypeOrSelf(op->getOperand(0)).isInteger();
  if (widens_bits || llvm::isa<arith::SIToFPOp, arith::UIToFPOp, arith::BitcastOp>(op))
    return !is_opaque(user) && is_predictable(op->getOperand(0));
  if (llvm::isa<scf::ForOp, scf::WhileOp>(op) || is_from_known_array(use.get()))
    return !is_opaque(user);
  if (auto constant = llvm::dyn_cast<arith::ConstantOp>(op)) {
    if (is_limit(use)) return true;
    auto type = llvm::cast<mlir::FloatType>(mlir::getElementTypeOrSelf(constant.getType()));
    return llvm::any_of(ir::bits_of(constant.getValue()), [&](ir::Bits bits) {
      const llvm::APFloat lane(type.getFloatSemantics(), llvm::APInt(type.getWidth(), bits));
      return lane_must_be_opaque(lane, use, is_exact);
    });
  }
  if (llvm::isa<arith::NegFOp>(op)) return is_exact && is_term(use);
  if (llvm::isa<arith::TruncFOp>(op)) return llvm::isa<arith::ExtFOp>(user);
  return ir::rounds(op) && !may_see(op, use);
}

/// `x > c ? c : x` keeps a NaN, unless the driver sees that it is a minimum. So the first `c` is
/// opaque, and the second must be a literal.
void compare_with_opaque_limits(ir::Kernel kernel) {
  ir::Builder b(kernel);
  kernel.walk([&](Operation* op) {
    llvm::APFloat limit(0.0);
    if (!llvm::isa<arith::MinimumFOp, arith::MaximumFOp>(op) ||
        !mlir::matchPattern(op->getOperand(1), mlir::m_ConstantFloat(&limit)) ||
        !has_literal(limit))
      return;
    b.stand_before(op);
    using enum arith::CmpFPredicate;
    auto is_past = b.make<arith::CmpFOp>(llvm::isa<arith::MinimumFOp>(op) ? OGT : OLT,
                                         op->getOperand(0), op->getOperand(1));
    op->getResult(0).replaceAllUsesWith(b.select(is_past, op->getOperand(1), op->getOperand(0)));
    op->erase();
  });
}

}  // namespace

void protect_arithmetic(ir::Kernel kernel, OpaqueZero& zero) {
  compare_with_opaque_limits(kernel);
  // Before the constants are hidden.
  const ValueNumbers numbers(kernel, false);
  const ValueNumbers coarser(kernel, true);
  llvm::DenseSet<mlir::OpOperand*> alike;
  kernel.walk([&](Operation* op) {
    for (mlir::OpOperand& use : op->getOpOperands()) {
      if (must_look_different(use, numbers) || must_look_different(use, coarser))
        alike.insert(&use);
    }
  });
  zero.make_opaque([](mlir::OpOperand& use) {
    Operation* op = use.get().getDefiningOp();
    // WGSL would evaluate a routine of a constant, and reject an overflow in it.
    if (llvm::isa<ir::RoutineOp>(use.getOwner()) && llvm::isa_and_present<arith::ConstantOp>(op))
      return true;
    if (mlir::getElementTypeOrSelf(use.get()).isFloat()) return must_be_opaque(op, use);
    auto store = llvm::dyn_cast<ir::StoreOp>(use.getOwner());
    return store && &use == &store.getValueMutable() && is_handed_on(use) &&
           mlir::matchPattern(use.get(), mlir::m_Zero());
  });
  zero.make_opaque([&](mlir::OpOperand& use) { return alike.contains(&use); },
                   OpaqueZero::Mixing::shift);
}

}  // namespace cubist::shader
