#include "devices/vulkan/target.hpp"

#include <algorithm>

#include "devices/vulkan/matrix_shapes.hpp"
#include "devices/vulkan/report.hpp"

namespace cubist::vulkan {
namespace {

using spirv::FloatControls;
using spirv::Profile;

void describe_floats(const Report& report, Profile& profile) {
  const VkPhysicalDeviceVulkan12Properties& p = report.of_1_2;
  // Unless widths are independent, a mode that one of them lacks is left unset for all.
  const auto take = [&](bool FloatControls::* control,
                        VkShaderFloatControlsIndependence independence, VkBool32 f16, VkBool32 f32,
                        VkBool32 f64) {
    const bool is_free =
        independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL || all(f16, f32, f64);
    profile.f16.*control = all(is_free, f16);
    profile.f32.*control = all(is_free, f32);
    profile.f64.*control = all(is_free, f64);
  };
  take(&FloatControls::keeps_subnormals, p.denormBehaviorIndependence,
       p.shaderDenormPreserveFloat16, p.shaderDenormPreserveFloat32, p.shaderDenormPreserveFloat64);
  take(&FloatControls::rounds_to_even, p.roundingModeIndependence, p.shaderRoundingModeRTEFloat16,
       p.shaderRoundingModeRTEFloat32, p.shaderRoundingModeRTEFloat64);
  take(&FloatControls::keeps_special_values, VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL,
       p.shaderSignedZeroInfNanPreserveFloat16, p.shaderSignedZeroInfNanPreserveFloat32,
       p.shaderSignedZeroInfNanPreserveFloat64);
  profile.has_independent_rounding =
      p.roundingModeIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL;
  profile.has_fma_instruction = all(report.fma.shaderFmaFloat32, report.fma.shaderFmaFloat64);

  Guarantees& guarantees = profile.target.guarantees;
  guarantees.f32_subnormals = profile.f32.keeps_subnormals;
  guarantees.f64_subnormals = profile.f64.keeps_subnormals;
  guarantees.special_values =
      profile.f32.keeps_special_values &&
      (profile.f64.keeps_special_values || !profile.target.supports.float64);
}

bool has_narrow_integers(const Report& report) {
  return all(report.has_1_2.shaderInt8, report.has_1_2.storageBuffer8BitAccess,
             report.features.features.shaderInt16, report.has_1_1.storageBuffer16BitAccess);
}

void add_features(const Report& report, Profile& profile) {
  const VkPhysicalDeviceShaderAtomicFloatFeaturesEXT& atomics = report.float_atomics;
  const FloatControls& f16 = profile.f16;

  const auto add_if = [&](Feature feature, auto... needs) {
    if (all(needs...)) profile.target.features.add(feature);
  };
  add_if(Feature::narrow_integers, has_narrow_integers(report));
  if (all(report.maintenance9.maintenance9, has_narrow_integers(report)))
    shader::offer_narrow_arithmetic(profile);
  add_if(Feature::f16_conversion, report.has_1_2.shaderFloat16, f16.keeps_subnormals,
         f16.keeps_special_values, f16.rounds_to_even);
  add_if(Feature::f16_arithmetic, profile.target.has(Feature::f16_conversion));
  add_if(Feature::number_min_max, profile.target.guarantees.special_values);
  add_if(Feature::f32_atomic_add, atomics.shaderBufferFloat32AtomicAdd,
         atomics.shaderSharedFloat32AtomicAdd);
  add_if(Feature::f64_atomic_add, atomics.shaderBufferFloat64AtomicAdd,
         atomics.shaderSharedFloat64AtomicAdd);
}

/// Where the driver lets a pipeline choose, the smallest: it leaves each unit the most registers.
std::uint32_t choose_plane_size(const Report& report, std::optional<int> wanted) {
  if (!chooses_plane_size(report)) return report.of_1_1.subgroupSize;
  const auto [least, most] = std::pair(report.sizes.minSubgroupSize, report.sizes.maxSubgroupSize);
  const std::uint32_t size = wanted.value_or(0);
  return least <= size && size <= most ? size : least;
}

void describe_planes(const Report& report, std::optional<int> wanted_size, Target& target) {
  const VkPhysicalDeviceLimits& limits = report.properties.properties.limits;
  const std::uint32_t widest_ballot = target.supports.int64 ? 64 : 32;
  constexpr VkSubgroupFeatureFlags operations = VK_SUBGROUP_FEATURE_ARITHMETIC_BIT |
                                                VK_SUBGROUP_FEATURE_BALLOT_BIT |
                                                VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  const std::uint32_t plane = std::min(choose_plane_size(report, wanted_size), widest_ballot);
  std::uint32_t units =
      std::min({limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0], 1024U});
  if (chooses_plane_size(report))
    units = plane * std::min(units / plane, report.sizes.maxComputeWorkgroupSubgroups);

