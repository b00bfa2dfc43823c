#pragma once

// Every bug of a driver, or of LLVM, that Cubist works around. A flag says what Cubist does, and
// its comment names the bug. workarounds.cpp says which drivers get it, and tests/compiler has a
// test for each. Rewrites that a language's specification demands of every driver are not listed.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace cubist {

enum class Workaround : std::uint8_t {
  // LLVM 22

  /// `NVPTXLowerAggrCopies` turns the load and store of 128 bytes or more into a byte loop at the
  /// store, whatever has been written since the load.
  split_wide_copies,
  /// Instruction selection turns `x < 0 ? x : 0` into a `min`, which gives -0 for -0. x86's
  /// instruction is that very select, so only PTX and Arm need this.
  keep_signed_zeros,
  /// `StraightLineStrengthReduce` derives one address from another as if no index could wrap.
  freeze_narrow_indices,
  /// It takes PTX's `abs` to clear the sign of a NaN, and so turns a mask into one or drops it.
  clear_signs_by_mask,
  /// On x86, a masked store of one constant lane of a value that was just narrowed stores the wide
  /// element, and overwrites its neighbours.
  unmask_single_lane_stores,
  /// `InstCombine` takes the conversion of an integer with few significant bits to `F16` as exact,
  /// even if it overflows.
  fence_integer_conversions,

  // ptxas 13.0, the assembler in NVIDIA's CUDA driver

  /// To unroll a loop it multiplies the step, and subtracts the counter from its bound, and lets
  /// both overflow.
  forbid_unsafe_unrolling,
  /// It miscounts a loop that steps by the most negative integer.
  add_sign_bit_by_xor,
  /// It merges a 16-bit minimum with a later comparison of it, and gets the predicate wrong.
  widen_16_bit_min_max,
  /// It lets the 16-bit negation or `abs` of the most negative integer come out positive.
  widen_16_bit_neg_abs,
  /// It assumes that a wider `abs` is never negative, though that of the most negative integer is.
  expand_integer_abs,
  /// It merges two signed minima, or maxima, into one instruction, and drops an operand's negation.
  separate_signed_extrema,
  /// It misreads a constant operand of an instruction on a pair of 16-bit integers.
  split_16x2_arithmetic,
  /// It merges two conversions to fp8 into one register, and other uses of their results read any.
  /// It also drops a select between two results that were only zero-extended.
  isolate_fp8_results,
  /// For a pair of fp8 in the high half of a uniform register, it reads the next register.
  isolate_fp8_operands,
  /// It fuses `mul.hi.u32` into a 64-bit subtraction, and loses a borrow.
  widen_mul_hi,
  /// It turns `selp.f32` of -0 and ±1 into a conversion, which gives +0.
  select_negative_zero_as_bits,
  /// Storing the low part of a 32-bit register that a float instruction wrote, it converts the
  /// float.
  truncate_before_storing_32,
  /// The same for a 64-bit register.
  truncate_before_storing_64,
  /// Short of registers, it reuses those of a wgmma's loop-invariant left operand inside the loop.
  renew_wgmma_operands,

  // NVIDIA's Vulkan driver 580

  /// It miscompiles negation, bit counts, rotations and more on 8 and 16 bits.
  avoid_narrow_arithmetic,
  /// It narrows widened arithmetic again, and so meets the same bugs.
  opaque_narrow_accesses,
  /// It may put a subgroup reduction under the guard of a load beside it, which leaves units out.
  reduce_by_shuffles,
  /// It miscounts a loop that it unrolls, as ptxas does.
  protect_loop_counters,
  /// It crashes on some loops that carry a `Bool`.
  carry_bools_as_words,
  /// It drops the unsigned test of `int(i) < int(n) && i < n`, which is a bounds check.
  opaque_signed_comparisons,
  /// Its assembler assumes that an integer's `abs` is never negative, as ptxas does.
  opaque_selected_negations,
  /// It fuses the high word of a product into a 64-bit subtraction, as ptxas does.
  opaque_high_products,
  /// It turns a choice between -0 and -1 into a negated conversion, which gives +0.
  opaque_negative_zeros,
  /// It turns a 64-bit shift left by 31 into a signed multiplication by -2^31.
  opaque_shifts_by_31,
  /// It keeps `unit / 32` in a uniform register, even if only some units of a warp select it.
  opaque_selected_plane_numbers,
  /// A 64-bit division is a subroutine. Around its calls it mixes up results, takes wrong branches
  /// and crashes.
  expand_long_divisions,
  /// It crashes if `x - x / x * x` decides a select of `F64`, in a shader that also divides those.
  opaque_self_dividends,
  /// It rounds the product in an `fma` of two constants.
  opaque_fma_constants,
  /// Where it knows the first operand of `min` or `max` not to be NaN, it drops one in the second.
  opaque_min_max_constants,
  /// It drops a rounding to `F16` if it sees the value widened again.
  opaque_f16_roundings,
  /// Folding the widening of an `F16`, it flushes a subnormal and takes a NaN for a number.
  opaque_unusual_halves,
  /// Where only the low word of a conversion to 64 bits is used, it converts to 32, which
  /// saturates. Where the result is uniform, its high word may be that of another register.
  expand_long_conversions,
  /// It unrolls the main loop of a tiled matmul eight times, which spills registers and takes six
  /// times as long to compile.
  keep_matmul_loops_rolled,
  /// It rounds `F32` to even anyway. Asked to, it makes even an approximate division exact and
  /// slow.
  omit_f32_rounding_mode,

