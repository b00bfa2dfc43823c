#include "compiler/import/double_words.hpp"

#include <bit>

#include "compiler/import/arithmetic.hpp"

namespace cubist::ir {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using mlir::Value;
using trace::Op;
using Predicate = Builder::Predicate;

bool is_zero(Value value) { return constant_integer(value) == 0; }

}  // namespace

/// Most high words are 0 as written, and folding them here keeps the slow paths out of the kernel.
Value DoubleWords::word(Op op, Value x, Value y) {
  if (op == Op::add || op == Op::bit_or || op == Op::bit_xor) {
    if (is_zero(x) || is_zero(y)) return is_zero(x) ? y : x;
  } else if (op == Op::mul || op == Op::bit_and) {
    if (is_zero(x) || is_zero(y)) return is_zero(x) ? x : y;
  } else if ((op == Op::shl || op == Op::shr) && is_zero(x)) {
    return x;
  }
  return build_lanewise(b_, op, Element::u32, 0, {x, y});
}

Value DoubleWords::word(Op op, Value x, std::uint64_t y) {
  return word(op, x, b_.constant_like(x, y));
}

Value DoubleWords::compare(Op op, DoubleWord x, DoubleWord y) {
  return b_.select(word(Op::eq, x.high, y.high), word(op, x.low, y.low), word(op, x.high, y.high));
}

Value DoubleWords::count_trips(DoubleWord start, DoubleWord end, DoubleWord step) {
  const DoubleWord zero = extend(b_.word(0));
  const DoubleWord one = extend(b_.word(1));
  DoubleWord trips = apply(Op::sub_sat, end, start);
  if (constant_integer(step.low) != 1 || !is_zero(step.high)) {
    const Value is_empty =
        b_.make<arith::OrIOp>(compare(Op::eq, trips, zero), compare(Op::eq, step, zero));
    trips = select(is_empty, zero,
                   apply(Op::add, apply(Op::div, apply(Op::sub, trips, one), step), one));
  }
  return b_.select(word(Op::eq, trips.high, 0), trips.low, b_.invert(zero.low));
}

Value DoubleWords::join(DoubleWord x) {
  const Value high = b_.resize(x.high, 64);
  return b_.make<arith::OrIOp>(b_.make<arith::ShLIOp>(high, b_.constant_like(high, 32)),
                               b_.resize(x.low, 64));
}

DoubleWord DoubleWords::split(Value whole) {
  return {b_.resize(whole, 32),
          b_.resize(b_.make<arith::ShRUIOp>(whole, b_.constant_like(whole, 32)), 32)};
}

DoubleWord DoubleWords::select(Value condition, DoubleWord yes, DoubleWord no) {
  return {b_.select(condition, yes.low, no.low),
          b_.createOrFold<arith::SelectOp>(condition, yes.high, no.high)};
}

/// `wide` must be right for a high word of 0 too, since a vector takes it for all its lanes.
DoubleWords::Words DoubleWords::unless_wide(Value high, llvm::function_ref<Words()> narrow,
                                            llvm::function_ref<Words()> wide) {
  if (is_zero(high)) return narrow();
  Value any = b_.lane_of(high, 0);
  for (unsigned lane = 1; lane < lanes_of(high.getType()); ++lane)
    any = word(Op::bit_or, any, b_.lane_of(high, lane));
  const auto arm = [&](llvm::function_ref<Words()> compute) {
    return [this, compute](mlir::OpBuilder&, mlir::Location) { b_.make<scf::YieldOp>(compute()); };
  };
  return b_.make<scf::IfOp>(word(Op::eq, any, 0), arm(narrow), arm(wide)).getResults();
}

DoubleWord DoubleWords::apply(Op op, DoubleWord x, DoubleWord y, Value quick) {
  // In two steps, since a shift by 32 is a shift by 0.
  const auto crossing = [&](Op other_way, Value from) {
    return word(other_way, word(other_way, from, 1), b_.invert(y.low));
  };
  switch (op) {
    case Op::add: {
      const Value carry = b_.resize(word(Op::lt, b_.invert(x.low), y.low), 32);
      return {word(op, x.low, y.low), word(op, word(op, x.high, y.high), carry)};
    }
    case Op::sub: {
      const Value borrow = b_.resize(word(Op::lt, x.low, y.low), 32);
      return {word(op, x.low, y.low), word(op, word(op, x.high, y.high), borrow)};
    }
    case Op::mul: {
      const Value crossed = word(Op::add, word(op, x.low, y.high), word(op, x.high, y.low));
      return {word(op, x.low, y.low), word(Op::add, word(Op::mul_hi, x.low, y.low), crossed)};
    }
    case Op::div:
    case Op::rem: return divide(op, x, y, quick);
    case Op::floor_mod: return divide(Op::rem, x, y, quick);
    case Op::neg: return apply(Op::sub, extend(b_.constant_like(x.low, 0)), x);
    case Op::abs: return x;
    case Op::min: return select(is_below(x, y), x, y);
    case Op::max: return select(is_below(x, y), y, x);
    case Op::add_sat: return apply(Op::add, x, apply(Op::min, y, apply(Op::bit_not, x, x)));
    case Op::sub_sat: return apply(Op::sub, x, apply(Op::min, x, y));
    case Op::bit_not: return {b_.invert(x.low), b_.invert(x.high)};
    case Op::shl:
      return {word(op, x.low, y.low),
              word(Op::bit_or, word(op, x.high, y.low), crossing(Op::shr, x.low))};
    case Op::shr:
      return {word(Op::bit_or, word(op, x.low, y.low), crossing(Op::shl, x.high)),
              word(op, x.high, y.low)};
    default: return {word(op, x.low, y.low), word(op, x.high, y.high)};
  }
}

