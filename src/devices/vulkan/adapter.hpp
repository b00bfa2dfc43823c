#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cubist/runtime/device.hpp"
#include "cubist/runtime/grid.hpp"
#include "cubist/vulkan.hpp"
#include "devices/vulkan/driver.hpp"
#include "devices/vulkan/target.hpp"
#include "hal/device.hpp"

namespace cubist::vulkan {

/// A physical device that can run kernels.
struct Adapter {
  Driver driver;
  VkPhysicalDevice handle;
  VkPhysicalDeviceType type;
  DeviceProperties properties;  ///< All but the name.
  std::string identity;
  spirv::Profile profile;
  bool counts_multiprocessors;
  std::uint32_t queue_family;
  std::uint32_t queue_index;
  Extent max_cubes;
  /// Whether subgroups vary in size, so that a pipeline must ask for the plane's.
  bool chooses_plane_size;
  std::uint32_t timestamp_bits;
  double timestamp_seconds;

  /// Enables what `profile` says the device has.
  [[nodiscard]] VkDevice make_device() const;
};

/// Discrete GPUs first and software last. Throws `ErrorKind::unavailable` if there is none.
const std::vector<Adapter>& adapters();

/// An adopted one has only what the application has enabled, and throws if that cannot run kernels.
Adapter adapter_for(const hal::OpenRequest& request);

}  // namespace cubist::vulkan
