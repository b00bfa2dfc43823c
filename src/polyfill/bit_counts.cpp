// Counts and reversal of 8, 16 and 64 bits, from those of 32.

#include "polyfill/routines.hpp"

namespace cubist::polyfill {
namespace {

using Words = Vec<U32>;

Words low_word(const Ints& x) { return cast<U32>(as_unsigned(x)); }
Words high_word(const Ints& x) { return cast<U32>(x >> 32); }

}  // namespace

Words count_ones(const Ints& x) {
  if (bits_in(x) < 32) return popcount(low_word(x));
  return popcount(low_word(x)) + popcount(high_word(x));
}

Words count_leading_zeros(const Ints& x) {
  if (bits_in(x) < 32) return countl_zero(low_word(x)) - (32 - bits_in(x));
  const Words high = high_word(x);
  return select(high != 0, countl_zero(high), countl_zero(low_word(x)) + 32);
}

Words count_trailing_zeros(const Ints& x) {
  const Words low = low_word(x);
  if (bits_in(x) < 32) return countr_zero(low | (1 << bits_in(x)));
  return select(low != 0, countr_zero(low), countr_zero(high_word(x)) + 32);
}

Ints reversed_words(const Ints& x) {
  const Words low = reverse_bits(low_word(x));
  if (bits_in(x) < 32) return cast<Int>(x.type(), low >> (32 - bits_in(x)));
  return cast<Int>(x.type(), (cast<U64>(low) << 32) | cast<U64>(reverse_bits(high_word(x))));
}

}  // namespace cubist::polyfill
