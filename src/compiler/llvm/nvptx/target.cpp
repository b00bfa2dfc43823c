#include "compiler/llvm/nvptx/target.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/unavailable.hpp"
#include "compiler/abi/arguments.hpp"

namespace cubist::nvptx {
namespace {

struct Generation {
  int capability;
  int least_ptx;  ///< With an older driver, the GPU counts as one of the generation before.
  int ptx;        ///< The lowest that has all we emit for it.
};

/// Newest first. The driver compiles one generation's PTX for any later GPU.
constexpr std::array generations{Generation{90, 80, newest_ptx}, Generation{89, 78, newest_ptx},
                                 Generation{80, 71, 71}, Generation{75, 70, 70},
                                 Generation{70, 70, 70}};

struct Need {
  Feature feature;
  int capability;
  int ptx = 0;  ///< If the generation's least does not do.
};

constexpr std::array needs{
    Need{Feature::approximate_functions, 75}, Need{Feature::close_rsqrt_estimate, 75},
    Need{Feature::f16_matrices, 75},          Need{Feature::bf16_conversion, 80},
    Need{Feature::bf16_matrices, 80},         Need{Feature::tf32_matrices, 80},
    Need{Feature::int8_matrices, 80},         Need{Feature::async_copy, 80},
    Need{Feature::fp8_conversion, 89, 81},    Need{Feature::fp8_matrices, 89, 84},
    Need{Feature::fp8_conversion, 90},        Need{Feature::bf16_arithmetic, 90},
    Need{Feature::store_matrices, 90},        Need{Feature::early_start, 90}};

}  // namespace

Processor describe_gpu(int capability, std::size_t max_shared_bytes, int max_ptx, int cuda_major) {
  const auto* generation = std::ranges::find_if(generations, [&](Generation known) {
    return known.capability <= capability && known.least_ptx <= max_ptx;
  });
  if (generation == generations.end()) {
    throw base::unavailable("the GPU has compute capability " + std::to_string(capability / 10) +
                                "." + std::to_string(capability % 10) + ", and Cubist needs 7.0",
                            "use vulkan on this GPU");
  }
  Target target{
      .backend = "cuda",
      .architecture = "sm_" + std::to_string(capability),
      .features = {Feature::f16_conversion, Feature::saturating_conversion,
                   Feature::saturating_arithmetic, Feature::bit_reversal,
                   Feature::word_bit_reversal, Feature::any_width_popcount,
                   Feature::any_width_zero_counts, Feature::narrow_integers,
                   Feature::f32_atomic_add, Feature::f64_atomic_add, Feature::fused_fma,
                   Feature::exact_division, Feature::f16_arithmetic, Feature::number_min_max},
      .plane_size = 32,
      .max_units = 1024,
      .max_shared_bytes = max_shared_bytes,
      .max_local_bytes = 64 << 10,
      .max_argument_words = abi::max_argument_words};
  const int level = generation->capability;
  const int ptx = std::min(generation->ptx, max_ptx);
  for (const Need& need : needs) {
    if (level >= need.capability && ptx >= need.ptx) target.features.add(need.feature);
  }
  target.matrix_tiles.loads_from_shared = level >= 75;
  Support& supports = target.supports;
  supports.named_barriers = supports.inline_ptx = true;
  supports.transaction_barriers = supports.box_copies = supports.clusters = level >= 90;
  if (capability == 90 && level == 90) {
    target.features.add(Feature::register_reallocation);
    supports.warpgroup_products = true;
  }
  return {target,
          {"nvptx64-nvidia-cuda", "sm_" + std::to_string(level), "+ptx" + std::to_string(ptx)},
          level,
          workarounds_for(Language::ptx,
                          {lowering::own_llvm, {DriverVersion::Name::ptxas, cuda_major}})};
}

}  // namespace cubist::nvptx
