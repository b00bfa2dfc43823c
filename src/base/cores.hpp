#pragma once

#include <filesystem>
#include <optional>

namespace cubist::base {

/// The cores' worth of time that this process's cgroups allow, rounded up. `root` is for tests.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

/// The cores that this process may run on, within that quota. More threads would be throttled.
int usable_cores();

}  // namespace cubist::base
