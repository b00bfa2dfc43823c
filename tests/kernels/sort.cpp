// Sorts, against one on the host.

#include <numeric>

#include "support/placed.hpp"

namespace cubist::test {
namespace {

using enum Element;

/// With many repeats, both zeros, the infinities, and NaN of both signs.
Values awkward_floats(std::size_t count) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Values special{0.0, -0.0, infinity, -infinity, std::nan(""), -std::nan("")};
  Values keys = random_integers(count, -60, 60);
  for (std::size_t k = 0; k < count; k += 5) keys[k] = special[k / 5 % special.size()];
  return keys;
}

DEVICE_TEST(Sort, Keys) {
  const bool is_fast = device.properties().is_gpu || device.properties().name == "cpu";
  for (const std::size_t size : {300, 11'003, is_fast ? 1'000'003 : 1}) {
    const Values keys = random_integers(size, INT32_MIN, INT32_MAX);
    const Placed io(device, i32, {size}, Lay::dense, keys);
    kernels::sort(device, io, io);
    expect_values(io.read(), sorted(keys, false));
  }
}

DEVICE_TEST(Sort, PairsAreStable) {
  const std::size_t size = device.properties().is_gpu ? 300'001 : 5001;
  const Values keys = awkward_floats(size);
  Values positions(size);
  std::iota(positions.begin(), positions.end(), 0);
  const Placed keys_out(device, f16, {size}, Lay::stepped);
  const Placed values_out(device, f64, {size});
  kernels::sort_pairs(device, Placed(device, f16, {size}, Lay::dense, keys),
                      Placed(device, f64, {size}, Lay::stepped, positions), keys_out, values_out,
                      {.descending = true});
  expect_values(keys_out.read(), sorted(keys, true));
  expect_values(values_out.read(), order_of(keys, true));
}

DEVICE_TEST(Sort, LongRowsOfABatch) {
  const Dimensions shape{300, 5};
  const Values keys = random_integers(size_of(shape), 0, 255);
  const Placed out(device, u8, shape);
  kernels::sort(device, Placed(device, u8, shape, Lay::dense, keys), out, {.axis = 0});
  expect_values(out.read(), map_lines(keys, shape, 0, 300,
                                      [](const Values& line) { return sorted(line, false); }));
}

DEVICE_TEST(Sort, ShortRowsOfEveryKindOfKey) {
  const Dimensions shape{3, 40};
  for (const Element element : {e4m3, e5m2, bf16, f32, f64, i8, i64, boolean}) {
    SCOPED_TRACE(Type{element}.name());
    const Placed keys(device, element, shape, Lay::dense,
                      Type{element}.is_float() ? awkward_floats(120) : random_integers(120, -2, 2));
    const Placed out(device, i32, shape);
    kernels::argsort(device, keys, out);
    expect_values(out.read(), map_lines(keys.read(), shape, 1, 40,
                                        [](const Values& line) { return order_of(line, false); }));
  }
}

}  // namespace
}  // namespace cubist::test
