// The blocks of docs/simulation.md.

#include <cubist/eigen.hpp>

#include "support/every_device.hpp"

namespace cubist::test {
namespace {

using testing::ElementsAre;

// NOLINTBEGIN(*-c-arrays)
#include "blocks/simulation/particles.hpp"
// NOLINTEND(*-c-arrays)
#include "blocks/simulation/rigid.hpp"
#include "blocks/simulation/warp.hpp"

DEVICE_TEST(Manual, ParticlesDriftInBothLayouts) {
  const std::vector<HostParticle> start{{{1, 2, 3}, {2, 4, 6}, 7, false},
                                        {{1, 2, 3}, {2, 4, 6}, 8, true}};
  const std::vector<HostParticle> moved = step(device, start);
  EXPECT_THAT(moved[0].at, ElementsAre(2, 4, 6));
  EXPECT_THAT(moved[1].at, ElementsAre(1, 2, 3));
#include "blocks/simulation/arrays.hpp"
  EXPECT_THAT(cells.read(), ElementsAre(7, 8));
  EXPECT_THAT(particles.read()[0].at, ElementsAre(2, 4, 6));
}

DEVICE_TEST(Manual, ATorqueTurnsABody) {
  const auto bodies = device.upload(std::vector<Body<float>>{{{1, 0, 0, 0}, {0, 0, 0}}});
  push(device, bodies, 2 * Eigen::Matrix3f::Identity(), {0, 0, 1});
  const Eigen::Quaternionf expected(Eigen::AngleAxisf(0.5F, Eigen::Vector3f::UnitZ()));
  EXPECT_TRUE(bodies.read()[0].turn.isApprox(expected));
}

DEVICE_TEST(Manual, ASamplerFindsEdgesAndZooms) {
  const auto edges = device.zeros<float>(6), zoomed = device.zeros<float>(6);
  launch<warp>(device, cover(3, 2), {device.upload<std::uint8_t>({0, 10, 30, 20, 20, 20}), {2, 3}},
               {edges, {2, 3}}, {zoomed, {2, 3}});
  EXPECT_THAT(edges.read(), ElementsAre(10, 30, 20, 0, 0, 0));
  EXPECT_THAT(zoomed.read(), ElementsAre(0, 5, 10, 10, 12.5, 15));
}

}  // namespace
}  // namespace cubist::test
