// What the fuzzer's small integers cannot show.

#include <cmath>

#include "support/every_device.hpp"
#include "support/run.hpp"
#include "support/tiles.hpp"

namespace cubist::test {
namespace {

DEVICE_TEST(TileOperations, KeepTheInfinitiesOfNarrowFloats) {
  if (!device.properties().target.guarantees.special_values)
    GTEST_SKIP() << "the device may lose infinities";
  const Reals values{INFINITY, -INFINITY, 57344, 0x1p-16, 1, 0, -2, 3};
  constexpr std::array<std::uint8_t, 8> bits{0x7C, 0xFC, 0x7B, 0x01, 0x3C, 0, 0xC0, 0x42};
  const AnyBuffer buffer = device.empty(type_of<E5M2>, bits.size());
  buffer.write_bytes(std::as_bytes(std::span(bits)));
  const AnyTensor in(buffer, {1, 8});
  for (const Tiling& tiling : tilings_for(device, type_of<E5M2>)) {
    const AnyBuffer out = device.zeros(type_of<F32>, 8);
    run_tiles(device, tiling, 1, {in, {out, {8, 1}}}, [](const TiledTensors& all) {
      store(all[1], {0, 0}, transposed(load(all[0], {1, 8}, {0, 0})));
    });
    EXPECT_EQ(read_reals(out), values) << tiling.name();
  }
}

DEVICE_TEST(TileOperations, RunEffectsOnceForEachElement) {
  for (const Tiling& tiling : tilings_for(device, type_of<F16>)) {
    const Buffer<int> counts = device.zeros<int>(24 * 40);
    run_tiles(device, tiling, 1, {{counts, {24, 40}}}, [](const TiledTensors& all) {
      const Slice<I32> memory = all[0].tensor().data().as<I32>();
      const auto count = [&](const I32& by, const Index& row, const Index& column) {
        memory[(row * 40) + column] += by;
        return by * 10;
      };
      const Tile tens = map(type_of<I32>, count, full<I32>({24, 40}, 1));
      sync_storage();
      store({type_of<I32>, {24, 40}, count}, {0, 0}, tens);
      sync_storage();
      store({type_of<I32>, {24, 40}, count}, {0, 0}, row_max(tens) * 10);
    });
    expect_same(counts.read(), tabulate(24 * 40, [](int k) { return k % 40 == 0 ? 111 : 11; }));
  }
}

DEVICE_TEST(TileOperations, ApplyMathFunctions) {
  const TestTensor in(device, type_of<F32>, {11, 20});
  const TestTensor out(device, type_of<F32>, {11, 20});
  Reals expected;
  for (const double x : in.values)
    expected.push_back(std::tanh(x) + (std::log2(std::exp(x) + 1) * std::sqrt(std::abs(x))) -
                       std::erf(x));
  for (const Tiling& tiling : tilings_for(device, type_of<F16>)) {
    const auto kernel = [](const TiledTensors& all) {
      const Tile x = load(all[0], {8, 24}, {cube_pos(), 0});
      store(all[1], {cube_pos(), 0}, tanh(x) + (log2(exp(x) + 1) * sqrt(abs(x))) - erf(x));
    };
    out.expect_written([&] { run_tiles(device, tiling, 2, {in.tensor, out.tensor}, kernel); },
                       expected, Reals(expected.size(), 0x1p-20));
  }
}

}  // namespace
}  // namespace cubist::test
