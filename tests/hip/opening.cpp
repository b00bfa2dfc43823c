// Finding HIP and its GPUs.

#include <unistd.h>

#include "hip/with_stand_in.hpp"

namespace cubist::test {
namespace {

using testing::HasSubstr;

DeviceInfo listed(const std::string& name) {
  for (const DeviceInfo& info : devices()) {
    if (info.name == name) return info;
  }
  throw std::runtime_error(name + " is not listed");
}

TEST(HipOpening, WithoutRocmItIsAbsentWithTheFix) {
  if (access("/dev/kfd", F_OK) == 0 || access("/dev/dxg", F_OK) == 0)
    GTEST_SKIP() << "this machine may have ROCm";
  in_new_process({}, [] {
    EXPECT_FALSE(listed("hip").available);
    expect_error(ErrorKind::unavailable, {"/dev/kfd", "fix: install", "ROCm 5.7"},
                 [] { Device::open("hip"); });
    // HIP's headers may have come with a runtime, which listing must not pay for.
    EXPECT_EQ(dlopen("libamdhip64.so.5", RTLD_LAZY | RTLD_NOLOAD), nullptr);
  });
}

TEST(HipOpening, EachGpuIsDescribedAndNoneIsTheDefault) {
  with_stand_in([](Model& model) {
    EXPECT_EQ(listed("hip:1").description, "Stand-in (gfx1100)");
    EXPECT_NE(Device::open().properties().target.backend, "hip");
    const DeviceProperties cdna = Device::open("hip").properties();
    EXPECT_EQ(cdna.name, "hip:0");
    EXPECT_EQ(cdna.description, "Stand-in (gfx942)");
    EXPECT_EQ(cdna.driver, "HIP 7.1.25424");
    EXPECT_EQ(cdna.multiprocessors, 304);
    EXPECT_EQ(cdna.memory_bytes, model.memory_bytes);
    EXPECT_TRUE(cdna.is_gpu);
    EXPECT_EQ(cdna.target.plane_size, 64);
    EXPECT_EQ(Device::open("hip:1").properties().target.plane_size, 32);
    expect_error(ErrorKind::unavailable, {"the last is hip:1"}, [] { Device::open("hip:2"); });
  });
}

TEST(HipOpening, ARuntimeWithoutAGpuSaysWhatToCheck) {
  with_stand_in([](Model& model) {
    model.chips.clear();
    EXPECT_THAT(listed("hip").description, HasSubstr("HIP error 100"));
    expect_error(ErrorKind::unavailable, {"rocminfo"}, [] { Device::open("hip"); });
  });
}

TEST(HipOpening, AnOldRuntimeIsRefused) {
  with_stand_in([](Model& model) {
    model.version = 50'631'061;
    expect_error(ErrorKind::unavailable, {"HIP 5.6.31061", "ROCm 5.7 or later"},
                 [] { Device::open("hip"); });
  });
}

TEST(HipOpening, AnUnknownChipIsRefusedAndItsNeighbourIsNot) {
  with_stand_in([](Model& model) {
    model.chips = {"gfx803", "gfx90a:sramecc+:xnack-"};
    expect_error(ErrorKind::unavailable, {"gfx803"}, [] { Device::open("hip:0"); });
    EXPECT_EQ(Device::open("hip:1").properties().target.architecture, "gfx90a");
  });
}

}  // namespace
}  // namespace cubist::test
