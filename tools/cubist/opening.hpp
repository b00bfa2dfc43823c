#pragma once

#include <string>
#include <string_view>

#include "cubist/runtime/device.hpp"

namespace cubist::command {

/// What the user can do about a device that is absent for this reason; empty if nothing is known.
std::string_view fix_for(std::string_view name, std::string_view reason);

/// As `Device::open`, but a wrong name or setting is a `UsageError`, and absence comes with its
/// fix.
Device open_device(const std::string& name);

}  // namespace cubist::command
