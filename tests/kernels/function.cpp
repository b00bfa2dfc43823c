// `Function`, through which library kernels take the user's operators.

#include <cubist/lang/function.hpp>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

using Step = Function<Number(Number)>;

// The scalar and the slice round the functions show that their parameters keep their places.
void apply_steps(I32 start, const std::vector<Step>& steps, Slice<I32> out) {
  Number x = cast<Number>(start);
  for (const Step& step : steps) {
    if (step) x = cast(x.type(), step(x));
  }
  out[0] = cast<I32>(x);
}

int result_of(const Device& device, int start, const std::vector<Step>& steps) {
  const Buffer<int> out = device.upload({unwritten});
  launch<apply_steps>(device, {}, start, steps, out);
  return out.read()[0];
}

struct LookUp {
  Slice<const I32> table;
  I32 added;

  I32 operator()(I32 x) const { return table[x] + added; }
};

Number twice(Number x) { return x * 2; }
Number thrice(Number x) { return x * 3; }

DEVICE_TEST(Function, TellsFunctorsApart) {
  EXPECT_EQ(result_of(device, 5, {[](auto x) { return x + 1; }}), 6);
  EXPECT_EQ(result_of(device, 5, {[](auto x) { return x - 1; }}), 4);
  EXPECT_EQ(result_of(device, 5, {twice}), 10);
  EXPECT_EQ(result_of(device, 5, {thrice}), 15);
  EXPECT_EQ(result_of(device, 5, {Step()}), 5);
}

DEVICE_TEST(Function, PassesOnSlicesAndScalars) {
  const Buffer<int> first = device.upload({3, 2, 1, 0});
  const Buffer<int> second = device.upload({10, 20, 30, 40});
  EXPECT_EQ(result_of(device, 3, {LookUp{first, 1}, Step(), LookUp{second, 7}}), 27);
  const std::size_t compiled = device.statistics().kernels_compiled;
  EXPECT_EQ(result_of(device, 0, {LookUp{second, -9}, Step(), LookUp{first, 100}}), 102);
  EXPECT_EQ(device.statistics().kernels_compiled, compiled);
}

DEVICE_TEST(Function, CastsArgumentsAndResults) {
  EXPECT_EQ(result_of(device, 5, {[](F32 x) { return x * 1.5; }}), 7);
  EXPECT_EQ(result_of(device, 5, {[](auto x) { return x > 4; }}), 1);
}

struct Stages {
  Step first;
  std::optional<LookUp> second;
};

void run_stages(const Stages& stages, Slice<I32> out) {
  out[0] = (*stages.second)(cast<I32>(stages.first(Number(1))));
}

DEVICE_TEST(Function, MayBeAMemberBesideAnOptionalOfALocalType) {
  const Buffer<int> out = device.upload({unwritten});
  launch<run_stages>(device, {}, {twice, LookUp{device.upload({5, 6, 7}), 10}}, out);
  EXPECT_EQ(out.read()[0], 17);
}

void call_it(Step step, Slice<I32> out) {
  blame_next_line();
  out[0] = cast<I32>(step(Number(1)));
}

DEVICE_TEST(Function, CallingAnEmptyOneIsAnError) {
  expect_error_at_line(ErrorKind::invalid_kernel, {"Function is empty"},
                       [&] { launch<call_it>(device, {}, {}, device.zeros<int>(1)); });
}

}  // namespace
}  // namespace cubist::test
