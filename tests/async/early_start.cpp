// Kernels that start while the one before them is ending.

#include <numeric>

#include <gmock/gmock.h>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

/// Each unit reads what another cube of the launch before has written, and takes a while over it.
void mirror_slowly(Slice<const U32> from, Slice<U32> to, Index trips) {
  start_early();
  U32 value = from[from.size() - 1 - absolute_pos()];
  for ([[maybe_unused]] const Index trip : range(trips)) value = (value * 3) + 1;
  to[absolute_pos()] = value;
}

DEVICE_TEST(StartEarly, KeepsTheOrderOfLaunches) {
  constexpr unsigned count = 512;
  constexpr int rounds = 10;
  const int trips = device.properties().is_gpu ? 20'000 : 3;
  std::vector<unsigned> expected(count);
  std::iota(expected.begin(), expected.end(), 0);
  const Buffer<unsigned> a = device.upload(expected);
  const Buffer<unsigned> b = device.zeros<unsigned>(count);
  const auto there_and_back = [&] {
    for (int round = 0; round < rounds; ++round) {
      launch<mirror_slowly>(device, cover(count), a, b, trips);
      launch<mirror_slowly>(device, cover(count), b, a, trips);
    }
  };
  there_and_back();
  Graph::capture(device, there_and_back).replay(device);

  unsigned factor = 1;
  unsigned term = 0;
  for (int trip = 0; trip < 4 * rounds * trips; ++trip) {
    factor *= 3;
    term = (term * 3) + 1;
  }
  for (unsigned& value : expected) value = (value * factor) + term;
  EXPECT_EQ(a.read(), expected);
}

std::string ptx_for(const char* target) {
  return compile<mirror_slowly>(target_named(target), {.units = 256}, placeholder<unsigned>(),
                                placeholder<unsigned>(), 0)
      .text;
}

TEST(StartEarly, WaitsBeforeItsFirstLoad) {
  const std::string ptx = ptx_for("sm_90");
  EXPECT_LT(ptx.find("griddepcontrol.wait"), ptx.find("ld.global"));
  // The assembler may move such a load above the wait.
  EXPECT_THAT(ptx, testing::Not(testing::HasSubstr("ld.global.nc")));
}

void copy_or_idle(Slice<U32> io, Comptime<bool> copies) {
  if (copies) io[0] = io[1];
  if_ (unit_pos() == 7) start_early();
}

TEST(StartEarly, WaitsWhereverItStandsAndWithNothingToDo) {
  for (const bool copies : {false, true}) {
    const std::string ptx =
        compile<copy_or_idle>(target_named("sm_90"), {.units = 32}, placeholder<unsigned>(), copies)
            .text;
    EXPECT_LT(ptx.find("griddepcontrol.wait"), ptx.find(copies ? "ld.global" : "ret;"));
  }
}

TEST(StartEarly, CostsNothingOnAnOlderGpu) {
  const std::string ptx = ptx_for("sm_80");
  EXPECT_THAT(ptx, testing::Not(testing::HasSubstr("griddepcontrol")));
  EXPECT_THAT(ptx, testing::HasSubstr("ld.global.nc"));
}

}  // namespace
}  // namespace cubist::test
