#include "support/every_device.hpp"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace cubist::test {
namespace {

class OnDevice : public testing::Test {
 public:
  OnDevice(DeviceInfo info, DeviceTestBody body) : info_(std::move(info)), body_(body) {}

  void TestBody() override {
    if (!info_.available) GTEST_SKIP() << info_.description;
    body_(Device::open(info_.name));
  }

 private:
  DeviceInfo info_;
  DeviceTestBody body_;
};

}  // namespace

bool register_on_every_device(const char* suite, const char* name, const char* file, int line,
                              DeviceTestBody body) noexcept {
  static const std::vector<DeviceInfo> known = devices();
  for (const DeviceInfo& info : known) {
    std::string prefix = info.name;
    std::erase(prefix, ':');  // it separates patterns in --gtest_filter
    testing::RegisterTest(
        (prefix + "/" + suite).c_str(), name, nullptr, nullptr, file, line,
        [=]() -> testing::Test* { return std::make_unique<OnDevice>(info, body).release(); });
  }
  return true;
}

}  // namespace cubist::test
