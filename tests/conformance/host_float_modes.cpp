// The thread's flush-to-zero and rounding modes change nothing.

#include <bit>
#include <cfenv>
#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "support/every_device.hpp"

namespace cubist::test {
namespace {

/// Rounds upwards, and flushes as a program that is linked with -ffast-math does.
class OddFloatModes {
 public:
  OddFloatModes() {
    std::fegetenv(&saved_);
    std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040U);
#endif
  }
  OddFloatModes(const OddFloatModes&) = delete;
  OddFloatModes& operator=(const OddFloatModes&) = delete;
  ~OddFloatModes() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

constexpr float tiny = 1e-40F;
constexpr unsigned tiny_bits = 0x116C2;

TEST(HostFloatModes, LeaveSmallFloatsAlone) {
  const OddFloatModes modes;
  EXPECT_EQ(bfloat16(tiny).bits(), 1);
  EXPECT_EQ(std::bit_cast<unsigned>(float{bfloat16::from_bits(1)}), 0x10000U);
  EXPECT_EQ(half(1.0001F).bits(), 0x3C00);
  // Just below and just past a tie, on which a detour through double would land.
  EXPECT_EQ(bfloat16((std::int64_t{0x103} << 54) - 1).bits(), 0x5E81);
  EXPECT_EQ(bfloat16((std::int64_t{0x101} << 54) + 1).bits(), 0x5E81);
  EXPECT_EQ(half(-1e4000L).bits(), 0xFC00);
}

void store_bits(Slice<U32> out, F32 real, BF16 narrow, F32 rounded, Comptime<float> known) {
  out[0] = bit_cast<U32>(real);
  out[1] = bit_cast<U32>(F32(tiny));
  out[2] = bit_cast<U32>(F32(*known * 2));
  out[3] = bit_cast<U32>(constants<F32>({tiny})[0]);
  out[4] = cast<U32>(bit_cast<U16>(narrow));
  out[5] = bit_cast<U32>(rounded);
  out[6] = bit_cast<U32>(rounded + 1e-20F);
  out[7] = bit_cast<U32>(F32(1) + 1e-20F);
  out[8] = bit_cast<U32>(F32(tiny) + tiny);
  out[9] = bit_cast<U32>(real + real);
}

DEVICE_TEST(HostFloatModes, LeaveLiteralsArgumentsAndArithmeticAlone) {
  const Buffer<unsigned> out = device.empty<unsigned>(10);
  std::vector<unsigned> found;
  {
    const OddFloatModes modes;
    launch<store_bits>(device, {}, out, tiny, bfloat16::from_bits(1), 1.0000000001L, tiny);
    found = out.read();
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
  }
  constexpr unsigned one = 0x3F80'0000;
  std::vector<unsigned> expected{tiny_bits, tiny_bits, 2 * tiny_bits, tiny_bits, 1, one, one, one};
  if (device.properties().target.guarantees.f32_subnormals) expected.resize(10, 2 * tiny_bits);
  found.resize(expected.size());
  EXPECT_EQ(found, expected);
}

DEVICE_TEST(HostFloatModes, LeavePrintsAlone) {
  const OddFloatModes modes;
  testing::internal::CaptureStdout();
  launch<[](F32 value) { print("{:.2e}", value); }>(device, {}, tiny);
  device.sync();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "1.00e-40");
}

}  // namespace
}  // namespace cubist::test