DoubleWord DoubleWords::divide(Op op, DoubleWord x, DoubleWord y, Value quick) {
  if (const auto known = constant_integer(y.low);
      known && std::has_single_bit(*known) && is_zero(y.high)) {
    const std::uint64_t operand = op == Op::div ? std::countr_zero(*known) : *known - 1;
    return apply(op == Op::div ? Op::shr : Op::bit_and, x,
                 extend(b_.constant_like(x.low, operand)));
  }
  const Words result = unless_wide(
      word(Op::bit_or, x.high, y.high),
      [&] { return Words{quick ? quick : word(op, x.low, y.low), b_.constant_like(x.low, 0)}; },
      [&] {
        const DoubleWord whole =
            has_int64_ ? split(build_lanewise(b_, op, Element::u64, 0, {join(x), join(y)}))
                       : divide_bit_by_bit(op, x, y);
        return Words{whole.low, whole.high};
      });
  const bool is_below_a_word = op == Op::rem && is_zero(y.high);
  return is_below_a_word ? extend(result[0]) : DoubleWord{result[0], result[1]};
}

/// Restoring division: the dividend moves into the remainder, and the quotient in behind it.
DoubleWord DoubleWords::divide_bit_by_bit(Op op, DoubleWord x, DoubleWord y) {
  const Value zero = b_.constant_like(x.low, 0);
  const DoubleWord one = extend(b_.constant_like(x.low, 1));
  const DoubleWord divisor = apply(Op::max, y, one);  // x / 0 is x
  auto loop = b_.make<scf::ForOp>(b_.word(0), b_.word(64), b_.word(1),
                                  mlir::ValueRange{x.low, x.high, zero, zero});
  {
    const Builder::InsertionGuard position(b_);
    b_.setInsertionPointToStart(loop.getBody());
    const auto state = loop.getRegionIterArgs();
    DoubleWord bits = apply(Op::shl, {state[0], state[1]}, one);
    DoubleWord rest = apply(Op::shl, {state[2], state[3]}, one);
    rest.low = word(Op::bit_or, rest.low, word(Op::shr, state[1], 31));
    const Value is_short = is_below(rest, divisor);
    bits.low = word(Op::bit_or, bits.low, b_.select(is_short, zero, one.low));
    rest = select(is_short, rest, apply(Op::sub, rest, divisor));
    b_.make<scf::YieldOp>(mlir::ValueRange{bits.low, bits.high, rest.low, rest.high});
  }
  const unsigned first = op == Op::div ? 0 : 2;
  return {loop.getResult(first), loop.getResult(first + 1)};
}

DoubleWord DoubleWords::convert_from(Value value, Element from) {
  const Type type{from};
  if (type.is_float() && has_int64_) return split(build_cast(b_, value, from, Element::u64));
  if (type.is_integer() && width_of(value) == 64) return split(value);
  const Value low = build_cast(b_, value, from, Element::index);
  if (!type.is_signed_integer()) return extend(low);
  return {low, b_.make<arith::ShRSIOp>(low, b_.constant_like(low, 31))};
}

Value DoubleWords::convert_to(DoubleWord x, Element to) {
  if (to == Element::boolean) return word(Op::ne, word(Op::bit_or, x.low, x.high), 0);
  if (!Type{to}.is_float()) return join(x);
  return unless_wide(
      x.high, [&] { return Words{build_cast(b_, x.low, Element::u32, to)}; },
      [&] {
        return Words{has_int64_ ? build_cast(b_, join(x), Element::u64, to)
                                : round_to_float(x, to)};
      })[0];
}

/// Rounds once: the leading word, with a sticky bit for the rest, is converted and then scaled.
Value DoubleWords::round_to_float(DoubleWord x, Element to) {
  const auto real = [&](Value integer, Element element) {
    return build_cast(b_, integer, Element::u32, element);
  };
  if (to == Element::f64) {
    const Value high = real(x.high, to);
    const Value scale = b_.constant_like(high, std::bit_cast<std::uint64_t>(0x1p32));
    return b_.make<arith::AddFOp>(b_.make<arith::MulFOp>(high, scale), real(x.low, to));
  }
  const Value zeros = build_lanewise(b_, Op::countl_zero, Element::u32, 0, x.high);
  const DoubleWord shifted = apply(Op::shl, x, extend(zeros));
  Value digits = word(Op::bit_or, shifted.high, word(Op::min, shifted.low, 1));
  if (cubist::detail::format_of(to).digits() < 24) {  // round to odd, so that F32 holds it exactly
    const Value carry = word(Op::add, word(Op::bit_and, digits, 0xFF), 0xFF);
    digits = word(Op::bit_and, word(Op::bit_or, digits, carry), 0xFFFF'FF00);
  }
  const Value exponent = word(Op::sub, b_.constant_like(zeros, 127 + 32), zeros);
  const Value leading = real(digits, Element::f32);
  const Value scaled = b_.make<arith::MulFOp>(
      leading, b_.reinterpret(word(Op::shl, exponent, 23), leading.getType()));
  return b_.select(word(Op::eq, x.high, 0), real(x.low, to),
                   build_cast(b_, scaled, Element::f32, to));
}

}  // namespace cubist::ir
