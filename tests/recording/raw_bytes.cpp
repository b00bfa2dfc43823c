// The bytes of a device value only name a variable, so copying or reinterpreting them is an error.

#include <array>
#include <cstring>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

// NOLINTBEGIN(bugprone-undefined-memory-manipulation,bugprone-casting-through-void)
template <class To, class From>
To& punned(const From& value) {
  return *static_cast<To*>(const_cast<void*>(static_cast<const void*>(std::addressof(value))));
}

void expect_raw_bytes(const IntKernel& kernel, Location where = Location::current()) {
  expect_refused(Device::open("cpu"), ErrorKind::invalid_kernel, {"bytes", "bit_cast"}, kernel,
                 where);
}

TEST(RawBytes, CopiedOrSet) {
  for (const bool assigns : {false, true}) {
    expect_raw_bytes([&](Input in, Output out) {
      const std::array<I32, 2> now{in[0], in[1]};
      std::array<I32, 2> before;
      std::memcpy(static_cast<void*>(before.data()), static_cast<const void*>(now.data()),
                  sizeof now);
      blame_next_line();
      assigns ? before[1] = 5 : out[0] = before[1];
    });
  }
  expect_raw_bytes([](Input in, Output /*out*/) {
    std::array<I32, 2> sums;
    std::memset(static_cast<void*>(sums.data()), 0, sizeof sums);
    blame_next_line();
    sums[0] += in[0];
  });
}

TEST(RawBytes, WrittenIntoAnElement) {
  expect_raw_bytes([](Input in, Output out) {
    const I32 value = in[0];
    blame_next_line();
    std::memcpy(&punned<char>(out[0]), &punned<char>(value), sizeof value);
  });
}

TEST(RawBytes, SeenAsAnotherDeviceType) {
  expect_raw_bytes([](Input in, Output out) {
    blame_next_line();
    out[0] = lane_sum(punned<Vec<I32, 4>>(in[0]));
  });
  expect_raw_bytes([](Input /*in*/, Output out) {
    blame_next_line();
    punned<F32>(out[0]) = 1.5F;
  });
  expect_raw_bytes([](Input in, Output out) {
    blame_next_line();
    out[0] = cast<I32>(punned<Slice<const F32>>(in)[0]);
  });
}

TEST(RawBytes, SeenAsAHostNumber) {
  expect_raw_bytes([](Input in, Output out) {
    int bits = 0;
    std::memcpy(&bits, &punned<char>(in[0]), sizeof bits);
    blame_next_line();
    out[0] = bits;
  });
  expect_raw_bytes([](Input /*in*/, Output out) {
    I32 value;
    const int bits = 7;
    std::memcpy(&punned<char>(value), &bits, sizeof bits);
    blame_next_line();
    out[0] = value;
  });
}

void store(Slice<I32> out, I32 value) { out[0] = value; }

TEST(RawBytes, OfALaunchArgumentMayBeCopied) {
  const I32 original = 7;
  I32 copy;
  std::memcpy(&punned<char>(copy), &punned<char>(original), sizeof copy);
  const Buffer<int> out = Device::open("cpu").zeros<int>(1);
  launch<store>(Device::open("cpu"), {}, out, copy);
  EXPECT_EQ(out.read(), Ints{7});
}
// NOLINTEND(bugprone-undefined-memory-manipulation,bugprone-casting-through-void)

}  // namespace
}  // namespace cubist::test
