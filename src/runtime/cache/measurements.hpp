#pragma once

// What devices have measured of their drivers.

#include <functional>
#include <string>
#include <string_view>

#include "cubist/runtime/device.hpp"

namespace cubist::runtime {

/// Serves `hal::OpenRequest::measure_once`.
std::string measured_once(const DeviceOptions& options, std::string_view what,
                          const std::string& identity, const Target& target,
                          const std::function<std::string()>& measure);

}  // namespace cubist::runtime
