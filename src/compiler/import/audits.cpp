#include "compiler/import/audits.hpp"

#include "compiler/import/arithmetic.hpp"
#include "compiler/import/units.hpp"

namespace cubist::ir {
namespace {

using mlir::Value;
using trace::Op;

/// Empty for an operation that gives in a narrow type what C++ gives in `int`.
llvm::StringRef name_of_wrapping(Op op) {
  switch (op) {
    case Op::add: return "sum";
    case Op::sub: return "difference";
    case Op::mul: return "product";
    case Op::div: return "quotient";
    case Op::neg: return "negation";
    case Op::abs: return "absolute value";
    case Op::shl:
    case Op::shr: return "shift";
    case Op::plane_reduce:
    case Op::plane_scan: return "plane operation";
    default: return {};
  }
}

void warn_of_wrap(Builder& b, const trace::Operation& operation, Type type, mlir::ValueRange in,
                  Value result) {
  const bool is_lanewise = trace::is_lanewise(operation.op);
  const llvm::StringRef name = name_of_wrapping(operation.op);
  if (name.empty() || (is_lanewise && (operation.immediate & trace::hint::trusted) != 0)) return;
  const bool is_signed = type.is_signed_integer();
  const Type promoted{is_signed ? Element::i32 : Element::u32};
  const auto promote = [&](Value value) { return b.resize(value, 32, is_signed); };
  const auto wide = llvm::map_to_vector(in, promote);
  const Value exact = is_lanewise ? build_lanewise(b, operation.op, promoted.element, 0, wide)
                                  : build_plane_combination(b, operation, wide[0]);
  b.make<WarnOp>(b.compare(Builder::Predicate::ne, exact, promote(result)),
                 "this " + type.name() + " " + name.str() + " wraps",
                 "narrow integers are not promoted: cast the operands to " + promoted.name());
}

/// Those that the import gives no fast-math flags.
bool ignores_float_rules(const trace::Operation& operation) {
  const Op op = operation.op;
  return !trace::is_lanewise(op) || operation.type.is_bool() || op == Op::neg || op == Op::abs ||
         (op >= Op::copysign && op <= Op::rint);
}

/// The sum of `x * 0` over the values is NaN if any is not finite, and is quick to interpret.
Value poison_unless_finite(Builder& b, Element element, mlir::ValueRange in, Value result) {
  const Element computed = computed_as(element, index_bits_of(b.kernel()));
  const auto widen = [&](Value value) { return build_cast(b, value, element, computed); };
  const Value wide = widen(result);
  const Value zero = b.constant_like(wide, 0);
  Value sum = build_lanewise(b, Op::mul, computed, 0, {wide, zero});
  for (const Value operand : in)
    sum = build_lanewise(b, Op::fma, computed, 0, {widen(operand), zero, sum});
  return b.make<PoisonOp>(result, build_lanewise(b, Op::ne, computed, 0, {sum, zero}));
}

}  // namespace

Value audit(Builder& builder, const trace::Operation& operation, Element element,
            mlir::ValueRange operands, Value result) {
  const Type type{element};
  if (type.is_integer() && width_of(operands[0]) < 32)
    warn_of_wrap(builder, operation, type, operands, result);
  const bool assumes_finite = (operation.relaxations & cubist::detail::relax::assume_finite) != 0;
  if (!type.is_float() || !assumes_finite || ignores_float_rules(operation)) return result;
  return poison_unless_finite(builder, element, operands, result);
}

}  // namespace cubist::ir
