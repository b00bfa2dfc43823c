#pragma once

// The self-test that stands between the user and a backend that has not run on real hardware.

#include <functional>
#include <string_view>

#include "cubist/runtime/device.hpp"
#include "hal/device.hpp"

namespace cubist::runtime {

/// Opens a device by name, without a self-test.
using OpenUntested = std::function<Device(std::string_view name, const DeviceOptions& options)>;

/// Throws `ErrorKind::unavailable` unless the GPU and its driver pass the quick part of `cubist
/// selftest`. A pass or a wrong result is remembered in the disk cache of `options`.
void require_passed_self_test(const hal::Device& device, const DeviceOptions& options,
                              const OpenUntested& open);

}  // namespace cubist::runtime
