#include <unistd.h>

#include <fstream>
#include <map>
#include <string>

#include <gtest/gtest.h>

#include "base/cores.hpp"

namespace cubist::test {
namespace {

std::optional<int> quota_with(const std::map<std::string, std::string>& files) {
  const auto root =
      std::filesystem::temp_directory_path() / ("cubist-cgroups-" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  const std::optional<int> quota = base::cpu_quota(root);
  std::filesystem::remove_all(root);
  return quota;
}

constexpr const char* own = "proc/self/cgroup";

TEST(CpuQuota, IsTheLeastOfAGroupAndItsAncestors) {
  EXPECT_EQ(quota_with({{own, "0::/"}, {"sys/fs/cgroup/cpu.max", "150000 100000"}}), 2);
  EXPECT_EQ(quota_with({{own, "0::/pod/app"},
                        {"sys/fs/cgroup/pod/cpu.max", "300000 100000"},
                        {"sys/fs/cgroup/pod/app/cpu.max", "800000 100000"}}),
            3);
  EXPECT_EQ(quota_with({{own, "0::/a"}, {"sys/fs/cgroup/a/cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(quota_with({}), std::nullopt);
}

TEST(CpuQuota, IsReadFromVersion1Too) {
  const auto with_time = [](const char* time) {
    return quota_with({{own, "5:cpuset:/\n4:cpu,cpuacct:/docker/7f3a"},
                       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", time},
                       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"}});
  };
  EXPECT_EQ(with_time("50000"), 1);
  EXPECT_EQ(with_time("-1"), std::nullopt);
}

}  // namespace
}  // namespace cubist::test
