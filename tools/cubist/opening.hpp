#pragma once

#include <string>

#include "cubist/error.hpp"
#include "cubist/runtime/device.hpp"

namespace cubist::command {

struct Absence {
  std::string reason;
  std::string fix;  ///< Empty if none is known.
};

/// The error of a device that does not open ends in a line with its fix.
Absence explain(const Error& error);

/// As `Device::open`, but a wrong name or setting is a `UsageError`.
Device open_device(const std::string& name);

}  // namespace cubist::command
