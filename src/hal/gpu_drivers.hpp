#pragma once

// For the backends that load all of a system's Vulkan drivers to find their devices.

namespace cubist::hal {

/// False if the system shows no GPU at all. Loading the drivers only to learn that would take a
/// tenth of a second, and as many megabytes as the rest of Cubist.
bool may_have_a_gpu();

/// Turns off Mesa's layer for choosing a desktop's GPU where there is no desktop, as it would
/// complain on standard error. This sets `NODEVICE_SELECT`.
void quieten_gpu_drivers();

}  // namespace cubist::hal
