// Division by multiplication, after Granlund and Montgomery (1994). For N bits and
// log = ceil(log2 d), the multiplier 2^N + floor(2^N (2^log - d) / d) + 1 is exact for every
// dividend. The floor at 32 bits is the high half of that at 64, so the host need not know N.

#include "cubist/lang/divisor.hpp"

#include <algorithm>
#include <bit>

#include "cubist/lang/math.hpp"
#include "trace/record/hints.hpp"

namespace cubist {
namespace {

using detail::Op;
using detail::Operand;

Index read(const Operand& value) {
  return detail::Access::wrap<Index>(detail::make({Element::index}, value));
}

/// `quick` is the result for a dividend that fits an `Index`, which a product may not.
Index divide(Op op, const Index& dividend, const Index& divisor, const Index& quick,
             Location where) {
  const auto use = [&](const Index& value) { return detail::operand(value, where); };
  return detail::Access::wrap<Index>(
      detail::record(op, {Element::index}, {use(dividend), use(divisor), use(quick)},
                     trace::is_cubists_own(where) ? trace::hint::trusted : 0, where));
}

template <class Shape>
Coordinates split(const Index& flat, const Shape& shape, Location where) {
  Coordinates at(shape.size());
  Index rest(flat, where);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    const detail::In<Index> dividend(rest, where);
    at[axis] = dividend % shape[axis];
    rest = dividend / shape[axis];
  }
  if (!at.empty()) at.front() = rest;
  return at;
}

}  // namespace

Divisor::Prepared Divisor::prepare(std::uint64_t value) {
  const std::uint64_t divisor = std::max<std::uint64_t>(value, 1);  // x / 0 is x
  const auto log = static_cast<unsigned>(std::bit_width(divisor - 1));
  const __uint128_t excess = (__uint128_t{1} << log) - divisor;
  return {value, static_cast<std::uint64_t>((excess << 64U) / divisor), log};
}

Divisor::Divisor(Prepared prepared)
    : value_(prepared.value),
      fraction_high_(static_cast<std::uint32_t>(prepared.fraction >> 32U)),
      fraction_low_(static_cast<std::uint32_t>(prepared.fraction)),
      log_(prepared.log) {}

Index Divisor::quotient(const detail::Operand& dividend) const {
  const Index n = read(dividend);
  Index fraction = fraction_high_;
  if (n.type().bytes() == 8) fraction = (fraction << 32) | fraction_low_;
  const Index high = mul_hi(n, fraction + 1);
  // This is (n + high) >> log, whose sum would overflow.
  const Index first_shift = min(log_, 1);
  const Index quick = (high + ((n - high) >> first_shift)) >> (log_ - first_shift);
  return divide(Op::div, n, value_, quick, dividend.where);
}

Index Divisor::remainder(const detail::Operand& dividend) const {
  const Index n = read(dividend);
  const Index whole = n / *this;
  const Index quick = n - (whole * max(value_, 1));  // x % 0 is 0
  return divide(Op::rem, n, value_, quick, dividend.where);
}

std::vector<Divisor> divisors(const Dimensions& shape) { return {shape.begin(), shape.end()}; }

Coordinates unflatten(const Index& flat, const Coordinates& shape, Location where) {
  return split(flat, shape, where);
}

Coordinates detail::unflatten_fast(const Index& flat, const std::vector<Divisor>& shape,
                                   Location where) {
  return split(flat, shape, where);
}

}  // namespace cubist
