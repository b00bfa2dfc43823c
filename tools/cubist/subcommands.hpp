#pragma once

#include <string>
#include <vector>

#include "cubist/runtime/device.hpp"
#include "report.hpp"

namespace cubist::command {

/// Every device, present or not, with the main properties.
Report report_all_devices();
/// Every property of these. Throws if one is absent.
Report report_devices(const std::vector<std::string>& names);

/// An empty name is the default device.
Report report_rooflines(const std::vector<std::string>& names);

/// Compares a device with `check`, on kernels that follow from the seed.
Report report_selftest(const std::string& name, std::uint64_t seed);

Report report_cache(const DeviceOptions& options);
Report clear_and_report(const DeviceOptions& options);
Report export_and_report(const std::string& file, const DeviceOptions& options);
Report import_and_report(const std::string& file, const DeviceOptions& options);

}  // namespace cubist::command
