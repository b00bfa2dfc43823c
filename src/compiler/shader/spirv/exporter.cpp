#include "compiler/shader/spirv/exporter.hpp"

#include "compiler/shader/spirv/compile.hpp"

namespace cubist::spirv {
namespace {

/// The least that Vulkan 1.2 promises. Planes and other widths of integer cost a capability only in
/// a kernel that uses them; `F64` is off because `fma` on `F32` would use it too.
Target baseline() {
  Target target = shader::least_target("vulkan", "vulkan-1.2");
  target.features.add(Feature::narrow_integers);
  target.plane_size = 32;
  target.max_units = 128;
  target.supports.float64 = false;
  return target;
}

std::vector<compiler::NamedTarget> targets() { return {{baseline().architecture, baseline()}}; }

/// Throws unless some device could have it.
void require_possible(const Target& target) {
  compiler::require_plane_size(target, target.supports.int64 ? 64 : 32);  // a ballot must fit
  Target expected = compiler::with_limits_of(target, baseline());
  expected.architecture = target.architecture;
  expected.plane_size = target.plane_size;
  expected.guarantees = target.guarantees;
  expected.supports = {.int64 = target.supports.int64,
                       .float64 = target.supports.float64 && target.supports.int64,
                       .wide_atomics = target.supports.wide_atomics,
                       .ordered_atomics = target.supports.ordered_atomics,
                       .planes = target.supports.planes};
  expected.features = {};
  const auto allow = [&](std::initializer_list<Feature> features) {
    for (const Feature feature : features) {
      if (target.has(feature)) expected.features.add(feature);
    }
  };
  using enum Feature;
  allow({f16_conversion, saturating_conversion, bit_reversal, word_bit_reversal, any_width_popcount,
         narrow_integers, f32_atomic_add, f64_atomic_add, fused_fma, exact_division,
         approximate_functions, number_min_max, close_rsqrt_estimate});
  if (target.has(f16_conversion)) allow({f16_arithmetic});
  if (can_hold_tiles(target, target.matrix_tiles)) {
    expected.matrix_tiles = target.matrix_tiles;
    allow({f16_matrices, bf16_matrices, int8_matrices});
  }
  compiler::require_same(target, expected,
                         "its limits, plane size and guarantees, and the types and features that a "
                         "vulkan device may have");
}

/// What a target does not tell is taken to be absent.
Profile profile_for(const Target& target) {
  require_possible(target);
  const Guarantees& guarantees = target.guarantees;
  const bool has_f16 = target.has(Feature::f16_conversion);
  // Exported code may run anywhere, but a device's own target also names its driver.
  Profile profile = least_profile(
      {}, workarounds_for(Language::spirv,
                          {DriverVersion{}, identify_vulkan_driver(target.architecture)}));
  profile.target = target;
  profile.f16 = {has_f16, has_f16, has_f16};
  profile.f32 = {guarantees.f32_subnormals, guarantees.special_values};
  profile.f64 = {guarantees.f64_subnormals, guarantees.special_values};
  profile.aliases_shared_memory = target.matrix_tiles.opaque;
  // Only `maintenance9` gives a vulkan target that feature.
  profile.has_narrow_arithmetic =
      target.has(Feature::narrow_integers) && target.has(Feature::bit_reversal);
  profile.planes_are_subgroups = guarantees.whole_planes;
  return profile;
}

}  // namespace

const compiler::Exporter exporter{
    .format = CodeFormat::spirv, .targets = targets, .compiler_for = [](const Target& target) {
      return compiler_for(profile_for(target));
    }};

}  // namespace cubist::spirv
