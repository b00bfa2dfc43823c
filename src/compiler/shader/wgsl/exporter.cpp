#include "compiler/shader/wgsl/exporter.hpp"

#include "compiler/shader/wgsl/compile.hpp"

namespace cubist::wgsl {
namespace {

std::vector<compiler::NamedTarget> targets() {
  return {{"browser", standard_profile(Dialect::chromium).target},
          {"wgpu", standard_profile(Dialect::wgpu).target}};
}

Profile profile_for(const Target& target) {
  const bool is_wgpu = target.architecture == standard_profile(Dialect::wgpu).target.architecture;
  Profile profile = standard_profile(is_wgpu ? Dialect::wgpu : Dialect::chromium);
  compiler::require_plane_size(target, max_plane_size);
  Target expected = compiler::with_limits_of(target, profile.target);
  expected.plane_size = target.plane_size;
  expected.guarantees = target.guarantees;
  expected.supports.planes = target.supports.planes;
  for (const Feature probed : {Feature::fused_fma, Feature::exact_division, Feature::f16_conversion,
                               Feature::close_rsqrt_estimate}) {
    if (target.has(probed)) expected.features.add(probed);
  }
  if (is_wgpu) {
    expected.supports.int64 = target.supports.int64;
    expected.supports.float64 = target.supports.float64 && target.supports.int64;
  }
  compiler::require_same(target, expected,
                         "its limits, plane size and guarantees, and for wgpu its 64-bit types");
  profile.target = target;
  return profile;
}

}  // namespace

const compiler::Exporter exporter{
    .format = CodeFormat::wgsl, .targets = targets, .compiler_for = [](const Target& target) {
      return compiler_for(profile_for(target));
    }};

}  // namespace cubist::wgsl
