// `rsqrt` of F32 is correctly rounded, whatever estimate the hardware starts it from.

#include <bit>
#include <cmath>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

constexpr std::uint32_t one = 0x3f800000;

void inverse_roots(Slice<F32> out, U32 step) {
  out[absolute_pos()] = rsqrt(bit_cast<F32>((U32(absolute_pos()) * step) + one));
}

DEVICE_TEST(InverseRoot, IsCorrectlyRoundedFromOneToFour) {
  if (!device.properties().target.guarantees.fused_fma) GTEST_SKIP() << "its fma is not fused";
  const std::uint32_t step = is_interpreter(device) ? 256 : 1;
  const auto out = device.empty<float>((1U << 24U) / step);
  launch<inverse_roots>(device, cover(out.size()), out, step);
  const std::vector<float> found = out.read();
  for (std::uint32_t k = 0; k < found.size(); ++k) {
    const long double x = std::bit_cast<float>(one + (k * step));
    if (found[k] != static_cast<float>(1 / std::sqrt(x))) FAIL() << std::hexfloat << x;
  }
}

}  // namespace
}  // namespace cubist::test
