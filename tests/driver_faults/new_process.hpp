#pragma once

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>

namespace cubist::test {

using Environment = std::map<std::string, std::string>;

/// Runs expectations in a process that has loaded no driver yet.
inline void in_new_process(const Environment& environment, const std::function<void()>& body) {
  const auto run = [&] {
    for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
    testing::TestPartResultArray failures;
    {
      const testing::ScopedFakeTestPartResultReporter reporter(&failures);
      body();
    }
    for (int k = 0; k < failures.size(); ++k)
      std::fputs(failures.GetTestPartResult(k).message(), stderr);
    std::_Exit(failures.size());
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

}  // namespace cubist::test
