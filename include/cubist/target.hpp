#pragma once

/// @file
/// What a device or an export target can do. A kernel asks `target()` where CUDA tests
/// `__CUDA_ARCH__`.

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "cubist/export.hpp"
#include "cubist/location.hpp"
#include "cubist/type.hpp"

namespace cubist {

/// Something that a target does in hardware. Kernels work without it, through an emulation.
enum class Feature {
  f16_conversion,         ///< Between `F16` and `F32`.
  bf16_conversion,        ///< From `F32` to `BF16`.
  fp8_conversion,         ///< From `F32` to `E4M3` and `E5M2`, and back.
  saturating_conversion,  ///< From floats to integers.
  saturating_arithmetic,  ///< `add_sat` and `sub_sat`.
  bit_reversal,           ///< `reverse_bits`, at every width.
  word_bit_reversal,      ///< `reverse_bits` at 32 bits.
  any_width_popcount,     ///< `popcount` at other widths than 32 bits.
  any_width_zero_counts,  ///< `countl_zero` and `countr_zero` at other widths than 32 bits.
  narrow_integers,        ///< Integers of 8 and 16 bits, in registers and in memory.
  f32_atomic_add,         ///< `fetch_add` and `fetch_sub` on `F32`.
  f64_atomic_add,         ///< The same on `F64`.
  fused_fma,              ///< `fma` with one rounding.
  exact_division,         ///< Correctly rounded `/` and `sqrt`.
  approximate_functions,  ///< `F32` `exp2`, `log2`, `sin`, `cos`, `tanh`, `rsqrt` under fast math.
  f16_matrices,           ///< Tensor cores (`mma.sync`, cooperative matrices) for `F16`.
  bf16_matrices,          ///< The same for `BF16`.
  tf32_matrices,          ///< The same for `Tf32`.
  int8_matrices,          ///< The same for `I8` and `U8`.
  fp8_matrices,           ///< The same for `E4M3` and `E5M2`.
  async_copy,             ///< `cp.async` for `copy_async`; else it is a load and a store.
  store_matrices,         ///< `stmatrix` for `WarpgroupMatrix::store`; else plain stores.
  register_reallocation,  ///< `setmaxnreg` for `set_max_registers`; else it does nothing.
  early_start,            ///< Programmatic dependent launch; else `start_early` does nothing.
  f16_arithmetic,         ///< `+`, `-` and `*` on `F16`, correctly rounded; else through `F32`.
  bf16_arithmetic,        ///< The same on `BF16`.
  bf16_dot_products,      ///< `vdpbf16ps` or `bfdot`, for a `dot` of tiles on a CPU; else FMAs.
  int8_dot_products,      ///< The same with VNNI's `vpdpbusd`, or NEON's `sdot` and `udot`.
  int16_dot_products,     ///< The same with `vpmaddwd`, for 8-bit integers where there is no VNNI.
  block_products,         ///< The same with AMX, for `BF16` and 8-bit operands.
  number_min_max,         ///< `fmin` and `fmax`; else comparisons and selects.
  close_rsqrt_estimate,   ///< An estimate of `rsqrt` that one correction rounds; else it takes two.
  same_sign_dot_products,  ///< Both factors of `int8_dot_products` have one type, as on Arm.
};

/// A set of `Feature`s.
class Features {
 public:
  /// The empty set.
  constexpr Features() = default;
  /// From a list: `{Feature::fused_fma, Feature::async_copy}`.
  constexpr Features(std::initializer_list<Feature> features) {
    for (const Feature feature : features) add(feature);
  }
  /// @{
  /// Insert a feature, take one out, and test for one.
  constexpr void add(Feature feature) { bits_ |= bit(feature); }
  constexpr void remove(Feature feature) { bits_ &= ~bit(feature); }
  [[nodiscard]] constexpr bool has(Feature feature) const { return (bits_ & bit(feature)) != 0; }
  /// @}
  friend constexpr bool operator==(Features, Features) = default;

 private:
  static constexpr std::uint64_t bit(Feature feature) {
    return std::uint64_t{1} << static_cast<unsigned>(feature);
  }
  std::uint64_t bits_ = 0;
};

/// What has no emulation. A kernel that needs one that is false is refused as `unsupported`.
struct Support {
  bool int64 = true;            ///< `I64`, `U64`, and an `Index` of 64 bits.
  bool float64 = true;          ///< `F64`.
  bool wide_atomics = true;     ///< Atomics on 64 bits.
  bool ordered_atomics = true;  ///< Fences, and atomics that are not relaxed.
  bool planes = true;           ///< Plane (warp, subgroup) operations.

