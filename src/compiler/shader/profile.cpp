#include "compiler/shader/profile.hpp"

#include <utility>

#include "compiler/abi/arguments.hpp"

namespace cubist::shader {

Target least_target(std::string backend, std::string architecture) {
  return {.backend = std::move(backend),
          .architecture = std::move(architecture),
          .features = {Feature::saturating_conversion, Feature::word_bit_reversal,
                       Feature::approximate_functions},
          .max_shared_bytes = 16 << 10,
          .max_local_bytes = 8 << 10,  // NVIDIA's driver refuses 16 KB
          .max_argument_words = abi::max_argument_words,
          .max_lanes = 4,
          .guarantees = {.f32_subnormals = false,
                         .f64_subnormals = false,
                         .special_values = false,
                         .exact_division = false,
                         .whole_planes = false,
                         .planes_reconverge = false,
                         .exact_flex32 = false}};
}

void offer_vendors_features(Profile& profile, std::uint32_t vendor) {
  if (vendor == nvidia_vendor) profile.target.features.add(Feature::close_rsqrt_estimate);
}

void offer_narrow_arithmetic(Profile& profile) {
  if (profile.workarounds.has(Workaround::avoid_narrow_arithmetic)) return;
  profile.has_narrow_arithmetic = true;
  profile.target.features.add(Feature::bit_reversal);
  profile.target.features.add(Feature::any_width_popcount);
}

void withhold_crashing_types(Profile& profile) {
  if (!profile.workarounds.has(Workaround::withhold_64_bits_in_wide_planes) ||
      profile.target.plane_size < 16)
    return;
  Support& supports = profile.target.supports;
  supports.int64 = supports.float64 = supports.wide_atomics = false;
}

}  // namespace cubist::shader
