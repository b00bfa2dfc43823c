#pragma once

#include <string>

#include "cubist/runtime/device.hpp"

namespace cubist::runtime {

/// Fills what is unset from the environment, then from the defaults. Only the plane size may stay
/// unset. Throws for a bad value, listing the good ones.
DeviceOptions complete_options(DeviceOptions options);

/// The variable's value; empty if it is unset.
std::string environment_variable(const char* name);

}  // namespace cubist::runtime