  // Few targets have these.
  bool named_barriers = false;        ///< Named barriers: `NamedBarrier`.
  bool transaction_barriers = false;  ///< mbarriers: `TransactionBarriers`.
  bool box_copies = false;            ///< TMA: `load_box` and `store_box`.
  bool warpgroup_products = false;    ///< wgmma: `warpgroup_multiply`.
  bool clusters = false;              ///< Thread block clusters: `Cluster`.
  bool inline_ptx = false;            ///< Inline assembly: `inline_ptx`.

  friend bool operator==(const Support&, const Support&) = default;
};

/// The rules of the language that Vulkan and WebGPU leave to the driver, and whether they hold.
struct Guarantees {
  bool f32_subnormals = true;     ///< `F32` arithmetic keeps subnormals; else they may count as 0.
  bool f64_subnormals = true;     ///< The same for `F64`.
  bool special_values = true;     ///< Arithmetic keeps infinities, NaN and the sign of zero.
  bool strict_arithmetic = true;  ///< Nothing is reassociated, nor fused inside `StrictMath`.
  bool fused_fma = true;          ///< `fma` rounds once.
  bool exact_division = true;     ///< `/` and `sqrt` are correctly rounded; else within 3 ULP.
  bool whole_planes = true;       ///< A plane is `plane_dim()` consecutive units.
  bool planes_reconverge = true;  ///< Units that diverge at a branch or loop reconverge after it.
  bool exact_flex32 = true;       ///< `Flex32` is computed as `F32`; else at least as `F16`.

  friend bool operator==(const Guarantees&, const Guarantees&) = default;
};

/// The shape of the target's MMA instructions. A `PlaneMatrix` is made of such fragments.
struct MatrixTiles {
  int size = 16;        ///< M and N.
  int depth = 16;       ///< K for 16-bit operands.
  int byte_depth = 32;  ///< K for 8-bit operands.
  /// Whether the layout is not that of `mma.sync`. With Vulkan's cooperative matrices only the
  /// driver knows it, and a change of `MatrixUse` or a row reduction goes through shared memory.
  bool opaque = false;
  bool loads_from_shared = false;  ///< Whether the target has `ldmatrix`.
  /// How many of a unit's registers the tiles of a product may count on without spilling.
  std::uint8_t registers = 255;
  /// How many units hold each element of an A or B operand in an opaque layout: 2 on RDNA 3.
  int operand_copies = 1;
  /// An opaque layout, if it is known or has been measured. Take a unit's number, with the number
  /// of one of its elements above that: each entry is what one of those bits adds to the element's
  /// row-major position. All are 0 if the layout is unknown.
  using Bits = std::array<std::uint8_t, 8>;
  Bits accumulator_bits{};  ///< For an accumulator.
  Bits left_bits{};         ///< For an A operand of 16-bit elements.

  friend bool operator==(const MatrixTiles&, const MatrixTiles&) = default;
};

/// What a device can do, as plain data: from `DeviceProperties::target`, `target_named` or, in a
/// kernel, `target()`.
struct Target {
  std::string backend;                 ///< `cpu`, `cuda`, `hip`, `vulkan`, `webgpu` or `check`.
  std::string architecture;            ///< Such as `sm_90` or `icelake-server`.
  Features features;                   ///< What it does in hardware.
  int plane_size = 0;                  ///< The units in a plane: `warpSize`.
  int max_units = 0;                   ///< The most units in a cube: `maxThreadsPerBlock`.
  std::size_t max_shared_bytes = 0;    ///< The most shared memory in a cube.
  std::size_t max_local_bytes = 0;     ///< The most memory in the `local` arrays of one unit.
  std::size_t max_argument_words = 0;  ///< A launch takes two for a buffer and one for a scalar.
  int max_lanes = max_vector_width;    ///< Wider vectors are computed in parts.
  Support supports{};                  ///< What it accepts at all.
  Guarantees guarantees{};             ///< Which rules of the language hold on it.
  /// The SIMD registers that a cube of one unit has for its `Vec`s on a CPU; none on a GPU.
  int simd_registers = 0;
  int simd_bytes = 0;          ///< The size of one of them.
  MatrixTiles matrix_tiles{};  ///< The shape of its tensor-core instructions.

  /// Whether the feature is done in hardware, and not emulated.
  [[nodiscard]] bool has(Feature feature) const { return features.has(feature); }
  friend bool operator==(const Target&, const Target&) = default;
};

/// The target of the kernel that is being recorded, as a comptime value. Throws outside a kernel.
CUBIST_API const Target& target(Location where = Location::current());

}  // namespace cubist