  target.plane_size = static_cast<int>(plane);
  target.max_units = static_cast<int>(units);
  target.supports.planes = (report.of_1_1.subgroupSupportedOperations & operations) == operations &&
                           (plane == report.of_1_1.subgroupSize ||
                            (chooses_plane_size(report) && plane >= report.sizes.minSubgroupSize));
  target.guarantees.whole_planes = all(report.size_control.computeFullSubgroups);
  target.guarantees.planes_reconverge = all(report.reconvergence.shaderMaximalReconvergence);
}

}  // namespace

Profile profile_of(const Report& report, std::optional<int> plane_size) {
  const VkPhysicalDeviceLimits& limits = report.properties.properties.limits;
  const VkPhysicalDeviceFeatures& core = report.features.features;
  const auto& layout = report.shared_layout;
  const DriverVersion driver =
      identify_vulkan_driver(report.of_1_2.driverName, report.of_1_2.driverInfo);
  Profile profile =
      spirv::least_profile(report.of_1_2.driverName, workarounds_for(Language::spirv, {driver}));
  profile.max_push_bytes = std::min(limits.maxPushConstantsSize, 256U);
  profile.planes_are_subgroups = true;
  profile.aliases_shared_memory =
      all(has_narrow_integers(report), layout.workgroupMemoryExplicitLayout,
          layout.workgroupMemoryExplicitLayoutScalarBlockLayout,
          layout.workgroupMemoryExplicitLayout8BitAccess,
          layout.workgroupMemoryExplicitLayout16BitAccess);
  Target& target = profile.target;
  target.max_shared_bytes = limits.maxComputeSharedMemorySize;
  target.supports.int64 = all(core.shaderInt64);
  // The routines for F64 work on its bits.
  target.supports.float64 = all(core.shaderFloat64, core.shaderInt64);
  target.supports.wide_atomics = all(core.shaderInt64, report.has_1_2.shaderBufferInt64Atomics);
  profile.has_wide_shared_atomics = all(report.has_1_2.shaderSharedInt64Atomics);
  describe_planes(report, plane_size, target);
  shader::withhold_crashing_types(profile);
  describe_floats(report, profile);
  add_features(report, profile);
  shader::offer_vendors_features(profile, report.properties.properties.vendorID);
  if (all(profile.aliases_shared_memory, report.has_1_2.shaderFloat16))
    adopt_matrix_shapes(report.matrix_shapes, all(report.bfloat16.shaderBFloat16CooperativeMatrix),
                        target);
  // RDNA 3 gives each unit a whole row of an operand, and RDNA 4 does not. The probe tells which.
  if (constexpr std::uint32_t amd = 0x1002;
      target.matrix_tiles.opaque && report.properties.properties.vendorID == amd)
    target.matrix_tiles.operand_copies = target.plane_size / target.matrix_tiles.size;
  return profile;
}

}  // namespace cubist::vulkan
