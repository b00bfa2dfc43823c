#pragma once

#include <string>
#include <utility>

#include "cubist/target.hpp"
#include "hal/argument_words.hpp"

namespace cubist::hal {

/// What Vulkan and WebGPU both promise of every device. It has no plane size or limit on units.
inline Target least_shader_target(std::string backend, std::string architecture) {
  return {.backend = std::move(backend),
          .architecture = std::move(architecture),
          .features = {Feature::saturating_conversion, Feature::word_bit_reversal,
                       Feature::approximate_functions},
          .max_shared_bytes = 16 << 10,
          .max_local_bytes = 8 << 10,  // NVIDIA's driver refuses 16 KB
          .max_argument_words = ArgumentWords::max_argument_words,
          .max_lanes = 4,
          .guarantees = {.f32_subnormals = false,
                         .f64_subnormals = false,
                         .special_values = false,
                         .exact_division = false,
                         .whole_planes = false,
                         .planes_reconverge = false,
                         .exact_flex32 = false}};
}

}  // namespace cubist::hal
