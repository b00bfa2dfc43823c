// What a kernel promises and no compiler can verify: uniform values, and recordings that repeat.

#include "check/checked.hpp"

namespace cubist::test {
namespace {

TEST(AssumeUniform, IsVerifiedWithinAndBetweenPlanes) {
  for (const int odd_one : {5, 40}) {
    expect_fault(
        {.grid = {.cubes = 2, .units = 64}},
        {"assume_uniform is false", "unit 0 of cube 1 and unit " + std::to_string(odd_one)},
        [=](Input, Output out) {
          Vec<I32, 2> value = 0;
          value[1] = cast<I32>(absolute_pos() >= 64 + odd_one);
          blame_next_line();
          out[absolute_pos()] = assume_uniform(value)[0];
        });
  }
}

TEST(AssumeUniform, MayDifferBetweenCubesAndTrips) {
  expect_outputs(open_check(), {.grid = {.cubes = 2, .units = 40}},
                 tabulate(80, [](int k) { return k < 40 ? 3 : 6; }), [](Input, Output out) {
                   I32 sum = 0;
                   for (Index trip : range(3)) sum += cast<I32>(assume_uniform(trip + cube_pos()));
                   out[absolute_pos()] = sum;
                 });
}

TEST(AssumeUniform, AFalseOneDoesNotHangAtABarrier) {
  expect_fault({.grid = {.units = 64}}, {"assume_uniform is false", "only 40 of 64 units arrive"},
               [](Input, Output) {
                 blame_next_line();
                 const Bool goes = assume_uniform(unit_pos() < 40);
                 cite_next_line();
                 if_ (goes) sync_cube();
               });
}

TEST(PlaneBroadcast, NeedsOneSourceInEachPlane) {
  const Trial trial{.grid = {.units = 8}};
  expect_outputs(open_check(4), trial, {0, 0, 0, 0, 5, 5, 5, 5}, [](Input, Output out) {
    out[unit_pos()] = cast<I32>(plane_broadcast(unit_pos(), plane_pos()));
  });
  expect_fault(trial, {"the source of plane_broadcast", "differs"}, [](Input, Output out) {
    blame_next_line();
    out[unit_pos()] = cast<I32>(plane_broadcast(unit_pos(), unit_pos()));
  });
}

int setting = 1;

void store_setting(Slice<I32> out) {
  blame_next_line();
  out[0] = setting;
}

TEST(Recordings, ThatDependOnAGlobalAreRefusedWhenItChanges) {
  const Device device = open_check();
  const Buffer<int> out = device.zeros<int>(1);
  setting = 1;
  launch<store_setting>(device, {}, out);
  launch<store_setting>(device, {}, out);
  setting = 2;
  expect_error_at_line(ErrorKind::invalid_kernel, {"store_setting records differently"},
                       [&] { launch<store_setting>(device, {}, out); });
  EXPECT_EQ(out.read(), Ints{1});
}

TEST(Recordings, AreSampledForThousandsOfTrips) {
  expect_error(ErrorKind::invalid_kernel, {"a host variable was changed"}, [] {
    run(open_check(), {.in = {1}}, 1, [](Input in, Output out) {
      std::vector<int> stage{0};  // on the stack, it would be found at once
      for (I32 k : range(in[0])) {
        if (++stage[0] == 4000) out[0] = k;
      }
    });
  });
}

}  // namespace
}  // namespace cubist::test
