#include "compiler/llvm/amdgpu/target.hpp"

#include <algorithm>
#include <array>
#include <string>

#include <llvm/ADT/StringExtras.h>

#include "base/unavailable.hpp"
#include "compiler/abi/arguments.hpp"
#include "compiler/llvm/amdgpu/matrix_layouts.hpp"

namespace cubist::amdgpu {
namespace {

struct Chip {
  std::string_view name;
  Family family;
};

using enum Family;
constexpr std::array chips{Chip{"gfx90a", cdna2},  Chip{"gfx942", cdna3},  Chip{"gfx950", cdna4},
                           Chip{"gfx1100", rdna3}, Chip{"gfx1101", rdna3}, Chip{"gfx1102", rdna3},
                           Chip{"gfx1103", rdna3}, Chip{"gfx1150", rdna3}, Chip{"gfx1151", rdna3},
                           Chip{"gfx1152", rdna3}, Chip{"gfx1153", rdna3}, Chip{"gfx1200", rdna4},
                           Chip{"gfx1201", rdna4}};

}  // namespace

std::vector<std::string_view> known_chips() {
  std::vector<std::string_view> names(chips.size());
  std::ranges::transform(chips, names.begin(), &Chip::name);
  return names;
}

Processor describe_gpu(std::string_view name) {
  const std::string architecture(name.substr(0, name.find(':')));
  const auto* chip = std::ranges::find(chips, architecture, &Chip::name);
  if (chip == chips.end()) {
    throw base::unavailable("the GPU is a " + architecture + ", and Cubist has code for " +
                                llvm::join(known_chips(), ", "),
                            "use vulkan on this GPU");
  }
  const Family family = chip->family;
  const MatrixLayouts& matrices = matrix_layouts_of(family);
  Target target{.backend = "hip",
                .architecture = architecture,
                .features = {Feature::f16_conversion, Feature::saturating_conversion,
                             Feature::saturating_arithmetic, Feature::bit_reversal,
                             Feature::word_bit_reversal, Feature::any_width_popcount,
                             Feature::any_width_zero_counts, Feature::narrow_integers,
                             Feature::f32_atomic_add, Feature::f64_atomic_add, Feature::fused_fma,
                             Feature::exact_division, Feature::f16_arithmetic,
                             Feature::number_min_max, Feature::approximate_functions,
                             Feature::f16_matrices, Feature::bf16_matrices, Feature::int8_matrices},
                .plane_size = matrices.plane_size,
                .max_units = 1024,
                .max_shared_bytes = (family == cdna4 ? 160U : 64U) << 10U,
                .max_local_bytes = 64 << 10,
                .max_argument_words = abi::max_argument_words,
                .matrix_tiles = matrices.describe()};
  if (family == cdna4) target.features.add(Feature::bf16_conversion);
  // LLVM's registers of 16 bits for RDNA are recent, and no hardware has run our kernels with them.
  return {target,
          {"amdgcn-amd-amdhsa", architecture, "-real-true16"},
          family,
          workarounds_for(Language::amdgpu, {lowering::own_llvm})};
}

}  // namespace cubist::amdgpu
