// Lanes, broadcasts and operations across a vector.

#include <cstdint>

#include "support/every_device.hpp"
#include "support/exact.hpp"

namespace cubist::test {
namespace {

using Four = Vec<I32, 4>;

Four four(Input in, int first) { return {in[first], in[first + 1], in[first + 2], in[first + 3]}; }

void store(Output out, int first, const Four& lanes) {
  for (int k = 0; k < 4; ++k) out[first + k] = lanes[k];
}

DEVICE_TEST(Vectors, ScalarsBroadcast) {
  expect_in_every_form(device, {1, 2, 3, 4}, {14, 16, 18, 20, 3, 3, 3, 3, 2, 2, 3, 3},
                       [](Input in, Output out) {
                         Four v = four(in, 0);
                         store(out, 0, (in[1] * v) + 12);
                         store(out, 8, clamp(v, 2, in[2]));
                         v = in[2];
                         store(out, 4, v);
                       });
}

DEVICE_TEST(Vectors, SelectByLaneAndAsAWhole) {
  expect_in_every_form(device, {1, 2, 3, 4}, {-1, -2, 3, 4, 0, 0, 0, 0, 7, 9, 7, 9},
                       [](Input in, Output out) {
                         const Four v = four(in, 0);
                         store(out, 0, select(v > 2, v, -v));
                         store(out, 4, select(in[0] > 2, v, 0));
                         store(out, 8, select(v % 2 == 1, 7, 9));
                       });
}

DEVICE_TEST(Vectors, LogicWorksLaneByLane) {
  expect_in_every_form(device, {0, 1, 2, 3}, {0, 0, 0, 1, 0, 1, 1, 1, 1, 0, 0, 1, 1, 0, 0, 1},
                       [](Input in, Output out) {
                         const Vec<Bool, 4> high = four(in, 0) >= 2;
                         const Vec<Bool, 4> odd = four(in, 0) % 2 == 1;
                         store(out, 0, cast<I32>(high && odd));
                         store(out, 4, cast<I32>(high || odd));
                         store(out, 8, cast<I32>(!(high ^ odd)));
                         out[12] = cast<I32>(any(high));
                         out[13] = cast<I32>(all(high));
                         out[14] = cast<I32>(any(high && !high));
                         out[15] = cast<I32>(all(high || !high));
                       });
}

DEVICE_TEST(Vectors, DotAndLaneSum) {
  expect_in_every_form(device, {1, 2, 3, 4, 5}, {40, 10, 20, 0}, [](Input in, Output out) {
    out[0] = dot(four(in, 0), four(in, 1));
    out[1] = lane_sum(four(in, 0));
    out[2] = cast<I32>(dot(cast<F16>(four(in, 0)), 2));
    // From the first lane to the last, the 1 is lost.
    out[3] = cast<I32>(lane_sum(Vec<F32, 4>(0x1p30, cast<F32>(in[0]), -0x1p30, 0)));
  });
}

DEVICE_TEST(Vectors, LanesAreVariables) {
  expect_in_every_form(device, {1, 2, 3, 4}, {9, 12, 3, 6, 1, 2, 3, 4}, [](Input in, Output out) {
    Four v = four(in, 0);
    const Four before = v;
    I32& first = v[0];
    if_ (in[0] == 1) first = 9;
    if_ (in[0] == 2) v[2] = 9;
    v[in[0]] += 10;
    for ([[maybe_unused]] const I32 k : range(in[1])) ++v[3];
    store(out, 0, v);
    store(out, 4, before);
  });
}

DEVICE_TEST(Vectors, LanesOutOfRangeReadZeroAndIgnoreWrites) {
  expect_in_every_form(device, {1, 2, 3, 4, -1}, {1, 2, 3, 4, 0, 0, 0, 0},
                       [](Input in, Output out) {
                         Four v = four(in, 0);
                         const I64 far = (cast<I64>(in[0]) << 32) + 1;
                         v[in[3]] = 9;
                         v[in[4]] = 9;
                         v[far] = 9;
                         v[4] = 9;
                         store(out, 0, v);
                         store(out, 4, {v[in[3]], v[in[4]], v[far], v[-1]});
                       });
}

DEVICE_TEST(Vectors, LanesOfAnElementAreSeparateMemory) {
  // Eight units write one lane each of two elements; the other four are out of range.
  expect_outputs(device, {.grid = {.units = 12}}, {0, 1, 2, 3, 6, 7, 8, 9, unwritten},
                 [](Input /*in*/, Output out) {
                   out.as<Four>()[unit_pos() / 6][unit_pos() % 6] = cast<I32>(unit_pos());
                 });
}

DEVICE_TEST(Vectors, DynamicLanesAtEveryWidth) {
  using enum Element;
  for (const auto& [element, width] :
       {std::pair{i32, 1}, {f64, 2}, {f32, 4}, {f16, 8}, {i64, 16}, {u16, 32}, {i8, 64}}) {
    // Unit u moves lane u of its vector to the mirrored lane. The last unit is out of range.
    const int units = width + 1;
    Exacts values(units * width);
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = k % 101;
    Exacts expected = values;
    for (int unit = 0; unit < width; ++unit) {
      expected[(unit * width) + width - 1 - unit] = values[(unit * width) + unit] + 1;
    }
    const AnyBuffer buffer = upload(device, element, values);
    run_on(device, {.grid = {.units = units}}, {buffer}, width, [](const NumberSlices& slices) {
      Numbers v = slices[0][unit_pos()];
      v[v.width() - 1 - unit_pos()] = v[unit_pos()] + 1;
      slices[0][unit_pos()] = v;
    });
    EXPECT_EQ(read(buffer), expected) << Type{element, width}.name();
  }
}

}  // namespace
}  // namespace cubist::test
