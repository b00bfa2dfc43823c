#include "compiler/shader/wgsl/profile.hpp"

namespace cubist::wgsl {

Profile standard_profile(Dialect dialect) {
  Target target = shader::least_target("webgpu", dialect == Dialect::wgpu ? "wgpu" : "chromium");
  target.plane_size = 4;
  target.max_units = 256;
  target.supports = {
      .int64 = false, .float64 = false, .wide_atomics = false, .ordered_atomics = false};
  return {{.target = target,
           .workarounds = workarounds_for(Language::wgsl, {DriverVersion{}}),
           .has_typed_memory = true,
           .bounds_its_loops = true},
          dialect};
}

}  // namespace cubist::wgsl
