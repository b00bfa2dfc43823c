// The cuda device on old drivers, through a stand-in for libcuda.

#include <dlfcn.h>

#include <cubist/compile.hpp>

#include "driver_faults/new_process.hpp"
#include "support/errors.hpp"
#include "support/every_device.hpp"

namespace cubist::test {
namespace {

struct System {
  int cuda;
  int ptx;  ///< The newest that the driver takes.
  int capability;
};

void on(System system, const std::function<void()>& body) {
  in_new_process({{"STAND_IN_CUDA", std::to_string(system.cuda)},
                  {"STAND_IN_PTX", std::to_string(system.ptx)},
                  {"STAND_IN_CAPABILITY", std::to_string(system.capability)}},
                 [&] {
                   ASSERT_NE(dlopen("libcubist_test_cuda.so", RTLD_NOW), nullptr) << dlerror();
                   body();
                 });
}

void through_fp8(Slice<F32> data, F32 x) { data[0] = cast<F32>(cast<E4M3>(x)); }

/// Launches a kernel, and gives the target and the PTX that it exports.
void expect_target(System system, const std::string& header,
                   const std::function<void(const Target&)>& check) {
  on(system, [&] {
    const Device device = Device::open("cuda");
    launch<through_fp8>(device, {}, device.empty<float>(0), 1.0F);
    EXPECT_EQ(device.statistics().kernels_compiled, 1);
    const Target& target = device.properties().target;
    const std::string ptx = compile<through_fp8>(target, {}, placeholder<float>(), 1.0F).text;
    EXPECT_THAT(ptx, testing::HasSubstr(header));
    EXPECT_EQ(ptx.find("e4m3x2") != std::string::npos, target.has(Feature::fp8_conversion));
    check(target);
  });
}

TEST(CudaVersions, HopperOnDriver535LacksOnlyFp8PlaneMatrices) {
  expect_target({12'020, 82, 90}, ".version 8.0\n.target sm_90", [](const Target& target) {
    EXPECT_EQ(target.supports, target_named("sm_90").supports);
    EXPECT_TRUE(target.has(Feature::fp8_conversion));
    EXPECT_FALSE(target.has(Feature::fp8_matrices));
  });
}

TEST(CudaVersions, HopperOnDriver520HasNoBoxCopies) {
  expect_target({11'080, 78, 90}, ".target sm_80", [](const Target& target) {
    EXPECT_FALSE(target.supports.box_copies || target.supports.warpgroup_products);
    EXPECT_TRUE(target.has(Feature::bf16_matrices));
  });
}

TEST(CudaVersions, AdaGainsFp8AsTheDriverDoes) {
  const auto has = [](bool conversion, bool matrices) {
    return [=](const Target& target) {
      EXPECT_EQ(target.has(Feature::fp8_conversion), conversion);
      EXPECT_EQ(target.has(Feature::fp8_matrices), matrices);
    };
  };
  expect_target({12'000, 80, 89}, ".version 7.1\n.target sm_80", has(false, false));
  expect_target({12'020, 82, 89}, ".version 8.1\n.target sm_89", has(true, false));
  expect_target({13'000, 90, 89}, ".version 8.4\n.target sm_89", has(true, true));
}

TEST(CudaErrors, ThoseThatEndTheContextLoseTheDevice) {
  for (const char* code : {"700", "721", "810", "911"}) {
    on({13'000, 90, 90}, [&] {
      const Device device = Device::open("cuda");
      launch<through_fp8>(device, {}, device.empty<float>(1), 1.0F);
      setenv("STAND_IN_FAULT", code, 1);
      expect_error(ErrorKind::device_lost, {code}, [&] { device.sync(); });
    });
  }
}

TEST(CudaVersions, Driver470IsTheLeast) {
  expect_target({11'040, 74, 86}, ".version 7.1\n.target sm_80",
                [](const Target& target) { EXPECT_EQ(target.architecture, "sm_86"); });
  on({11'020, 72, 86}, [] {
    const std::vector<DeviceInfo> all = devices();
    const auto cuda = std::ranges::find(all, "cuda", &DeviceInfo::name);
    ASSERT_NE(cuda, all.end());
    EXPECT_FALSE(cuda->available);
    expect_error(ErrorKind::unavailable, {"CUDA 11.2", "needs driver 470"},
                 [] { Device::open("cuda"); });
  });
}

}  // namespace
}  // namespace cubist::test
