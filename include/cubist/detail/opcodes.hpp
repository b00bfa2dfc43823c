#pragma once

#include <cstdint>

// Elementwise operations: X(name, the operand types it takes, the type it gives).
// Their operands all have one type. Those that the importer has no instruction for are routines,
// which src/polyfill defines.
// clang-format off
#define CUBIST_LANEWISE_OPS(X)                                                                    \
  X(add, number, same) X(sub, number, same) X(mul, number, same) X(div, number, same)             \
  X(rem, integer, same) X(neg, number, same) X(abs, number, same)                                 \
  X(min, number, same) X(max, number, same) X(floor_mod, number, same)                            \
  X(bit_and, bits, same) X(bit_or, bits, same) X(bit_xor, bits, same) X(bit_not, bits, same)      \
  X(shl, integer, same) X(shr, integer, same) X(rotl, integer, same) X(rotr, integer, same)       \
  X(mul_hi, integer, same) X(add_sat, integer, same) X(sub_sat, integer, same)                    \
  X(reverse_bits, integer, same) X(popcount, integer, count) X(countl_zero, integer, count)       \
  X(countr_zero, integer, count) X(find_first_set, integer, count)                                \
  X(eq, any, boolean) X(ne, any, boolean) X(lt, number, boolean) X(le, number, boolean)           \
  X(gt, number, boolean) X(ge, number, boolean)                                                   \
  X(isnan, floating, boolean) X(isinf, floating, boolean) X(isfinite, floating, boolean)          \
  X(signbit, floating, boolean)                                                                   \
  X(fma, floating, same) X(sqrt, floating, same) X(copysign, floating, same)                      \
  X(floor, floating, same) X(ceil, floating, same) X(trunc, floating, same)                       \
  X(rint, floating, same) X(round, floating, same) X(fmin, floating, same)                        \
  X(fmax, floating, same) X(fdim, floating, same) X(fmod, floating, same)                         \
  X(remainder, floating, same) X(rsqrt, floating, same) X(cbrt, floating, same)                   \
  X(hypot, floating, same) X(rhypot, floating, same) X(pow, floating, same)                       \
  X(exp, floating, same) X(exp2, floating, same) X(expm1, floating, same)                         \
  X(log, floating, same) X(log2, floating, same) X(log10, floating, same)                         \
  X(log1p, floating, same) X(logb, floating, same) X(sin, floating, same)                         \
  X(cos, floating, same) X(tan, floating, same) X(asin, floating, same)                           \
  X(acos, floating, same) X(atan, floating, same) X(atan2, floating, same)                        \
  X(sinh, floating, same) X(cosh, floating, same) X(tanh, floating, same)                         \
  X(asinh, floating, same) X(acosh, floating, same) X(atanh, floating, same)                      \
  X(erf, floating, same) X(erfc, floating, same) X(tgamma, floating, same)                        \
  X(lgamma, floating, same) X(ldexp, floating, same)
// clang-format on

namespace cubist::detail {

enum class Op {
#define CUBIST_OP(name, ...) name,
  CUBIST_LANEWISE_OPS(CUBIST_OP)
#include "cubist/detail/structural_ops.def"
#undef CUBIST_OP
};

/// The immediate of `Op::position` is one of these, times four, plus an `Axis`.
enum class Position {
  absolute_pos,
  unit_pos,
  cube_pos,
  cube_dim,
  cube_count,
  plane_pos,
  plane_dim,
  plane_count,
  unit_pos_plane,
};
enum class Axis { x, y, z, flat };

/// How an atomic or a plane operation combines two values.
enum class Combine {
  add,
  mul,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  sub,
  exchange,
  load,
  store,
};

enum class Barrier { plane, cube, storage };

/// The float rules that an operation may relax, as bits.
namespace relax {
inline constexpr std::uint8_t fuse = 1;
inline constexpr std::uint8_t reassociate = 2;
inline constexpr std::uint8_t assume_finite = 4;
inline constexpr std::uint8_t ignore_zero_sign = 8;
inline constexpr std::uint8_t reciprocal = 16;
inline constexpr std::uint8_t approximate = 32;
}  // namespace relax

}  // namespace cubist::detail
