// The block of docs/collectives.md.

#include <cubist/collectives.hpp>

#include "support/every_device.hpp"

namespace cubist::test {
namespace {

void backward(Slice<const F32> batch, Slice<F32> gradient) {
  gradient[unit_pos()] = 2 * batch[unit_pos()];
}

TEST(Manual, AddsTheGradientsOfAllRanks) {
  const bool on_gpus = false;
  const Grid grid{.units = 2};
  const Buffer<float> batch = Device::open("cpu").upload({1.0F, 5.0F});
  const Buffer<float> gradient = Device::open("cpu").empty<float>(2);
#include "blocks/collectives/all_reduce.hpp"
  EXPECT_THAT(gradient.read(), testing::ElementsAre(2 * world.size(), 10 * world.size()));
}

}  // namespace
}  // namespace cubist::test
