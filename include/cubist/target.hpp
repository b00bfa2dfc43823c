#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "cubist/export.hpp"
#include "cubist/location.hpp"

namespace cubist {

/// Something that a target does in hardware. Kernels work without it, through an emulation.
enum class Feature : std::uint8_t {
  f16_conversion,         ///< Between `F16` and `F32`.
  bf16_conversion,        ///< From `F32` to `BF16`.
  fp8_conversion,         ///< From `F32` to `E4M3` and `E5M2`, and back.
  saturating_conversion,  ///< From floats to integers.
  saturating_arithmetic,  ///< `add_sat` and `sub_sat`.
  bit_reversal,           ///< `reverse_bits`.
  approximate_functions,  ///< `F32` `exp2`, `log2`, `sin`, `cos`, `tanh`, `rsqrt` under fast math.
};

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

/// What a device can do, as plain data.
struct Target {
  std::string backend;       ///< `cpu`, `cuda` or `check`.
  std::string architecture;  ///< Such as `sm_90` or `icelake-server`.
  Features features;
  int plane_size = 0;                  ///< The units in a plane.
  int max_units = 0;                   ///< The most units in a cube.
  std::size_t max_shared_bytes = 0;    ///< The most shared memory in a cube.
  std::size_t max_local_bytes = 0;     ///< The most memory in the `local` arrays of one unit.
  std::size_t max_argument_words = 0;  ///< A launch takes two for a buffer and one for a scalar.

  [[nodiscard]] bool has(Feature feature) const { return features.has(feature); }
  friend bool operator==(const Target&, const Target&) = default;
};

/// The target of the kernel that is being recorded.
CUBIST_API const Target& target(Location where = Location::current());

}  // namespace cubist
