#pragma once

// Vulkan and WebGPU leave much of their arithmetic to the driver, so a device measures it as it
// opens.

#include <string>

#include "compiler/workarounds/workarounds.hpp"
#include "hal/device.hpp"

namespace cubist::calibration {

/// Gives `target`, for which the device compiles, the features `fused_fma` and `exact_division` if
/// the driver has them, and takes away each guarantee that it breaks. Throws
/// `ErrorKind::unavailable` for a bug that has no workaround.
void calibrate(hal::Device& device, Target& target, const hal::OpenRequest& request);

/// Throws the same for a driver that `calibrate` is known to refuse, so that it need not be opened
/// to be listed as absent.
void require_usable_driver(const std::string& name, Workarounds workarounds);

/// Whether `CUBIST_DRIVER_BEHAVIOUR` has `all`, so that no kernel is run as a device opens.
bool is_driver_taken_on_trust();

}  // namespace cubist::calibration
