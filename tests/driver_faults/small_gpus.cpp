// Vulkan devices that lack what a large GPU has.

#include "driver_faults/layer/layer.hpp"
#include "driver_faults/new_process.hpp"
#include "support/errors.hpp"
#include "support/every_device.hpp"

namespace cubist::test {
namespace {

class SmallGpu : public testing::Test {
  void SetUp() override {
    if (std::getenv("CUBIST_TEST_MESA_22") == nullptr)
      GTEST_SKIP() << "the test's drivers are not named: use ctest";
  }
};

void write_positions(Slice<Vec<U32, 4>> out) {
  out[absolute_pos()] = cast<U32>(Vec<Index, 4>(absolute_pos_x(), absolute_pos_y(), cube_pos(),
                                                plane_sum(unit_pos()) + cube_count()));
}

TEST_F(SmallGpu, RunsTheCubesOfCoverUnlessTheirUnitsCooperate) {
  in_new_process({{"CUBIST_TEST_LEAST_LIMITS", "1"}}, [] {
    const Device device = Device::open("vulkan");
    const Target& target = device.properties().target;
    ASSERT_EQ(target.max_units, 128);
    for (const Grid& grid : {cover(1000), cover(70, 20), cover(33, 5, 3)}) {
      const auto positions_on = [&](const Device& where) {
        const auto out = where.zeros<std::uint32_t>(4 * grid.cubes.volume() * grid.units.volume());
        launch<write_positions>(where, grid, out.vectorized(4));
        return out.read();
      };
      EXPECT_EQ(positions_on(device),
                positions_on(Device::open("check", {.plane_size = target.plane_size})));
    }
    // More workgroups than one dispatch takes.
    const auto last = device.zeros<std::uint32_t>(1);
    launch<[](Slice<Atomic<U32>> out) {
      if_ (absolute_pos() % 1000 == 0) out[0].fetch_max(cast<U32>(absolute_pos()));
    }>(device, cover(10'000'001), last);
    EXPECT_EQ(last.read()[0], 10'000'000);

    expect_error(ErrorKind::limit_exceeded, {"cubes of 256 units that share", "allows 128"}, [&] {
      launch<[](Slice<U32> x) {
        x[unit_pos()] = 1;
        sync_cube();
        x[0] = x[1];
      }>(device, cover(1), last);
    });
    expect_error(ErrorKind::limit_exceeded, {"512 units", "allows 128"},
                 [&] { launch<[] {}>(device, {.units = 512}); });
  });
}

// As Intel's.
TEST_F(SmallGpu, HasWideAtomicsInBuffersAlone) {
  in_new_process({{"CUBIST_VULKAN_WITHOUT", "shaderSharedInt64Atomics"}}, [] {
    const Device device = Device::open("vulkan");
    const auto total = device.zeros<std::uint64_t>(1);
    launch<[](Slice<Atomic<U64>> x) { x[0].fetch_add(std::uint64_t{1} << 32U); }>(
        device, {.units = 5}, total);
    EXPECT_EQ(total.read()[0], std::uint64_t{5} << 32U);
    expect_error(ErrorKind::unsupported, {"small_gpus.cpp:", "64 bits in shared memory"}, [&] {
      launch<[](Slice<U64> x) { x[0] = shared<Atomic<U64>>(1)[0].fetch_add(1); }>(device, {},
                                                                                  total);
    });
  });
}

TEST_F(SmallGpu, UsesCooperativeMatricesOnlyIfTheyMultiply) {
  for (const bool works : {true, false}) {
    in_new_process({}, [&] {
      layer().drops_products = !works;
      const Device device = Device::open("vulkan");
      const Target& target = device.properties().target;
      EXPECT_EQ(target.has(Feature::f16_matrices), works);
      EXPECT_EQ(target.has(Feature::int8_matrices), works);
      EXPECT_EQ(target.matrix_tiles.opaque, works);
      const auto product = device.zeros<float>(256);
      launch<[](Slice<F32> out) {
        PlaneMatrix<F16> left(MatrixUse::left, 16, 16);
        PlaneMatrix<F16> right(MatrixUse::right, 16, 16);
        PlaneMatrix<F32> sums(MatrixUse::accumulator, 16, 16);
        left.fill(2);
        right.fill(3);
        multiply_accumulate(sums, left, right);
        sums.store(out, 16);
      }>(device, {.units = target.plane_size}, product);
      EXPECT_EQ(product.read(), std::vector<float>(256, 96));
    });
  }
}

}  // namespace
}  // namespace cubist::test
