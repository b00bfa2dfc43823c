#include "backends/cuda/target.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "cubist/error.hpp"
#include "hal/argument_words.hpp"

namespace cubist::cuda {
namespace {

struct Generation {
  int capability;
  int ptx_version;  ///< The lowest that has all we emit for it, so that old drivers accept it.
};

/// Newest first. The driver compiles one generation's PTX for any later GPU.
constexpr std::array generations{Generation{90, 84}, Generation{89, 84}, Generation{80, 71},
                                 Generation{75, 70}, Generation{70, 70}};

}  // namespace

Processor describe_gpu(int capability, std::size_t max_shared_bytes) {
  const auto* generation = std::ranges::find_if(
      generations, [&](Generation known) { return known.capability <= capability; });
  if (generation == generations.end()) {
    throw Error(ErrorKind::unavailable,
                "the GPU has compute capability " + std::to_string(capability / 10) + "." +
                    std::to_string(capability % 10) + ", and Cubist needs 7.0");
  }
  Target target{.backend = "cuda",
                .architecture = "sm_" + std::to_string(capability),
                .features = {Feature::f16_conversion, Feature::saturating_conversion,
                             Feature::saturating_arithmetic, Feature::bit_reversal,
                             Feature::word_bit_reversal, Feature::any_width_popcount,
                             Feature::any_width_zero_counts, Feature::narrow_integers,
                             Feature::f32_atomic_add, Feature::f64_atomic_add, Feature::fused_fma,
                             Feature::exact_division},
                .plane_size = 32,
                .max_units = 1024,
                .max_shared_bytes = max_shared_bytes,
                .max_local_bytes = 64 << 10,
                .max_argument_words = hal::ArgumentWords::max_argument_words};
  if (capability >= 75) target.features.add(Feature::approximate_functions);
  if (capability >= 80) target.features.add(Feature::bf16_conversion);
  if (capability >= 89) target.features.add(Feature::fp8_conversion);
  target.matrix_tiles.loads_from_shared = capability >= 75;
  for (const auto& [feature, least] :
       {std::pair(Feature::f16_matrices, 75), std::pair(Feature::bf16_matrices, 80),
        std::pair(Feature::tf32_matrices, 80), std::pair(Feature::int8_matrices, 80),
        std::pair(Feature::fp8_matrices, 89)}) {
    if (capability >= least) target.features.add(feature);
  }
  if (capability >= 80) target.features.add(Feature::async_copy);
  target.supports.named_barriers = target.supports.inline_ptx = true;
  if (capability >= 90) {
    target.features.add(Feature::store_matrices);
    target.features.add(Feature::early_start);
    target.supports.transaction_barriers = target.supports.box_copies = true;
    target.supports.clusters = true;
  }
  if (capability == 90) {
    target.features.add(Feature::register_reallocation);
    target.supports.warpgroup_products = true;
  }
  return {target,
          {"nvptx64-nvidia-cuda", "sm_" + std::to_string(generation->capability),
           "+ptx" + std::to_string(generation->ptx_version)},
          generation->capability};
}

}  // namespace cubist::cuda
