#include "support/every_device.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "support/guarantees.hpp"

namespace cubist::test {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Vulkan's loader and Mesa go on without a word when they cannot do as the environment says.
void expect_the_driver_that_was_asked_for(const Device& device) {
  if (const std::string plane_size = variable("CUBIST_TEST_PLANE_SIZE"); !plane_size.empty()) {
    EXPECT_EQ(std::to_string(device.properties().target.plane_size), plane_size);
  }
  if (variable("VK_INSTANCE_LAYERS") == "VK_LAYER_KHRONOS_validation") {
    EXPECT_NE(dlopen("libVkLayer_khronos_validation.so", RTLD_NOW | RTLD_NOLOAD), nullptr);
  }
}

/// What a kernel was rightly refused for; empty if the error is another.
std::string lack_behind(const Error& error, const Support& supports) {
  const std::vector<std::pair<std::string, bool>> needs{
      {"I64", supports.int64},
      {"U64", supports.int64},
      {"an Index of 64 bits, which a launch this large needs", supports.int64},
      {"F64", supports.float64},
      {"plane operations", supports.planes}};
  for (const auto& [what, is_there] : needs) {
    if (!is_there && std::string_view(error.what()).ends_with("does not support " + what))
      return what;
  }
  return {};
}

class OnDevice : public testing::Test {
 public:
  OnDevice(DeviceInfo info, DeviceTestBody body) : info_(std::move(info)), body_(body) {}

  void TestBody() override {
    const std::string backend = info_.name.substr(0, info_.name.find(':'));
    const bool is_required = variable("CUBIST_TEST_REQUIRE").find(backend) != std::string::npos;
    ASSERT_TRUE(info_.available || !is_required) << info_.description;
    if (!info_.available) GTEST_SKIP() << info_.description;
    const Device device = Device::open(info_.name);
    if (backend == "vulkan" || backend == "webgpu") expect_the_driver_that_was_asked_for(device);
    supports_under_test() = device.properties().target.supports;
    try {
      body_(device);
    } catch (const Error& error) {
      const std::string lack = lack_behind(error, supports_under_test());
      if (lack.empty()) throw;
      GTEST_SKIP() << "the device does not support " << lack;
    }
  }
  void TearDown() override { supports_under_test() = {}; }

 private:
  DeviceInfo info_;
  DeviceTestBody body_;
};

}  // namespace

Support& supports_under_test() {
  static Support supports;
  return supports;
}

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
