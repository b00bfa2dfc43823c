#pragma once

#include <string>
#include <vector>

#include "cubist/runtime/device.hpp"

namespace cubist::runtime {

/// Fills what is unset from the environment, then from the defaults. Only the plane size, the
/// memory cap and `tune` may stay unset. Throws for a bad value, listing the good ones.
DeviceOptions complete_options(DeviceOptions options);

/// The folder that `CUBIST_DUMP` names; empty for none.
std::string usual_dump_folder();

/// What `DeviceOptions::dump_target` asks for.
struct DumpTargets {
  std::vector<std::string> names;
  /// The word `only`: these targets' code, without its stages and without the device's own.
  bool only_code = false;
};
DumpTargets dump_targets_in(const std::string& list);

}  // namespace cubist::runtime
