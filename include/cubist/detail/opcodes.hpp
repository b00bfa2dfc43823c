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

// All other operations. src/trace/record/record.hpp gives their operands and immediates.
#define CUBIST_STRUCTURAL_OPS(X)                                                                  \
  X(constant) X(argument) X(position) X(copy) X(assign) X(splat) X(lane) X(select) X(cast)        \
  X(bit_cast) X(output)                                                                           \
  X(buffer) X(shared) X(local) X(constants) X(free_shared) X(subslice) X(reinterpret) X(size)     \
  X(element) X(atomic) X(compare_exchange) X(fence)                                               \
  X(barrier) X(assume_uniform) X(plane_reduce) X(plane_scan) X(plane_ballot) X(plane_shuffle)     \
  X(plane_broadcast) X(print) X(assertion) X(comment)                                             \
  X(whole_plane) X(plane_scratch) X(is_aligned) X(matrix_load) X(matrix_store) X(matrix_multiply) \
  X(copy_async) X(async_commit) X(async_wait) X(async_fence) X(init_barriers) X(arrive)           \
  X(remote_arrive) X(await_phase) X(named_barrier) X(load_box) X(store_box)                       \
  X(warpgroup_multiply) X(store_matrices) X(set_registers) X(cluster) X(cluster_barrier)          \
  X(remote_load) X(remote_store) X(inline_ptx) X(start_early)                                     \
  X(branch) X(loop) X(scope) X(and_then) X(or_else) X(set_result) X(result)                       \
  X(break_out) X(continue_loop) X(return_from_kernel)
// clang-format on

namespace cubist::detail {

enum class Op {
#define CUBIST_ENUMERATOR(name, ...) name,
  CUBIST_LANEWISE_OPS(CUBIST_ENUMERATOR) CUBIST_STRUCTURAL_OPS(CUBIST_ENUMERATOR)
#undef CUBIST_ENUMERATOR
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
