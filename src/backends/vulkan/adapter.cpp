#include "backends/vulkan/adapter.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <thread>

#include <llvm/ADT/StringExtras.h>

#include "backends/vulkan/matrix_shapes.hpp"
#include "cubist/error.hpp"
#include "hal/argument_words.hpp"

namespace cubist::vulkan {
namespace {

/// Calls a function that gives first a count and then that many things.
template <class Thing, class Function, class... Arguments>
std::vector<Thing> list(Function function, Arguments... arguments) {
  std::uint32_t count = 0;
  function(arguments..., &count, nullptr);
  std::vector<Thing> things(count);
  function(arguments..., &count, things.data());
  return things;
}

template <class Head, class Link>
void chain(Head& head, Link& link) {
  link.pNext = std::exchange(head.pNext, &link);
}

/// What the driver says of a device. The features of an extension that it lacks are all false.
struct Report {
  explicit Report(VkPhysicalDevice adapter);
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;
  ~Report() = default;

  std::vector<const char*> extensions;
  VkPhysicalDeviceFeatures2 features{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features has_1_1{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features has_1_2{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures size_control{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR reconvergence{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR shared_layout{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR};
  VkPhysicalDeviceMaintenance9FeaturesKHR maintenance9{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_9_FEATURES_KHR};
  VkPhysicalDeviceShaderFmaFeaturesKHR fma{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FMA_FEATURES_KHR};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
  VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR};
  std::vector<VkCooperativeMatrixPropertiesKHR> matrix_shapes;

  VkPhysicalDeviceProperties2 properties{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties of_1_1{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties of_1_2{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceSubgroupSizeControlProperties sizes{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD amd{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
};

/// Turns off the features that `CUBIST_VULKAN_WITHOUT` lists, so that tests reach their emulation.
void mask_features(Report& report) {
  const std::map<llvm::StringRef, VkBool32*> flags{
      {"maintenance9", &report.maintenance9.maintenance9},
      {"shaderFloat64", &report.features.features.shaderFloat64},
      {"shaderInt16", &report.features.features.shaderInt16},
      {"shaderInt64", &report.features.features.shaderInt64},
      {"shaderInt8", &report.has_1_2.shaderInt8},
      {"storageBuffer16BitAccess", &report.has_1_1.storageBuffer16BitAccess},
      {"storageBuffer8BitAccess", &report.has_1_2.storageBuffer8BitAccess}};
  llvm::SmallVector<llvm::StringRef> names;
  llvm::SplitString(std::getenv("CUBIST_VULKAN_WITHOUT"), names, ",");
  for (const llvm::StringRef name : names) {
    if (!flags.contains(name)) {
      throw Error(ErrorKind::invalid_argument, "CUBIST_VULKAN_WITHOUT names '" + name.str() +
                                                   "', but may list only " +
                                                   llvm::join(llvm::make_first_range(flags), ", "));
    }
    *flags.at(name) = VK_FALSE;
  }
}

Report::Report(VkPhysicalDevice adapter) {
  const Driver& api = driver();
  const auto offered =
      list<VkExtensionProperties>(api.vkEnumerateDeviceExtensionProperties, adapter, nullptr);
  const auto offers = [&](std::string_view name) {
    return std::ranges::any_of(
        offered, [&](const VkExtensionProperties& one) { return name == one.extensionName; });
  };
  const auto want = [&](const char* name, auto& link) {
    if (!offers(name)) return;
    extensions.push_back(name);
    chain(features, link);
  };
  chain(features, has_1_1);
  chain(features, has_1_2);
  want(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, size_control);
  want(VK_KHR_SHADER_MAXIMAL_RECONVERGENCE_EXTENSION_NAME, reconvergence);
  want(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME, float_atomics);
  want(VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME, shared_layout);
  want(VK_KHR_MAINTENANCE_9_EXTENSION_NAME, maintenance9);
  want(VK_KHR_SHADER_FMA_EXTENSION_NAME, fma);
  want(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME, matrices);
  want(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME, bfloat16);
  api.vkGetPhysicalDeviceFeatures2(adapter, &features);
  matrices.cooperativeMatrixRobustBufferAccess = VK_FALSE;
  if (matrices.cooperativeMatrix != VK_FALSE) {
    std::uint32_t count = 0;
    api.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR(adapter, &count, nullptr);
    matrix_shapes.resize(count, {.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR});
    api.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR(adapter, &count, matrix_shapes.data());
  }
  mask_features(*this);

  chain(properties, of_1_1);
  chain(properties, of_1_2);
  if (offers(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) chain(properties, sizes);
  if (offers(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) chain(properties, nvidia);
  if (offers(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) chain(properties, amd);
  api.vkGetPhysicalDeviceProperties2(adapter, &properties);
}

template <class... Flags>
bool all(Flags... flags) {
  return ((flags != 0) && ...);
}

bool is_lavapipe(const Report& report) {
  return report.of_1_2.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;
}

bool is_nvidia(const Report& report) {
  return report.of_1_2.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
}

void describe_floats(const Report& report, Processor& processor) {
  const VkPhysicalDeviceVulkan12Properties& p = report.of_1_2;
  // Unless widths are independent, a mode that one of them lacks is left unset for all.
  const auto take = [&](bool FloatControls::* control,
                        VkShaderFloatControlsIndependence independence, VkBool32 f16, VkBool32 f32,
                        VkBool32 f64) {
    const bool is_free =
        independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL || all(f16, f32, f64);
    processor.f16.*control = all(is_free, f16);
    processor.f32.*control = all(is_free, f32);
    processor.f64.*control = all(is_free, f64);
  };
  take(&FloatControls::keeps_subnormals, p.denormBehaviorIndependence,
       p.shaderDenormPreserveFloat16, p.shaderDenormPreserveFloat32, p.shaderDenormPreserveFloat64);
  take(&FloatControls::rounds_to_even, p.roundingModeIndependence, p.shaderRoundingModeRTEFloat16,
       p.shaderRoundingModeRTEFloat32, p.shaderRoundingModeRTEFloat64);
  take(&FloatControls::keeps_special_values, VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL,
       p.shaderSignedZeroInfNanPreserveFloat16, p.shaderSignedZeroInfNanPreserveFloat32,
       p.shaderSignedZeroInfNanPreserveFloat64);
  // NVIDIA's GPUs round so anyway. Told to, they make even a rough division exact and slow.
  if (is_nvidia(report) && p.roundingModeIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL)
    processor.f32.rounds_to_even = false;
  processor.has_fma_instruction = all(report.fma.shaderFmaFloat32, report.fma.shaderFmaFloat64);

  Guarantees& guarantees = processor.target.guarantees;
  guarantees.f32_subnormals = processor.f32.keeps_subnormals;
  guarantees.f64_subnormals = processor.f64.keeps_subnormals;
  guarantees.special_values = processor.f32.keeps_special_values;
}

bool has_narrow_integers(const Report& report) {
  return all(report.has_1_2.shaderInt8, report.has_1_2.storageBuffer8BitAccess,
             report.features.features.shaderInt16, report.has_1_1.storageBuffer16BitAccess);
}

Features features_of(const Report& report, const Processor& processor) {
  const VkPhysicalDeviceShaderAtomicFloatFeaturesEXT& atomics = report.float_atomics;
  const FloatControls& f16 = processor.f16;

  Features features{Feature::saturating_conversion, Feature::word_bit_reversal,
                    Feature::approximate_functions};
  const auto add_if = [&](Feature feature, auto... needs) {
    if (all(needs...)) features.add(feature);
  };
  add_if(Feature::narrow_integers, has_narrow_integers(report));
  // NVIDIA's compiler has many faults on 8 and 16 bits, so it is given no arithmetic on them.
  const bool takes_any_width =
      all(report.maintenance9.maintenance9, has_narrow_integers(report), !is_nvidia(report));
  add_if(Feature::bit_reversal, takes_any_width);
  add_if(Feature::any_width_popcount, takes_any_width);
  add_if(Feature::f16_conversion, report.has_1_2.shaderFloat16, f16.keeps_subnormals,
         f16.keeps_special_values, f16.rounds_to_even);
  add_if(Feature::f32_atomic_add, atomics.shaderBufferFloat32AtomicAdd,
         atomics.shaderSharedFloat32AtomicAdd);
  add_if(Feature::f64_atomic_add, atomics.shaderBufferFloat64AtomicAdd,
         atomics.shaderSharedFloat64AtomicAdd);
  // Without the extension nothing promises it. GPUs fuse in hardware; an older lavapipe does not.
  const bool splits_fma = is_lavapipe(report) && report.properties.properties.driverVersion <
                                                     VK_MAKE_API_VERSION(0, 26, 2, 0);
  add_if(Feature::fused_fma, processor.has_fma_instruction || !splits_fma);
  add_if(Feature::exact_division, is_lavapipe(report));
  return features;
}

bool chooses_plane_size(const Report& report) {
  return all(report.size_control.subgroupSizeControl,
             report.sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT,
             report.sizes.minSubgroupSize != report.sizes.maxSubgroupSize);
}

Processor processor_of(const Report& report) {
  const VkPhysicalDeviceLimits& limits = report.properties.properties.limits;
  const VkPhysicalDeviceFeatures& core = report.features.features;
  const std::uint32_t widest_ballot = all(core.shaderInt64) ? 64 : 32;
  constexpr VkSubgroupFeatureFlags plane_operations = VK_SUBGROUP_FEATURE_ARITHMETIC_BIT |
                                                      VK_SUBGROUP_FEATURE_BALLOT_BIT |
                                                      VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  const std::uint32_t plane = std::min(report.of_1_1.subgroupSize, widest_ballot);
  std::uint32_t units =
      std::min({limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0], 1024U});
  if (chooses_plane_size(report))
    units = std::min(units, plane * report.sizes.maxComputeWorkgroupSubgroups);

  const auto& layout = report.shared_layout;
  Processor processor{
      .target = {.backend = "vulkan",
                 .architecture = report.of_1_2.driverName,
                 .features = {},
                 .plane_size = static_cast<int>(plane),
                 .max_units = static_cast<int>(units),
                 .max_shared_bytes = limits.maxComputeSharedMemorySize,
                 .max_local_bytes = 8 << 10,  // NVIDIA's driver refuses 16 KB
                 .max_argument_words = hal::ArgumentWords::max_argument_words,
                 .max_lanes = 4,
                 .supports = {.int64 = all(core.shaderInt64),
                              // The routines for F64 work on its bits.
                              .float64 = all(core.shaderFloat64, core.shaderInt64),
                              .wide_atomics =
                                  all(core.shaderInt64, report.has_1_2.shaderBufferInt64Atomics,
                                      report.has_1_2.shaderSharedInt64Atomics),
                              .planes = all((report.of_1_1.subgroupSupportedOperations &
                                             plane_operations) == plane_operations,
                                            plane == report.of_1_1.subgroupSize ||
                                                (chooses_plane_size(report) &&
                                                 plane >= report.sizes.minSubgroupSize))},
                 .guarantees = {.whole_planes = all(report.size_control.computeFullSubgroups),
                                .planes_reconverge =
                                    all(report.reconvergence.shaderMaximalReconvergence)}},
      .max_push_bytes = std::min(limits.maxPushConstantsSize, 256U),
      .aliases_shared_memory =
          all(has_narrow_integers(report), layout.workgroupMemoryExplicitLayout,
              layout.workgroupMemoryExplicitLayoutScalarBlockLayout,
              layout.workgroupMemoryExplicitLayout8BitAccess,
              layout.workgroupMemoryExplicitLayout16BitAccess)};
  processor.reduces_planes = !is_nvidia(report);
  processor.is_lavapipe = is_lavapipe(report);
  describe_floats(report, processor);
  processor.target.features = features_of(report, processor);
  processor.target.guarantees.exact_flex32 =
      is_lavapipe(report) && processor.target.has(Feature::fused_fma);
  if (all(processor.aliases_shared_memory, processor.target.guarantees.whole_planes,
          processor.target.has(Feature::narrow_integers), report.has_1_2.shaderFloat16)) {
    adopt_matrix_shapes(report.matrix_shapes, report.of_1_2.driverID,
                        all(report.bfloat16.shaderBFloat16CooperativeMatrix), processor.target);
  }
  return processor;
}

std::size_t memory_bytes_of(VkPhysicalDevice handle) {
  VkPhysicalDeviceMemoryProperties memory{};
  driver().vkGetPhysicalDeviceMemoryProperties(handle, &memory);
  std::size_t bytes = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
      bytes = std::max<std::size_t>(bytes, heap.size);
  }
  return bytes;
}

/// Throws `ErrorKind::unavailable` if the device cannot run kernels.
Adapter describe(VkPhysicalDevice handle) {
  VkPhysicalDeviceProperties basics{};
  driver().vkGetPhysicalDeviceProperties(handle, &basics);
  const auto need = [&](bool is_there, const std::string& what) {
    if (!is_there) throw Error(ErrorKind::unavailable, basics.deviceName + (" lacks " + what));
  };
  need(basics.apiVersion >= VK_API_VERSION_1_2, "Vulkan 1.2");
  const Report report(handle);
  need(all(report.has_1_2.bufferDeviceAddress), "bufferDeviceAddress");
  need(all(report.has_1_2.vulkanMemoryModel), "vulkanMemoryModel");
  const auto families =
      list<VkQueueFamilyProperties>(driver().vkGetPhysicalDeviceQueueFamilyProperties, handle);
  // One that does not draw runs beside the desktop's work rather than behind it.
  const auto family =
      std::ranges::max_element(families, {}, [](const VkQueueFamilyProperties& one) {
        return std::pair(all(one.queueFlags & VK_QUEUE_COMPUTE_BIT),
                         !all(one.queueFlags & VK_QUEUE_GRAPHICS_BIT));
      });
  need(all(family->queueFlags & VK_QUEUE_COMPUTE_BIT), "a compute queue");

  const Processor processor = processor_of(report);
  const bool is_gpu = basics.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
  // Only two vendors tell. The guess serves to size grids.
  std::uint32_t multiprocessors =
      std::max(report.nvidia.shaderSMCount, report.amd.activeComputeUnitCount);
  if (multiprocessors == 0) multiprocessors = is_gpu ? 16 : std::thread::hardware_concurrency();
  const auto& most = basics.limits.maxComputeWorkGroupCount;
  return {.handle = handle,
          .type = basics.deviceType,
          .properties = {.description = basics.deviceName,
                         .is_gpu = is_gpu,
                         .multiprocessors = static_cast<int>(multiprocessors),
                         .memory_bytes = memory_bytes_of(handle),
                         .target = processor.target,
                         .max_buffer_bytes = report.of_1_1.maxMemoryAllocationSize},
          .processor = processor,
          .queue_family = static_cast<std::uint32_t>(family - families.begin()),
          .max_cubes = {most[0], most[1], most[2]},
          .chooses_plane_size = chooses_plane_size(report),
          .timestamp_bits = family->timestampValidBits,
          .timestamp_seconds = basics.limits.timestampPeriod * 1e-9};
}

std::vector<Adapter> find_adapters() {
  const auto rank = [](const Adapter& adapter) {
    return std::pair(!adapter.properties.is_gpu,
                     adapter.type != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU);
  };
  std::vector<Adapter> found;
  std::string reason = "Vulkan finds no device";
  for (VkPhysicalDevice handle :
       list<VkPhysicalDevice>(driver().vkEnumeratePhysicalDevices, driver().instance)) {
    try {
      const Adapter adapter = describe(handle);
      found.insert(std::ranges::upper_bound(found, rank(adapter), {}, rank), adapter);
    } catch (const Error& error) {
      reason = error.what();
    }
  }
  if (found.empty()) throw Error(ErrorKind::unavailable, reason);
  return found;
}

}  // namespace

Connection Adapter::connect() const {
  // The extensions' features are enabled as offered. Of the core's, some would slow every kernel.
  Report report(handle);
  const VkPhysicalDeviceFeatures core = report.features.features;
  report.features.features = {.shaderFloat64 = core.shaderFloat64,
                              .shaderInt64 = core.shaderInt64,
                              .shaderInt16 = core.shaderInt16};
  report.has_1_1.protectedMemory = VK_FALSE;
  report.has_1_2.bufferDeviceAddressCaptureReplay = VK_FALSE;
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  return {handle,
          {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
           .pNext = &report.features,
           .queueCreateInfoCount = 1,
           .pQueueCreateInfos = &queue,
           .enabledExtensionCount = static_cast<std::uint32_t>(report.extensions.size()),
           .ppEnabledExtensionNames = report.extensions.data()}};
}

const std::vector<Adapter>& adapters() {
  static const auto& all = *new std::vector<Adapter>(find_adapters());
  return all;
}

}  // namespace cubist::vulkan
