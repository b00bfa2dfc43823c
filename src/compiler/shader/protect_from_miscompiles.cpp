// The patterns that drivers miscompile. Each flag's comment in workarounds.hpp names the bug.

#include <llvm/ADT/SmallVectorExtras.h>
#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>
#include <mlir/Interfaces/ControlFlowInterfaces.h>

#include "compiler/ir/evaluate.hpp"
#include "compiler/shader/opaque_zero.hpp"
#include "compiler/shader/passes.hpp"
#include "trace/record/record.hpp"

namespace cubist::shader {
namespace {

namespace arith = mlir::arith;
using mlir::Value;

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

/// Whether it is a sum or a product of `F16`, whose operands and result are their bits.
bool is_half_arithmetic(mlir::Operation* op) {
  auto routine = llvm::dyn_cast_if_present<ir::RoutineOp>(op);
  return routine && routine.opcode() != trace::Op::cast && routine.to_element() == Element::f16;
}

/// The last step of `(x ^ sign) - sign`.
bool undoes_sign(mlir::OpOperand& use) {
  auto difference = llvm::dyn_cast<arith::SubIOp>(use.getOwner());
  if (!difference || use.getOperandNumber() != 1 || !use.get().getDefiningOp<arith::ShRSIOp>())
    return false;
  auto flipped = difference.getLhs().getDefiningOp<arith::XOrIOp>();
  return flipped && llvm::is_contained(flipped->getOperands(), use.get());
}

bool is_selected_negation(mlir::OpOperand& use) {
  auto difference = use.get().getDefiningOp<arith::SubIOp>();
  return difference && mlir::matchPattern(difference.getLhs(), mlir::m_Zero()) &&
         llvm::isa<arith::MaxSIOp, arith::SelectOp>(use.getOwner()) &&
         llvm::is_contained(use.getOwner()->getOperands(), difference.getRhs());
}

/// A signed minimum or maximum of words, which the driver also finds in a select.
bool is_signed_extremum(mlir::Operation* op) {
  if (op == nullptr || op->getNumResults() != 1) return false;
  if (auto select = llvm::dyn_cast<arith::SelectOp>(op)) {
    mlir::Operation* test = select.getCondition().getDefiningOp();
    return test != nullptr && compares_with_sign(test) && ir::width_of(select.getResult()) == 32 &&
           (llvm::is_contained(test->getOperands(), select.getTrueValue()) ||
            llvm::is_contained(test->getOperands(), select.getFalseValue()));
  }
  return llvm::isa<arith::MinSIOp, arith::MaxSIOp>(op) && ir::width_of(op->getResult(0)) == 32;
}

/// A driver splits vectors into scalars, and so sees through these.
bool moves_lanes(mlir::Operation* op) {
  return llvm::isa<ir::InsertOp, ir::ExtractOp, ir::SplatOp>(op);
}

/// The driver may find that it is a negation, as `i - x` is in the first trip of an unrolled loop.
bool may_be_negation(Value value) {
  mlir::Operation* source = value.getDefiningOp();
  if (source == nullptr || source->getNumRegions() > 0) return true;
  if (llvm::isa<arith::AddIOp, arith::SubIOp>(source))
    return !mlir::matchPattern(source->getOperand(1), mlir::m_Constant());
  return llvm::isa<arith::MulIOp, arith::SelectOp>(source) || moves_lanes(source);
}

/// One that the driver may merge into the next, losing a negation.
bool is_inner_extremum(mlir::OpOperand& use) {
  mlir::Operation* inner = use.get().getDefiningOp();
  if (!is_signed_extremum(inner)) return false;
  const auto may_reach_another = [&](mlir::Operation* user) {
    if (llvm::isa<arith::MinSIOp, arith::MaxSIOp>(user))
      return llvm::isa<arith::SelectOp>(inner) || user->getName() == inner->getName();
    return llvm::isa<arith::SelectOp, mlir::RegionBranchOpInterface,
                     mlir::RegionBranchTerminatorOpInterface>(user) ||
           moves_lanes(user);
  };
  return llvm::any_of(inner->getOperands().take_back(2), may_be_negation) &&
         llvm::any_of(inner->getUsers(), may_reach_another);
}

bool is_widened_high_product(mlir::OpOperand& use) {
  mlir::Operation* product = use.get().getDefiningOp();
  return llvm::isa_and_present<arith::MulUIExtendedOp, arith::MulSIExtendedOp>(product) &&
         use.get() == product->getResult(1) && ir::width_of(use.get()) == 32 &&
         llvm::isa<arith::ExtUIOp, arith::ExtSIOp>(use.getOwner());
}

bool has_constant_lane(Value value, llvm::function_ref<bool(ir::Bits)> matches) {
  auto constant = value.getDefiningOp<arith::ConstantOp>();
  return constant && llvm::any_of(ir::bits_of(constant.getValue()), matches);
}

/// Any use but arithmetic may lead to a select, once the driver has flattened branches and vectors.
bool is_chosen_negative_zero(mlir::OpOperand& use) {
  return mlir::getElementTypeOrSelf(use.get()).isFloat() && !ir::rounds(use.getOwner()) &&
         has_constant_lane(use.get(), [&](ir::Bits bits) {
           return bits == ir::Bits{1} << (ir::width_of(use.get()) - 1);
         });
}

bool scales_by_2_to_the_31(mlir::OpOperand& use) {
  mlir::Operation* user = use.getOwner();
  if (!llvm::isa<arith::ShLIOp, arith::MulIOp>(user) || use.getOperandNumber() != 1 ||
      ir::width_of(user->getResult(0)) != 64)
    return false;
  const ir::Bits hazard = llvm::isa<arith::ShLIOp>(user) ? 31 : ir::Bits{1} << 31U;
  return has_constant_lane(use.get(), [&](ir::Bits bits) { return bits == hazard; });
}

/// The divisor is usually behind the select that replaces 0.
bool is_divided_by_itself(mlir::OpOperand& use) {
  mlir::Operation* user = use.getOwner();
  if (!llvm::isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(user) ||
      use.getOperandNumber() != 0)
    return false;
  mlir::Operation* guard = user->getOperand(1).getDefiningOp();
  return user->getOperand(1) == use.get() ||
         (llvm::isa_and_present<arith::SelectOp, arith::MaxUIOp>(guard) &&
          llvm::is_contained(guard->getOperands(), use.get()));
}

bool is_selected_plane_number(mlir::OpOperand& use) {
  mlir::Operation* op = use.get().getDefiningOp();
  return llvm::isa<arith::SelectOp, mlir::scf::YieldOp>(use.getOwner()) &&
         llvm::isa_and_present<arith::DivUIOp, arith::ShRUIOp, arith::AndIOp>(op) &&
         op->getOperand(0).getDefiningOp<ir::PositionOp>() &&
         op->getOperand(1).getDefiningOp<arith::ConstantOp>();
}

/// Whether a driver can see that some lane of the value is one of a few constants.
bool is_made_of_constants(Value value, int depth = 4) {
  mlir::Operation* op = value.getDefiningOp();
  if (op == nullptr || depth == 0) return false;
  const auto is_one = [&](Value operand) { return is_made_of_constants(operand, depth - 1); };
  // It ends every broadcast, and is a no-op to a driver.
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

bool is_constant_factor(mlir::OpOperand& use) {
  return use.getOperandNumber() == 0 && llvm::isa<mlir::math::FmaOp>(use.getOwner()) &&
         is_made_of_constants(use.get()) && is_made_of_constants(use.getOwner()->getOperand(1));
}

/// A shuffled constant is hidden at once, since a driver follows it further than this does.
bool is_constant_limit(mlir::OpOperand& use) {
  return use.getOperandNumber() == 0 && mlir::getElementTypeOrSelf(use.get()).isFloat() &&
         llvm::isa<arith::MinimumFOp, arith::MaximumFOp, ir::ShuffleOp>(use.getOwner()) &&
         is_made_of_constants(use.get());
}

/// Whether a driver may trace the bits back to a constant with a subnormal or a NaN as an `F16`.
bool may_be_unusual_half(Value value, int depth = 6) {
  mlir::Operation* op = value.getDefiningOp();
  if (op == nullptr || depth == 0) return false;
  const auto is_one = [&](Value operand) { return may_be_unusual_half(operand, depth - 1); };
  if (llvm::isa<arith::SelectOp>(op)) return llvm::any_of(op->getOperands().drop_front(), is_one);
  if (llvm::isa<ir::InsertOp>(op)) return llvm::any_of(op->getOperands().drop_back(), is_one);
  if (auto branch = llvm::dyn_cast<mlir::scf::IfOp>(op)) {
    const unsigned place = llvm::cast<mlir::OpResult>(value).getResultNumber();
    return is_one(branch.thenYield().getOperand(place)) ||
           is_one(branch.elseYield().getOperand(place));
  }
  if (llvm::isa<ir::ShuffleOp, ir::ExtractOp, ir::SplatOp, ir::AssumeUniformOp, arith::AndIOp,
                arith::XOrIOp, arith::TruncIOp, arith::ExtUIOp>(op))
    return is_one(op->getOperand(0));
  return has_constant_lane(value, [](ir::Bits bits) {
    const llvm::APFloat half(llvm::APFloat::IEEEhalf(), llvm::APInt(16, bits & 0xFFFFU));
    return half.isDenormal() || half.isNaN();
  });
}

bool is_unusual_half(mlir::OpOperand& use) {
  auto routine = llvm::dyn_cast<ir::RoutineOp>(use.getOwner());
  return routine && routine.from_element() == Element::f16 && may_be_unusual_half(use.get());
}

bool is_selected_logic(mlir::OpOperand& use) {
  if (!llvm::isa<arith::SelectOp>(use.getOwner()) || ir::width_of(use.get()) < 32) return false;
  const auto is_logic = [](Value value) {
    return llvm::isa_and_present<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(value.getDefiningOp());
  };
  auto cast = use.get().getDefiningOp<arith::BitcastOp>();
  const Value value = cast ? cast.getIn() : use.get();
  return value.getDefiningOp<mlir::math::CopySignOp>() ||
         (is_logic(value) && llvm::any_of(value.getDefiningOp()->getOperands(), is_logic));
}

/// Mesa also finds zeros that are not literals, so any operand may be one but a result of
/// arithmetic, whose own operands are opaque.
bool may_be_folded_as_zero(mlir::OpOperand& use) {
  if (is_half_arithmetic(use.getOwner())) return true;
  if (!ir::rounds(use.getOwner())) return false;
  mlir::Operation* source = use.get().getDefiningOp();
  if (auto constant = llvm::dyn_cast_if_present<arith::ConstantOp>(source)) {
    return llvm::any_of(ir::bits_of(constant.getValue()), [&](ir::Bits bits) {
      return (bits & llvm::maxUIntN(ir::width_of(use.get()) - 1)) == 0;
    });
  }
  return source == nullptr || !ir::rounds(source);
}

bool is_extended_to_64_bits(mlir::OpOperand& use) {
  return use.get().getDefiningOp<arith::ExtSIOp>() && ir::width_of(use.get()) == 64;
}

/// Setting a lane counts as a select.
bool is_selected_literal(mlir::OpOperand& use) {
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

bool is_rounded_to_f16(mlir::OpOperand& use) {
  if (is_half_arithmetic(use.get().getDefiningOp()))
    return !is_half_arithmetic(use.getOwner()) && !llvm::isa<ir::StoreOp>(use.getOwner());
  return converted_to(use) == Type{Element::f16};
}

bool is_exchanged(mlir::OpOperand& use) {
  auto exchange = llvm::dyn_cast<ir::CompareExchangeOp>(use.getOwner());
  return exchange &&
         (&use == &exchange.getExpectedMutable() || &use == &exchange.getDesiredMutable());
}

struct Pattern {
  Workaround flag;
  bool (*matches)(mlir::OpOperand& use);
};

}  // namespace

void protect_from_miscompiles(OpaqueZero& zero, Workarounds workarounds) {
  // The patterns of one call share the opaque copy of a value.
  const auto protect = [&](std::initializer_list<Pattern> patterns) {
    const auto active = llvm::filter_to_vector(
        patterns, [&](Pattern pattern) { return workarounds.has(pattern.flag); });
    if (active.empty()) return;
    zero.make_opaque([&](mlir::OpOperand& use) {
      return llvm::any_of(active, [&](Pattern pattern) { return pattern.matches(use); });
    });
  };
  using enum Workaround;
  protect({{opaque_sign_extensions, is_extended_to_64_bits}});
  protect({{opaque_selected_literals, is_selected_literal}});
  protect({{opaque_selected_logic, is_selected_logic}});
  protect({{opaque_possible_zeros, may_be_folded_as_zero}});
  protect({{opaque_signed_comparisons, is_compared_both_ways}});
  protect({{opaque_selected_negations, is_selected_negation},
           {opaque_selected_negations, undoes_sign}});
  protect({{separate_signed_extrema, is_inner_extremum}});
  protect({{opaque_negative_zeros, is_chosen_negative_zero}});
  protect({{opaque_self_dividends, is_divided_by_itself}});
  protect({{opaque_high_products, is_widened_high_product}});
  protect({{opaque_shifts_by_31, scales_by_2_to_the_31},
           {opaque_selected_plane_numbers, is_selected_plane_number}});
  protect(
      {{opaque_fma_constants, is_constant_factor}, {opaque_min_max_constants, is_constant_limit}});
  protect({{opaque_unusual_halves, is_unusual_half}});
  protect({{opaque_f16_roundings, is_rounded_to_f16}});
  protect({{opaque_compare_exchange_operands, is_exchanged}});
}

}  // namespace cubist::shader
