#pragma once

// The operations that not every target has an instruction for, written in the kernel language.
//
// Floats narrower than F32 are computed in F32, so a routine sees only F32 and F64, and
// the integer types. Every routine works on vectors of any width. It may use other routines, but
// not in a cycle. It is recorded inside `call` and a strict scope, so it gives the same bits on
// every device; where it wants fusion it says `fma`.
//
// `Op::cast` is a routine for these conversions, from which the others are made:
//   F32 or F64 to any integer;  E4M3, E5M2, F16 or BF16 to F32;
//   F32, F64, I64 or U64 to E4M3, E5M2, F16, BF16 or Tf32.

#include <span>

#include "cubist/detail/opcodes.hpp"
#include "cubist/lang/math_mode.hpp"
#include "cubist/lang/vec.hpp"
#include "cubist/target.hpp"

namespace cubist::polyfill {

/// A value of any number type and width.
using Lanes = Vec<Number>;

struct Routine {
  detail::Op op;
  Element from;
  Element to;
  std::uint8_t relaxations;  ///< Bits of `detail::relax` that the user's scope allows.
};

/// Whether the target does this in hardware, so that it is not expanded.
bool is_native(const Routine& routine, const Target& target);

/// Records the routine's body, and gives its result.
Lanes expand(const Routine& routine, std::span<const Lanes> operands);

}  // namespace cubist::polyfill
