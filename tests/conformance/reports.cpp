// With Checks::report, the next read or sync names the first index that was out of range.

#include <cstdint>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

Device reporting(const Device& device) {
  return Device::open(device.properties().name, {.checks = Checks::report});
}

/// `in` is {9, -1, 0}, and `out` has 4 elements.
void expect_report(const Device& device, const std::string& index, int length,
                   const IntKernel& kernel, bool wide_index = false) {
  const Phrases phrases{testing::UnitTest::GetInstance()->current_test_info()->name(),
                        "index " + index + " ", "length of " + std::to_string(length)};
  const Trial trial{.in = {9, -1, 0}, .wide_index = wide_index};
  expect_error_at_line(ErrorKind::check_failed, phrases,
                       [&] { run(reporting(device), trial, 4, kernel); });
}

DEVICE_TEST(Reports, EveryKindOfMemory) {
  expect_report(device, "9", 3, [](Input in, Output out) {
    blame_next_line();
    const I32 value = in[in[0]];
    out[0] = value;
  });
  expect_report(device, "9", 4, [](Input in, Output out) {
    blame_next_line();
    out[in[0]] = 1;
  });
  expect_report(device, "2", 2, [](Input /*in*/, Output out) {
    blame_next_line();
    out.subslice(1, 2)[2] = 1;
  });
  expect_report(device, "9", 5, [](Input in, Output /*out*/) {
    blame_next_line();
    shared<Atomic<U32>>(5)[in[0]].store(1);
  });
  expect_report(device, "9", 6, [](Input in, Output out) {
    blame_next_line();
    out[0] = local<I32>(6)[in[0]];
  });
  expect_report(device, "9", 2, [](Input in, Output out) {
    blame_next_line();
    out[0] = constants<I32>({1, 2})[in[0]];
  });
  expect_report(device, "9", 8, [](Input in, Output out) {
    blame_next_line();
    out[0] = Vec<I32, 8>(in[2])[in[0]];
  });
}

DEVICE_TEST(Reports, AViewNamesTheAxis) {
  expect_report(device, "2", 2, [](Input in, Output out) {
    const View<I32> matrix(out, {2, 2});
    blame_next_line();
    matrix[{0, in[2] + 2}] = 1;
  });
  expect_report(device, "3", 3, [](Input in, Output out) {
    const View<I32> overhanging = View(out, {3}).tile({2}, {1});
    blame_next_line();
    overhanging[in[2] + 1] = 1;
  });
}

DEVICE_TEST(Reports, NegativeAndWideIndices) {
  if (!device.properties().target.supports.int64) GTEST_SKIP() << "the device does not support I64";
  for (const bool wide_index : {false, true}) {
    const auto negative = [](Input in, Output out) {
      blame_next_line();
      out[cast<I8>(in[1])] = 1;
    };
    expect_report(device, "-1", 4, negative, wide_index);
    const auto wide = [](Input in, Output out) {
      blame_next_line();
      out[cast<U64>(in[0]) << 32U] = 1;
    };
    expect_report(device, "38654705664", 4, wide, wide_index);
  }
}

DEVICE_TEST(Reports, TheFirstFaultOfAUnitAcrossLoopsAndBarriers) {
  expect_report(device, "4", 4, [](Input in, Output out) {
    for (const Index k : range(7)) {
      blame_next_line();
      out[k] = 1;
      sync_cube();
    }
    if_ (in[2] == 0) return;
    out[in[0]] = 2;
  });
}

void store_at(I32 index, Slice<I32> out) {
  if_ (absolute_pos() == 777) out[index] = 1;
  if_ (absolute_pos() == 0) out[0] += 1;
}

DEVICE_TEST(Reports, ThrownOnceAndTheDeviceGoesOn) {
  const Device checked = reporting(device);
  const Buffer<int> out = checked.zeros<int>(2);
  for (const int index : {1, 20, 30}) launch<store_at>(checked, cover(1000), index, out);
  expect_error(ErrorKind::check_failed, {"store_at", "index 20 "}, [&] { checked.sync(); });
  expect_same(out.read(), {3, 1});
  launch<store_at>(checked, cover(1000), 40, out);
  expect_error(ErrorKind::check_failed, {"index 40 "}, [&] { static_cast<void>(out.read()); });
  checked.sync();
}

DEVICE_TEST(Reports, ManyFaultsGiveOneUnitsNumbers) {
  const std::string message = expect_error(ErrorKind::check_failed, {}, [&] {
    run(reporting(device), {.grid = {.cubes = 8, .units = 64}}, 1000,
        [](Input /*in*/, Output out) { out.subslice(0, absolute_pos())[absolute_pos()] = 1; });
  });
  const auto number_after = [&](const std::string& words) {
    return std::stoi(message.substr(message.find(words) + words.size()));
  };
  EXPECT_EQ(number_after("index "), number_after("length of ")) << message;
}

DEVICE_TEST(Reports, NoneForGuardedAccessesOrLibraryRoutines) {
  const Trial trial{.in = {3, 0, 5}, .grid = {.units = 8}};
  expect_outputs(reporting(device), trial, {4, 1, 6}, [](Input in, Output out) {
    const Index i = unit_pos();
    const View<const I32> window = View(in, {3}).slice(0, 0, 8);
    if_ (i < in.size() && in[i] >= 0) out[i] = cast<I32>(sin(cast<F32>(in[i]) * 1e30F) < 2);
    if_ (window.contains(i)) out[i] += window[i];
  });
}

}  // namespace
}  // namespace cubist::test
