// The cpu device on hosts that limit a process, and on old processors.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <cstddef>
#include <ctime>

#include "driver_faults/new_process.hpp"
#include "support/errors.hpp"
#include "support/every_device.hpp"

namespace cubist::test {
namespace {

void spin(Slice<U32> out) {
  U32 x = cast<U32>(absolute_pos());
  for (const Index k : range(20'000)) x = (x * x) + cast<U32>(k);
  out[absolute_pos()] = x;
}

TEST(Threads, OneKeepsALaunchOnTheCallersThread) {
  const Device device = Device::open("cpu", {.threads = 1});
  EXPECT_EQ(device.properties().multiprocessors, 1);
  const auto out = device.empty<std::uint32_t>(1 << 14);
  const auto seconds = [](clockid_t clock) {
    timespec now{};
    clock_gettime(clock, &now);
    return static_cast<double>(now.tv_sec) + (1e-9 * static_cast<double>(now.tv_nsec));
  };
  launch<spin>(device, cover(out.size()), out);
  const double own = seconds(CLOCK_THREAD_CPUTIME_ID);
  const double all = seconds(CLOCK_PROCESS_CPUTIME_ID);
  launch<spin>(device, cover(out.size()), out);
  EXPECT_GT(seconds(CLOCK_THREAD_CPUTIME_ID) - own,
            0.9 * (seconds(CLOCK_PROCESS_CPUTIME_ID) - all));

  const Device usual = Device::open("cpu");
  const auto expected = usual.empty<std::uint32_t>(out.size());
  launch<spin>(usual, cover(out.size()), expected);
  EXPECT_EQ(out.read(), expected.read());
  EXPECT_EQ(Device::open("cpu", {.threads = 0}), usual);
  expect_error(ErrorKind::invalid_argument, {"threads", "'-2'"},
               [] { Device::open("cpu", {.threads = -2}); });
}

/// Makes a system call fail if its third argument has one of `bits`, as systemd does.
bool forbid(int call, std::uint32_t bits) {
  std::array filter = std::to_array<sock_filter>(
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<std::uint32_t>(call), 0, 3),
       BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
       BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, 1),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)});
  const sock_fprog program{filter.size(), filter.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

TEST(CodeMemory, NeedNotBeBothWrittenAndExecuted) {
  if (prctl(PR_GET_SECCOMP) < 0) GTEST_SKIP() << "this system has no seccomp";
  in_new_process({}, [] {
    const Device device = Device::open("cpu");
    const auto out = device.zeros<int>(1);
    ASSERT_TRUE(forbid(SYS_mprotect, PROT_EXEC));
    launch<[](Slice<I32> x) { x[0] += 7; }>(device, {}, out);
    launch<[](Slice<I32> x) { x[0] *= 6; }>(device, {}, out);
    EXPECT_EQ(out.read()[0], 42);

    ASSERT_TRUE(forbid(SYS_mmap, PROT_EXEC));
    expect_error(ErrorKind::driver, {"no code that it has generated", "MemoryDenyWriteExecute"},
                 [&] { launch<[](Slice<I32> x) { x[0] = 1; }>(device, {}, out); });
    EXPECT_EQ(out.read()[0], 42);
  });
}

TEST(InstructionSet, Sse4StillRoundsAnFmaOnce) {
#ifndef __x86_64__
  GTEST_SKIP() << "it needs x86";
#endif
  const Device device = Device::open("cpu", {.instruction_set = InstructionSet::sse4});
  const Target& target = device.properties().target;
  EXPECT_EQ(target.plane_size, 4);
  EXPECT_FALSE(target.has(Feature::fused_fma));
  const auto x = device.upload(std::vector{1 + 0x1p-12F});
  launch<[](Slice<F32> y) { y[0] = fma(y[0], y[0], -1); }>(device, {}, x);
  EXPECT_EQ(x.read()[0], 0x1p-11F + 0x1p-24F);
}

void pick_wide(Slice<Vec<I64, 8>> in, Slice<Vec<I64, 8>> out) {
  const auto held = local<Vec<I64, 8>>(2);
  held[0] = in[unit_pos()];
  held[1] = in[unit_pos() / 2];
  out[unit_pos()] = held[unit_pos() % 2];
}

// Unless they are split, masked loads of 512 lanes take LLVM minutes to compile.
TEST(InstructionSet, LongMaskedLoadsNeedNoSuchInstruction) {
  DeviceOptions options{.plane_size = 64};
#ifdef __x86_64__
  options.instruction_set = InstructionSet::sse4;
#endif
  const Device device = Device::open("cpu", options);
  constexpr int units = 37;
  std::vector<std::int64_t> values;
  std::vector<std::int64_t> expected;
  for (std::int64_t unit = 0; unit < units; ++unit) {
    for (int lane = 0; lane < 8; ++lane) {
      values.push_back(((8 * unit) + lane) << 30);
      expected.push_back(((8 * (unit % 2 == 0 ? unit : unit / 2)) + lane) << 30);
    }
  }
  const auto out = device.zeros<std::int64_t>(values.size());
  launch<pick_wide>(device, {.units = units}, device.upload(values), out);
  EXPECT_EQ(out.read(), expected);
}

}  // namespace
}  // namespace cubist::test
