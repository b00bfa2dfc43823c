#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

DEVICE_TEST(UniformLoad, OfAnAtomicMayEndALoopWithBarriers) {
  expect_outputs(device, {.grid = {.units = 100}}, Ints(100, 3), [](Input, Output out) {
    const auto count = shared<Atomic<I32>>(1);
    if_ (unit_pos() == 0) count[0].store(0);
    I32 trips = 0;
    while_ (uniform_load(count[0]) < 250) {
      count[0].fetch_add(1);
      ++trips;
    }
    out[unit_pos()] = trips;
  });
}

void watch_counter(Slice<Atomic<U32>> counter, Slice<U32> seen) {
  counter[0].fetch_add(1);
  seen[absolute_pos()] = uniform_load(counter[0]);
}

DEVICE_TEST(UniformLoad, OfAnAtomicAgreesWhileOtherCubesChangeIt) {
  constexpr unsigned units = 128;
  const Buffer<unsigned> seen = device.empty<unsigned>(std::size_t{200} * units);
  launch<watch_counter>(device, {.cubes = 200, .units = units}, device.zeros<unsigned>(1), seen);
  const std::vector<unsigned> values = seen.read();
  for (std::size_t k = 0; k < values.size(); ++k) {
    ASSERT_GE(values[k], units) << k;
    ASSERT_EQ(values[k], values[k / units * units]) << k;
  }
}

}  // namespace
}  // namespace cubist::test
