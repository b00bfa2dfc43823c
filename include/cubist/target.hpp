#pragma once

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
  f16_matrices,           ///< Products of `PlaneMatrix<F16>`.
  bf16_matrices,          ///< The same of `BF16`.
  tf32_matrices,          ///< The same of `Tf32`.
  int8_matrices,          ///< The same of `I8` and of `U8`.
  fp8_matrices,           ///< The same of `E4M3` and `E5M2`.
  async_copy,             ///< `copy_async`; else it is a load and a store.
  store_matrices,         ///< The instruction with which a `SharedTile` takes a warpgroup's sums.
  register_reallocation,  ///< `set_max_registers`; else it does nothing.
  early_start,            ///< `start_early`; else it does nothing.
  f16_arithmetic,         ///< `+`, `-` and `*` on `F16`, correctly rounded; else through `F32`.
  bf16_arithmetic,        ///< The same on `BF16`.
};

/// A set of `Feature`s.
class Features {
 public:
  constexpr Features() = default;
  constexpr Features(std::initializer_list<Feature> features) {
    for (const Feature feature : features) add(feature);
  }
  constexpr void add(Feature feature) { bits_ |= bit(feature); }
  [[nodiscard]] constexpr bool has(Feature feature) const { return (bits_ & bit(feature)) != 0; }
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
  bool planes = true;           ///< Plane operations.

  // Few targets have these.
  bool named_barriers = false;        ///< `NamedBarrier`.
  bool transaction_barriers = false;  ///< `TransactionBarriers`.
  bool box_copies = false;            ///< `load_box` and `store_box`.
  bool warpgroup_products = false;    ///< `warpgroup_multiply`.
  bool clusters = false;              ///< `Cluster`.
  bool inline_ptx = false;            ///< `inline_ptx`.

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
  bool planes_reconverge = true;  ///< Units that part at a branch or in a loop meet again after it.
  bool exact_flex32 = true;       ///< `Flex32` is computed as `F32`; else at least as `F16`.

  friend bool operator==(const Guarantees&, const Guarantees&) = default;
};

/// The tiles that the target's matrix instructions take, of which a `PlaneMatrix` is made.
struct MatrixTiles {
  int size = 16;        ///< The rows and columns of an accumulator, and the depth at 16 bits.
  int byte_depth = 32;  ///< The depth of a product of 8-bit elements.
  /// Whether only the driver knows which unit holds which element, so that moving elements between
  /// matrices of different uses, or along rows, goes through shared memory.
  bool opaque = false;
  bool loads_from_shared = false;  ///< Whether one instruction loads a tile from a shared array.

  friend bool operator==(const MatrixTiles&, const MatrixTiles&) = default;
};

/// What a device can do, as plain data.
struct Target {
  std::string backend;       ///< `cpu`, `cuda`, `vulkan`, `webgpu` or `check`.
  std::string architecture;  ///< Such as `sm_90` or `icelake-server`.
  Features features;
  int plane_size = 0;                  ///< The units in a plane.
  int max_units = 0;                   ///< The most units in a cube.
  std::size_t max_shared_bytes = 0;    ///< The most shared memory in a cube.
  std::size_t max_local_bytes = 0;     ///< The most memory in the `local` arrays of one unit.
  std::size_t max_argument_words = 0;  ///< A launch takes two for a buffer and one for a scalar.
  int max_lanes = max_vector_width;    ///< Wider vectors are computed in parts.
  Support supports{};
  Guarantees guarantees{};
  /// The SIMD registers that a cube of one unit has for its `Vec`s on a CPU; none on a GPU.
  int simd_registers = 0;
  int simd_bytes = 0;  ///< The size of one of them.
  MatrixTiles matrix_tiles{};

  [[nodiscard]] bool has(Feature feature) const { return features.has(feature); }
  friend bool operator==(const Target&, const Target&) = default;
};

/// The target of the kernel that is being recorded.
CUBIST_API const Target& target(Location where = Location::current());

}  // namespace cubist
