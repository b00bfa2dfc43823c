// Integer routines, for every width.

#include "polyfill/routines.hpp"

namespace cubist::polyfill {
namespace {

/// The largest value of a signed type where `side` is not negative, and the least elsewhere.
Ints limit_on_side_of(const Ints& side) {
  const int bits = bits_in(side);
  return (side >> (bits - 1)) ^ (INT64_MAX >> (64 - bits));
}

}  // namespace

Ints floor_mod_integers(const Ints& x, const Ints& y) {
  const Ints rest = x % y;
  if (!x.type().is_signed_integer()) return rest;
  return select((rest != 0) & ((rest ^ y) < 0), rest + y, rest);
}

Ints rotate_left(const Ints& x, const Ints& count) {
  const Ints bits = as_unsigned(x);
  const Ints places = as_unsigned(count);
  return cast<Int>(x.type(), (bits << places) | (bits >> -places));
}

Ints saturating_add(const Ints& x, const Ints& y) {
  if (!x.type().is_signed_integer()) return x + min(y, ~x);
  const Ints sum = x + y;
  return select(((sum ^ x) & (sum ^ y)) < 0, limit_on_side_of(x), sum);
}

Ints saturating_subtract(const Ints& x, const Ints& y) {
  if (!x.type().is_signed_integer()) return max(x, y) - y;
  const Ints difference = x - y;
  return select(((x ^ y) & (difference ^ x)) < 0, limit_on_side_of(x), difference);
}

Ints reversed_bits(const Ints& x) {
  const std::uint64_t all_ones = UINT64_MAX >> (64 - bits_in(x));
  Ints bits = as_unsigned(x);
  for (int run = 1; run < bits_in(x); run *= 2) {
    const std::uint64_t lower_runs = all_ones / ((std::uint64_t{1} << run) + 1);
    bits = ((bits >> run) & lower_runs) | ((bits & lower_runs) << run);
  }
  return cast<Int>(x.type(), bits);
}

}  // namespace cubist::polyfill
