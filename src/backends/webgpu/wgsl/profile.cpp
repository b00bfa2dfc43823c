#include "backends/webgpu/wgsl/profile.hpp"

#include "hal/argument_words.hpp"

namespace cubist::wgsl {

Profile standard_profile(Dialect dialect) {
  const Target target{.backend = "webgpu",
                      .architecture = dialect == Dialect::wgpu ? "wgpu" : "chromium",
                      .features = {Feature::saturating_conversion, Feature::word_bit_reversal,
                                   Feature::approximate_functions},
                      .plane_size = 4,
                      .max_units = 256,
                      .max_shared_bytes = 16 << 10,
                      .max_local_bytes = 8 << 10,
                      .max_argument_words = hal::ArgumentWords::max_argument_words,
                      .max_lanes = 4,
                      .supports = {.int64 = false,
                                   .float64 = false,
                                   .wide_atomics = false,
                                   .ordered_atomics = false},
                      .guarantees = {.f32_subnormals = false,
                                     .f64_subnormals = false,
                                     .special_values = false,
                                     .exact_division = false,
                                     .whole_planes = false,
                                     .planes_reconverge = false,
                                     .exact_flex32 = false}};
  return {.target = target, .dialect = dialect};
}

}  // namespace cubist::wgsl
