#include "polyfill/polyfill.hpp"
#include "polyfill/routines.hpp"

namespace cubist::polyfill {
namespace {

using detail::Op;

Lanes no_routine() {
  detail::reject({}, "this operation is an instruction, so it has no routine");
  return {Type{Element::u32}, 0};
}

Lanes zero_or_one(const Mask& mask) { return cast<Number>(cast<U32>(mask)); }

Lanes expand_integers(Op op, std::span<const Lanes> operands) {
  const Ints x = operands.front();
  const Ints y = operands.back();
  switch (op) {
    case Op::floor_mod: return floor_mod_integers(x, y);
    case Op::rotl: return rotate_left(x, y);
    case Op::rotr: return rotate_left(x, -y);
    case Op::add_sat: return saturating_add(x, y);
    case Op::sub_sat: return saturating_subtract(x, y);
    case Op::reverse_bits:
      return target().has(Feature::word_bit_reversal) ? reversed_words(x) : reversed_bits(x);
    case Op::popcount: return cast<Number>(count_ones(x));
    case Op::countl_zero: return cast<Number>(count_leading_zeros(x));
    case Op::countr_zero: return cast<Number>(count_trailing_zeros(x));
    case Op::find_first_set: return cast<Number>(select(x == 0, 0, countr_zero(x) + 1));
    default: return no_routine();
  }
}

Lanes expand_floats(Op op, std::span<const Lanes> operands, Rules rules) {
  const Reals x = operands.front();
  const Format format(x);
  // Classes are read from the bits, which no fast-math rule may reason about.
  const auto magnitude = [&] { return bits_of(x) & format.magnitude_mask; };
  // clang-format off
#define CUBIST_UNARY(name) case Op::name: return polyfill::name(x, rules);
#define CUBIST_BINARY(name) case Op::name: return polyfill::name(x, operands.back(), rules);
  switch (op) {
    case Op::isnan: return zero_or_one(magnitude() > format.exponent_mask);
    case Op::isinf: return zero_or_one(magnitude() == format.exponent_mask);
    case Op::isfinite: return zero_or_one(magnitude() < format.exponent_mask);
    case Op::div: return rounded_quotient(x, operands.back());
    case Op::sqrt: return rounded_root(x);
    case Op::fma: return fused_multiply_add(x, operands[1], operands[2]);
    case Op::signbit: return zero_or_one(bits_of(x) < 0);
    CUBIST_UNARY(round) CUBIST_BINARY(fmin) CUBIST_BINARY(fmax) CUBIST_BINARY(fdim)
    CUBIST_UNARY(logb) CUBIST_BINARY(ldexp)
    CUBIST_BINARY(fmod) CUBIST_BINARY(remainder) CUBIST_BINARY(floor_mod)
    CUBIST_UNARY(rsqrt) CUBIST_UNARY(cbrt) CUBIST_BINARY(hypot) CUBIST_BINARY(rhypot)
    CUBIST_UNARY(exp) CUBIST_UNARY(exp2) CUBIST_UNARY(expm1) CUBIST_BINARY(pow)
    CUBIST_UNARY(log) CUBIST_UNARY(log2) CUBIST_UNARY(log10) CUBIST_UNARY(log1p)
    CUBIST_UNARY(sin) CUBIST_UNARY(cos) CUBIST_UNARY(tan)
    CUBIST_UNARY(asin) CUBIST_UNARY(acos) CUBIST_UNARY(atan) CUBIST_BINARY(atan2)
    CUBIST_UNARY(sinh) CUBIST_UNARY(cosh) CUBIST_UNARY(tanh)
    CUBIST_UNARY(asinh) CUBIST_UNARY(acosh) CUBIST_UNARY(atanh)
    CUBIST_UNARY(erf) CUBIST_UNARY(erfc) CUBIST_UNARY(tgamma) CUBIST_UNARY(lgamma)
    default: return no_routine();
  }
#undef CUBIST_BINARY
#undef CUBIST_UNARY
  // clang-format on
}

}  // namespace

Lanes expand(const Routine& routine, std::span<const Lanes> operands) {
  if (routine.op == Op::cast) return convert(operands.front(), routine.to);
  if (Type{routine.from}.is_integer()) return expand_integers(routine.op, operands);
  const Routine primitive{Op::exp2, routine.from, routine.from, routine.relaxations};
  return expand_floats(routine.op, operands, {routine.relaxations, is_native(primitive, target())});
}

}  // namespace cubist::polyfill
