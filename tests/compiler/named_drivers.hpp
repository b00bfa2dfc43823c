#pragma once

// Compiles small kernels as a device with a named driver would, with no device.

#include <functional>
#include <string>

#include "compiler/workarounds/workarounds.hpp"
#include "cubist/cubist.hpp"

namespace cubist::test {

/// It has no bounds checks, and 64 units on a GPU.
using Kernel = void (*)(Slice<U32> data);

/// Something that depends on the workarounds.
struct Subject {
  std::string name;
  Workarounds given;  ///< Those that its driver gets.
  /// The code, or whatever else the workarounds decide.
  std::function<std::string(Workarounds)> outcome;
};

/// A Vulkan driver's `driverName` and `driverInfo`.
struct VulkanDriver {
  const char* name;
  const char* info;
};
inline constexpr VulkanDriver nvidia{"NVIDIA", "580.95.05"};
inline constexpr VulkanDriver lavapipe_22{"llvmpipe", "Mesa 22.3.6 (LLVM 15.0.6)"};
inline constexpr VulkanDriver lavapipe_26{"llvmpipe", "Mesa 26.2.3 (LLVM 22.1.0)"};

Subject avx512_assembly(Kernel kernel);
Subject hopper_ptx(Kernel kernel);
Subject amd_assembly(const char* chip, Kernel kernel);
/// For a device with every feature.
Subject spirv(VulkanDriver driver, Kernel kernel);
/// Through wgpu, for an adapter with every feature.
Subject wgsl(VulkanDriver driver, Kernel kernel);

}  // namespace cubist::test
