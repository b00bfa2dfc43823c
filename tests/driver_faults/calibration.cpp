// What vulkan and webgpu measure as they open, and what they make of it.

#include <cmath>
#include <filesystem>
#include <random>

#include <cubist/runtime/cache.hpp>

#include "driver_faults/layer/layer.hpp"
#include "driver_faults/new_process.hpp"
#include "support/errors.hpp"
#include "support/every_device.hpp"

namespace cubist::test {
namespace {

class Calibration : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (old_driver() == nullptr) GTEST_SKIP() << "the test's drivers are not named: use ctest";
  }

  static const char* old_driver() { return std::getenv("CUBIST_TEST_MESA_22"); }
  static Target target() { return Device::open(GetParam()).properties().target; }
  static void expect_refusal(const Phrases& phrases) {
    expect_error(ErrorKind::unavailable, phrases, [] { Device::open(GetParam()); });
  }
};
INSTANTIATE_TEST_SUITE_P(devices, Calibration, testing::Values("vulkan", "webgpu"));

void arithmetic(Slice<const F32> x, Slice<const F32> y, Slice<F32> out) {
  const Index k = absolute_pos();
  out[4 * k] = x[k] / y[k];
  out[(4 * k) + 1] = sqrt(x[k]);
  out[(4 * k) + 2] = fma(x[k], y[k], -1);
  out[(4 * k) + 3] = sin(x[k]);
}

void expect_right_arithmetic(const Device& device) {
  constexpr std::size_t count = 8192;
  std::mt19937 engine(7);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  std::uniform_real_distribution<float> any(0.01F, 1000);
  std::vector<float> x(count);
  std::vector<float> y(count);
  for (std::size_t k = 0; k < count; ++k) {
    x[k] = any(engine);
    y[k] = k % 2 == 0 ? any(engine) : 1 / x[k];
  }
  const auto out = device.empty<float>(4 * count);
  launch<arithmetic>(device, cover(count), device.upload(x), device.upload(y), out);
  const std::vector<float> found = out.read();
  for (std::size_t k = 0; k < count; ++k) {
    ASSERT_EQ(found[4 * k], x[k] / y[k]);
    ASSERT_EQ(found[(4 * k) + 1], std::sqrt(x[k]));
    ASSERT_EQ(found[(4 * k) + 2], std::fma(x[k], y[k], -1.0F));
    ASSERT_FLOAT_EQ(found[(4 * k) + 3], static_cast<float>(std::sin(double{x[k]})));
  }
}

TEST_P(Calibration, FindsWhatAGoodDriverHas) {
  EXPECT_TRUE(target().has(Feature::fused_fma) && target().has(Feature::exact_division));
  const Guarantees promises = target().guarantees;
  EXPECT_TRUE(promises.special_values && promises.strict_arithmetic && promises.whole_planes);
}

// As RADV before RDNA 2.
TEST_P(Calibration, MakesUpForASplitFmaAndARoughDivision) {
  in_new_process({{"VK_ICD_FILENAMES", old_driver()},
                  {"CUBIST_DRIVER_BEHAVIOUR", "long_loops,-exact_division"}},
                 [] {
                   EXPECT_FALSE(target().has(Feature::fused_fma));
                   EXPECT_FALSE(target().has(Feature::exact_division));
                   const Guarantees promises = target().guarantees;
                   EXPECT_TRUE(promises.fused_fma && promises.exact_division);
                   EXPECT_FALSE(promises.exact_flex32);
                   expect_right_arithmetic(Device::open(GetParam()));
                 });
}

TEST_P(Calibration, PromisesNothingThatTheDriverBreaks) {
  in_new_process({{"CUBIST_DRIVER_BEHAVIOUR", "-special_values,-consecutive_planes"}}, [] {
    EXPECT_FALSE(target().guarantees.special_values || target().guarantees.whole_planes);
    EXPECT_FALSE(target().supports.planes);
  });
  // A correction that rests on an `fma` that is wrongly taken for fused.
  in_new_process(
      {{"VK_ICD_FILENAMES", old_driver()},
       {"CUBIST_DRIVER_BEHAVIOUR", "long_loops,fused_fma,-exact_division"}},
      [] { EXPECT_FALSE(target().guarantees.fused_fma || target().guarantees.exact_division); });
}

TEST_P(Calibration, ListsLavapipe22AsAbsent) {
  in_new_process({{"VK_ICD_FILENAMES", old_driver()}}, [] {
    const std::vector<DeviceInfo> all = devices();
    const auto listed = std::ranges::find(all, GetParam(), &DeviceInfo::name);
    ASSERT_NE(listed, all.end());
    EXPECT_FALSE(listed->available);
    expect_refusal({"ends long loops early", "lavapipe 26.2"});
  });
}

TEST_P(Calibration, FindsShortLoopsInADriverThatItDoesNotKnow) {
  in_new_process({{"VK_ICD_FILENAMES", old_driver()}}, [] {
    layer().hides_version = true;
    const std::vector<DeviceInfo> all = devices();
    EXPECT_EQ(std::ranges::count(all, std::string(GetParam()) + ":0", &DeviceInfo::name), 1);
    expect_refusal({"ends long loops early"});
  });
}

TEST_P(Calibration, OpensADriverThatOnlyCompilesIfToldWhatItDoes) {
  in_new_process({}, [] {
    layer().drops_dispatches = true;
    expect_refusal({"did not run a test kernel", "CUBIST_DRIVER_BEHAVIOUR=all"});
    setenv("CUBIST_DRIVER_BEHAVIOUR", "all,-fused_fma", 1);
    EXPECT_FALSE(target().has(Feature::fused_fma));
    EXPECT_TRUE(target().has(Feature::exact_division));
  });
}

TEST_P(Calibration, NamesTheBehavioursWhenOneIsMisspelt) {
  in_new_process({{"CUBIST_DRIVER_BEHAVIOUR", "fma"}}, [] {
    try {
      target();
      ADD_FAILURE();
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::ContainsRegex("names 'fma'.*fused_fma"));
    }
  });
}

TEST_P(Calibration, ALaterProcessTakesItFromTheDiskCache) {
  // The processes inherit the first one's choice.
  setenv("CUBIST_TEST_FOLDER",
         (testing::TempDir() + "cubist-calibration-" + std::to_string(getpid())).c_str(), 0);
  const DeviceOptions options{.cache_folder = std::getenv("CUBIST_TEST_FOLDER")};
  for (const bool is_first : {true, false}) {
    in_new_process({}, [&] {
      layer().drops_dispatches = !is_first;
      const Target found = Device::open(GetParam(), options).properties().target;
      EXPECT_TRUE(found.has(Feature::fused_fma) && found.supports.planes);
      const CacheContents contents = cache_info(options).contents;
      EXPECT_EQ(contents.kernels + contents.tunings + contents.stale, 0);
    });
  }
  std::filesystem::remove_all(*options.cache_folder);
}

void clear_top_bit(Slice<U64> data) { data[absolute_pos()] &= 0x7FFF'FFFF'FFFF'FFFF; }

TEST_P(Calibration, RefusesWhatCrashesLavapipeWithPlanesOf16) {
  in_new_process({{"LP_NATIVE_VECTOR_WIDTH", "512"}}, [] {
    const Device device = Device::open(GetParam());
    expect_error(ErrorKind::unsupported, {"does not support U64"}, [&] {
      launch<clear_top_bit>(device, {.units = 16}, device.zeros<std::uint64_t>(16));
    });
  });
}

}  // namespace
}  // namespace cubist::test
