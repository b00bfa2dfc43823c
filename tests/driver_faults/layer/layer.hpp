#pragma once

// A Vulkan layer that counts barriers and makes the driver fail. Both `vulkan` and `webgpu` pass
// through it. With CUBIST_TEST_LEAST_LIMITS set, it reports the least limits that Vulkan allows.

#include <atomic>

namespace cubist::test {

struct Layer {
  std::atomic<bool> is_loaded = false;
  std::atomic<int> barriers = 0;
  /// How many of the next allocations are refused.
  std::atomic<int> refusals = 0;
  // Where the device turns out to be lost.
  std::atomic<bool> loses_submissions = false;
  std::atomic<bool> loses_waits = false;
  std::atomic<bool> drops_dispatches = false;  ///< As a driver that only compiles.
  std::atomic<bool> hides_version = false;
  std::atomic<bool> drops_products = false;  ///< Of cooperative matrices.
};

Layer& layer();

}  // namespace cubist::test
