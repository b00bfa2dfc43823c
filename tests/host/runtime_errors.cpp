// Host calls that are given something they cannot use.

#include <optional>
#include <tuple>
#include <vector>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

void expect_invalid(const Phrases& phrases, const std::function<void()>& action,
                    Location where = Location::current()) {
  expect_error(ErrorKind::invalid_argument, phrases, action, where);
}

Device cpu() { return Device::open("cpu"); }

TEST(BufferErrors, SubbufferThatDoesNotFit) {
  const Buffer<int> five = cpu().zeros<int>(5);
  expect_invalid({"3 elements from 4", "of 5"}, [&] { std::ignore = five.subbuffer(4, 3); });
  expect_invalid({"from 6"}, [&] { std::ignore = five.subbuffer(6, 0); });
  expect_invalid({"from 2"}, [&] { std::ignore = five.subbuffer(2, ~std::size_t{0}); });
}

TEST(BufferErrors, CopyOfAnotherSizeChangesNothing) {
  const Buffer<int> three = cpu().upload({1, 2, 3});
  expect_invalid({"has 3 elements", "given 2", "subbuffer"}, [&] { three.write({7, 8}); });
  Ints four(4);
  expect_invalid({"has 3 elements", "given 4"}, [&] { three.read(four); });
  std::vector<std::byte> bytes(13);
  expect_invalid({"13 bytes"}, [&] { AnyBuffer(three).write_bytes(bytes); });
  EXPECT_EQ(three.read(), (Ints{1, 2, 3}));
}

TEST(BufferErrors, ImpossibleTypesAndWidths) {
  const AnyBuffer floats = cpu().zeros<float>(384);
  expect_invalid({"holds F32, not I32"}, [&] { std::ignore = floats.as<int>(); });
  expect_invalid({"cannot hold Index", "U32 or U64"},
                 [] { std::ignore = cpu().empty(type_of<Index>, 1); });
  for (const int width : {-4, 0, 3, 128}) {
    const Phrases phrases{"lanes, not " + std::to_string(width)};
    expect_invalid(phrases, [&] { std::ignore = floats.vectorized(width); });
    expect_invalid(phrases, [&] { std::ignore = cpu().empty({Element::f32, width}, 1); });
  }
}

void takes_four(Slice<Vec<F32, 4>> /*vectors*/, U8 /*small*/) {}
void takes_floats(Slice<Float> /*floats*/) {}

void expect_bad_argument(const Phrases& phrases, const std::function<void()>& action,
                         Location where = Location::current()) {
  expect_error_at_line(ErrorKind::invalid_argument, phrases, action, where);
}

TEST(LaunchErrors, BufferThatDoesNotSuitItsSlice) {
  const AnyBuffer ints = cpu().zeros<int>(8);
  const Buffer<float> floats = cpu().zeros<float>(6);
  expect_bad_argument({"holds I32", "needs F32"}, [&] {
    blame_next_line();
    launch<takes_four>(cpu(), {}, ints, 0);
  });
  expect_bad_argument({"I32 is used where a float is needed"}, [&] {
    blame_next_line();
    launch<takes_floats>(cpu(), {}, ints);
  });
  expect_bad_argument({"vectorized by 2", "width 4"}, [&] {
    blame_next_line();
    launch<takes_four>(cpu(), {}, floats.vectorized(2), 0);
  });
  expect_bad_argument({"6 elements", "by 4"}, [&] {
    blame_next_line();
    launch<takes_four>(cpu(), {}, floats, 0);
  });
}

TEST(LaunchErrors, ScalarThatDoesNotFit) {
  expect_bad_argument({"256 does not fit U8"}, [] {
    blame_next_line();
    launch<takes_four>(cpu(), {}, Buffer<float>(), 256);
  });
}

TEST(LaunchErrors, NegativeGrid) {
  expect_invalid({"size of -3"}, [] { std::ignore = Grid{.cubes = {1, -3}}; });
  expect_invalid({"size of -1"}, [] { std::ignore = cover(-1); });
}

TEST(LaunchErrors, ArgumentThatLeakedFromAKernel) {
  std::optional<U8> scalar;
  std::optional<Slice<Vec<F32, 4>>> slice;
  run(cpu(), {}, 4, [&](Input /*in*/, Output out) {
    scalar.emplace(1);
    slice = out.as<Vec<F32, 4>>();
  });
  expect_invalid({"value made inside a kernel"},
                 [&] { launch<takes_four>(cpu(), {}, Buffer<float>(), *scalar); });
  expect_invalid({"slice made inside a kernel"}, [&] { launch<takes_four>(cpu(), {}, *slice, 0); });
}

TEST(LaunchErrors, FromInsideAKernel) {
  expect_error(ErrorKind::invalid_kernel, {"cannot launch another", "plain function"}, [] {
    run(cpu(), {}, 1,
        [](Input /*in*/, Output /*out*/) { launch<takes_floats>(cpu(), {}, Buffer<float>()); });
  });
}

TEST(LaunchErrors, DeviceOperationOutsideAKernel) {
  const Phrases phrases{"only inside a kernel", "launch"};
  expect_error_at_line(ErrorKind::invalid_kernel, phrases, [] {
    blame_next_line();
    std::ignore = F32(1) + 1;
  });
  expect_error_at_line(ErrorKind::invalid_kernel, phrases, [] {
    blame_next_line();
    std::ignore = target();
  });
}

}  // namespace
}  // namespace cubist::test
