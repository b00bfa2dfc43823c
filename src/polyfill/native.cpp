#include "polyfill/polyfill.hpp"

namespace cubist::polyfill {
namespace {

bool is_native_cast(Element from, Element to, const Target& target) {
  if (Type{to}.is_integer()) return target.has(Feature::saturating_conversion);
  if (from != Element::f32 && to != Element::f32) return false;
  switch (from == Element::f32 ? to : from) {
    case Element::f16: return target.has(Feature::f16_conversion);
    case Element::bf16: return from == Element::f32 && target.has(Feature::bf16_conversion);
    case Element::e4m3:
    case Element::e5m2: return target.has(Feature::fp8_conversion);
    default: return false;
  }
}

}  // namespace

bool is_native(const Routine& routine, const Target& target) {
  using detail::Op;
  switch (routine.op) {
    case Op::cast: return is_native_cast(routine.from, routine.to, target);
    case Op::add:
    case Op::sub:
    case Op::mul:
      return (routine.from == Element::f16 && target.has(Feature::f16_arithmetic)) ||
             (routine.from == Element::bf16 && target.has(Feature::bf16_arithmetic));
    case Op::add_sat:
    case Op::sub_sat: return target.has(Feature::saturating_arithmetic);
    case Op::fmin:
    case Op::fmax: return target.has(Feature::number_min_max);
    case Op::reverse_bits:
      return target.has(Type{routine.from}.bytes() == 4 ? Feature::word_bit_reversal
                                                        : Feature::bit_reversal);
    case Op::exp2:
    case Op::log2:
    case Op::sin:
    case Op::cos:
    case Op::tanh:
    case Op::rsqrt:
      return routine.from == Element::f32 &&
             (routine.relaxations & detail::relax::approximate) != 0 &&
             target.has(Feature::approximate_functions);
    default: return false;
  }
}

}  // namespace cubist::polyfill
