#include "base/cores.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

#include <oneapi/tbb/info.h>

namespace cubist::base {
namespace {

/// No limit is `max` in version 2, which fails to read, and -1 in version 1.
std::optional<int> quota_of(const std::filesystem::path& group) {
  std::int64_t time = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> time >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> time;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (time <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>((time + period - 1) / period);
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root) {
  std::optional<int> least;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    // Every ancestor limits it too. In a container, only the topmost may be mounted.
    std::filesystem::path group = root / "sys/fs/cgroup" / controllers;
    const auto count = [&] {
      if (const std::optional<int> quota = quota_of(group))
        least = std::min(*quota, least.value_or(*quota));
    };
    count();
    for (const std::filesystem::path& name : std::filesystem::path(path).relative_path()) {
      group /= name;
      count();
    }
  }
  return least;
}

int usable_cores() {
  static const int cores = [] {
    const int allowed = tbb::info::default_concurrency();
    return std::min(allowed, cpu_quota().value_or(allowed));
  }();
  return cores;
}

}  // namespace cubist::base
