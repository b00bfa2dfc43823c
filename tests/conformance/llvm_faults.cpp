// Kernels that LLVM's AMDGPU target has got wrong.

#include <bit>
#include <limits>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

DEVICE_TEST(LlvmFaults, AUniformValueWithWhichUnitsLeaveALoopApart) {
  constexpr int units = 7;
  Ints expected;
  for (int unit = 0; unit < units; ++unit) {
    int uniform = 3;
    int own = unit;
    for (int k = 0; k < unit; ++k) {
      uniform += k * k;
      own = ((own * 3) + uniform) % 101;
    }
    expected.insert(expected.end(), {own, (uniform * 4) + 89});
  }
  expect_outputs(device, {.in = {3}, .grid = {.units = units}}, expected, [](Input in, Output out) {
    I32 uniform = in[0];
    I32 own = cast<I32>(unit_pos());
    for (const I32 k : range(uniform % 3, own % 7)) {
      uniform += k * k;
      own = ((own * 3) + uniform) % 101;
    }
    out[2 * unit_pos()] = own;
    out[(2 * unit_pos()) + 1] = (uniform * 4) + 89;
  });
}

DEVICE_TEST(LlvmFaults, ASelectOfTheConstantThatNanIsComparedWith) {
  if (!device.properties().target.guarantees.special_values) GTEST_SKIP() << "it needs NaN";
  expect_in_every_form(device, {std::bit_cast<int>(std::numeric_limits<float>::quiet_NaN()), 7},
                       {3}, [](Input in, Output out) {
                         const F32 x = bit_cast<F32>(in[0]);
                         out[0] = cast<I32>(select((x < 3) | (x > 3), cast<F32>(in[1]), F32(3)));
                       });
}

DEVICE_TEST(LlvmFaults, ALaneThatIsReplacedAfterSignBitsAreSet) {
  constexpr int sign = std::numeric_limits<int>::min();
  expect_in_every_form(device, {5, 6, 1, 9}, {sign + 5, 9}, [](Input in, Output out) {
    Vec<I32, 2> pair(in[0], in[1]);
    pair |= std::numeric_limits<int>::min();
    pair[in[2]] = in[3];
    out[0] = pair[0];
    out[1] = pair[1];
  });
}

}  // namespace
}  // namespace cubist::test
