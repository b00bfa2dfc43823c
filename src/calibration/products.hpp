#pragma once

#include "hal/device.hpp"

namespace cubist::calibration {

/// Multiplies cooperative matrices of each type that `target` claims, and leaves it only those that
/// come out right. Vulkan does not promise that the units hold equal shares of a matrix, as the IR
/// has it. The device must compile for this very target.
void keep_working_products(hal::Device& device, Target& target);

/// As if none had worked.
void remove_matrices(Target& target);

}  // namespace cubist::calibration