  // Mesa's lavapipe

  /// It folds `0 / x` and `0 * x` to 0, and treats `x / 0` as undefined.
  opaque_possible_zeros,
  /// It loads from a subgroup-uniform address even in a branch that no unit takes.
  diverge_guarded_loads,
  /// A subgroup barrier yields to the other subgroups, and the workgroup ends as soon as one of
  /// them does. A subgroup runs in lockstep, so it needs only the fence.
  fence_in_place_of_plane_barriers,
  /// Without AVX-512, `RoundEven` and `Trunc` leave an `F64` above 2^24 as it is.
  round_doubles_by_floor,
  /// With subgroups of 16, its compiler overruns its stack on some 64-bit operations.
  withhold_64_bits_in_wide_planes,
  /// Version 26 maps all its memory from one memfd, and ignores a failure to grow that: SIGBUS.
  refuse_under_file_size_limit,
  /// Version 22 ends a unit's loops after 65,535 iterations in all.
  refuse_for_short_loops,
  /// Version 22 narrows a signed comparison of a constant with a value that was extended to 64
  /// bits, and gets it wrong.
  opaque_sign_extensions,
  /// Version 22 turns a select between 0 and ±1 into a conversion, whichever sign the 0 has.
  opaque_selected_literals,
  /// Version 22's LLVM merges logic on three operands with a select into one AVX-512 instruction,
  /// and mixes the operands up.
  opaque_selected_logic,
  /// Version 22 crashes if it sees that an operand of a compare-exchange was a float.
  opaque_compare_exchange_operands,
  /// Version 22 may compile a shader again for the values of its uniforms, and so see the zero.
  mix_cube_position_into_zero,

  // wgpu 27

  /// Its subgroup barrier waits for the units, but orders no plain access.
  atomics_across_plane_barriers,
  /// Its signed `%` of a negative number is wrong on NVIDIA's driver.
  expand_signed_remainder,
  /// It cannot convert a constant of 64 bits, as the count of a shift needs.
  narrow_constant_shift_counts,

  // LLVM 22's AMDGPU target

  /// It sees no write in a fence, or in an atomic on other memory. A uniform load after an acquire
  /// then goes through the scalar cache, which the acquire has not invalidated.
  clobber_memory_at_acquires,
  /// At a uniform address it adds up a plane's floats for one atomic, which rounds as no order of
  /// the additions does.
  diverge_float_atomic_addresses,
  /// It sinks a WMMA into a divergent branch that uses its result, where some lanes are missing.
  pin_matrix_products,
  /// Once the phi at a divergent loop's exit is gone, `SIFoldOperands` gives every lane the last
  /// value of a uniform variable, whenever it left the loop.
  keep_loop_exit_phis,
  /// In `x < k || x > k ? y : k` it takes `x` for the constant, even if `x` is NaN.
  split_ordered_inequalities,
  /// On CDNA it composes two selections of parts of a register (SDWA) into one of the wrong part.
  avoid_subword_operands,
  /// It crashes on a select of a lane of integers whose sign bits were set, cleared or flipped as
  /// one vector.
  split_vector_masks,
};

inline constexpr std::size_t workaround_count =
    static_cast<std::size_t>(Workaround::split_vector_masks) + 1;

std::string_view name_of(Workaround flag);

/// A set of flags.
class Workarounds {
 public:
  [[nodiscard]] bool has(Workaround flag) const { return (bits_ & bit(flag)) != 0; }
  void set(Workaround flag, bool is_on) { bits_ = is_on ? bits_ | bit(flag) : bits_ & ~bit(flag); }

 private:
  static_assert(workaround_count <= 64);
  static std::uint64_t bit(Workaround flag) { return std::uint64_t{1} << static_cast<int>(flag); }

  std::uint64_t bits_ = 0;
};

/// What a compiler of Cubist's emits.
enum class Language : std::uint8_t { machine_code, ptx, spirv, wgsl, amdgpu };

/// Software that compiles Cubist's code further.
struct DriverVersion {
  enum class Name : std::uint8_t {
    unknown,  ///< It may be NVIDIA's under another name, or lie on top of it.
    llvm,
    ptxas,
    nvidia,  ///< The Vulkan driver.
    lavapipe,
    wgpu,
    other,  ///< A Vulkan driver that is known to share no compiler with those above.
  };

  Name name = Name::unknown;
  int major = 0;  ///< 0 if it is unknown.
};

/// From a Vulkan driver's `driverName` and `driverInfo`, which wgpu passes on.
DriverVersion identify_vulkan_driver(std::string_view name, std::string_view info = {});

/// For code that passes through each of `stack`.
Workarounds workarounds_for(Language language, std::initializer_list<DriverVersion> stack);

}  // namespace cubist
