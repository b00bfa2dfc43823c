#include "compiler/shader/wgsl/profile.hpp"

#include "hal/shader_target.hpp"

namespace cubist::wgsl {

Profile standard_profile(Dialect dialect) {
  Target target =
      hal::least_shader_target("webgpu", dialect == Dialect::wgpu ? "wgpu" : "chromium");
  target.plane_size = 4;
  target.max_units = 256;
  target.supports = {
      .int64 = false, .float64 = false, .wide_atomics = false, .ordered_atomics = false};
  return {.target = target, .dialect = dialect};
}

}  // namespace cubist::wgsl
