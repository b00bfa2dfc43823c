// `map` and the copies that are made from it.

#include "support/placed.hpp"

namespace cubist::test {
namespace {

using enum Element;

Values each(std::size_t count, const std::function<double(std::size_t)>& value) {
  Values values(count);
  for (std::size_t k = 0; k < count; ++k) values[k] = value(k);
  return values;
}

DEVICE_TEST(Map, InEveryLayout) {
  for (const Case& tried :
       {Case{{9, 40}, 0}, Case{{3, 8, 4}, 0, Lay::shifted},
        Case{{7, 5}, 0, Lay::stepped, Lay::shifted}, Case{{2, 35, 41}, 0, Lay::transposed},
        Case{{33, 9}, 0, Lay::dense, Lay::transposed}}) {
    SCOPED_TRACE(tried);
    const std::size_t size = size_of(tried.shape);
    const std::size_t columns = tried.shape[tried.shape.rank() - 1];
    const Values a = random_integers(size, -100, 100);
    const Values b = random_integers(columns, -9, 9);
    const Placed out(device, f32, tried.shape, tried.output);
    kernels::map(
        device,
        {Placed(device, f32, tried.shape, tried.input, a),
         Placed(device, i16, {columns}, Lay::dense, b), Placed(device, f16, {}, Lay::dense, {0.5})},
        out, [](F32 x, F32 y, F32 z) { return x * y + z; });
    expect_values(out.read(), each(size, [&](auto k) { return (a[k] * b[k % columns]) + 0.5; }));
  }
}

DEVICE_TEST(Map, ALongRowOffItsAlignment) {
  const std::size_t size = (1 << 18) + 6;
  const Values values = random_integers(size, -1000, 1000);
  const Placed io(device, i32, {size}, Lay::shifted, values);
  kernels::map(device, {io}, io, [](auto x) { return x * 3; });
  expect_values(io.read(), each(size, [&](auto k) { return values[k] * 3; }));
}

struct LookUp {
  Slice<const F32> table;
  F32 limit;

  Bool operator()(I32 place, Bool wanted) const { return wanted & (table[place - 1] > limit); }
};

DEVICE_TEST(Map, FunctorsTakeParametersAndBools) {
  // Absent elements would read as 0, and be looked up out of range.
  const Device strict = Device::open(device.properties().name, {.checks = Checks::report});
  const Placed out(strict, boolean, {5});
  kernels::map(strict,
               {Placed(strict, u8, {5}, Lay::dense, {1, 2, 3, 3, 2}),
                Placed(strict, boolean, {5}, Lay::dense, {1, 1, 1, 0, 1})},
               out, LookUp{strict.upload({9.0F, 1.0F, 7.0F}), 5});
  expect_values(out.read(), {1, 0, 1, 0, 0});
}

DEVICE_TEST(Map, ChecksTheAccessesOfAFunctor) {
  if (is_interpreter(device)) GTEST_SKIP() << "it reports the access";
  const LookUp past_its_end{device.upload(std::vector(8, 9.0F)).subbuffer(0, 2), 5};
  for (const Lay lay : {Lay::dense, Lay::stepped}) {
    const Placed out(device, boolean, {2, 3});
    kernels::map(device,
                 {Placed(device, u8, {2, 3}, lay, {1, 2, 3, 4, 5, 1}),
                  Placed(device, boolean, {}, Lay::dense, {1})},
                 out, past_its_end);
    expect_values(out.read(), {1, 1, 0, 0, 0, 1});
  }
}

DEVICE_TEST(Map, CastsPermutesAndFills) {
  const Placed in(device, f32, {2, 4}, Lay::dense,
                  {0, -0.5, 1.00390625, 300, -300, 2.75, 1e-3, 257});
  expect_values(read(kernels::cast(device, in, {i8})), {0, 0, 1, 127, -128, 2, 0, 127});
  expect_values(read(kernels::cast(device, in, {boolean})), {0, 1, 1, 1, 1, 1, 1, 1});
  expect_values(read(kernels::cast(device, in, {bf16})),
                {0, -0.5, 1, 300, -300, 2.75, bfloat16(1e-3), 256});

  const Values values = random_integers(std::size_t{70} * 130, 0, 1 << 20);
  const AnyTensor turned =
      kernels::permute(device, Placed(device, f32, {70, 130}, Lay::dense, values), {-1, 0});
  EXPECT_EQ(turned.shape(), Dimensions(130, 70));
  expect_values(read(turned),
                each(values.size(), [&](auto k) { return values[(k % 70 * 130) + (k / 70)]; }));
  EXPECT_TRUE(kernels::contiguous(device, turned).buffer().overlaps(turned.buffer()));

  const Placed off_sectors(device, f32, {70, 130}, Lay::shifted);
  kernels::copy(device, turned.permute({1, 0}), off_sectors);
  expect_values(off_sectors.read(), values);

  const Placed filled(device, f16, {3, 2}, Lay::stepped);
  kernels::fill(device, filled, 7);
  expect_values(filled.read(), Values(6, 7));
}

DEVICE_TEST(Map, AnInputMayOverlapTheOutput) {
  const Values values = each(900, [](auto k) { return k; });
  const Placed square(device, i32, {30, 30}, Lay::dense, values);
  kernels::copy(device, square->permute({1, 0}), square);
  expect_values(square.read(), each(900, [](auto k) { return (k % 30 * 30) + (k / 30); }));
  const Placed row(device, i32, {900}, Lay::dense, values);
  kernels::copy(device, row->slice(0, 0, 896), row->slice(0, 4, 896));
  expect_values(row.read(), each(900, [](auto k) { return k < 4 ? k : k - 4; }));
}

DEVICE_TEST(Map, NewSizesCompileNothing) {
  const auto run = [&](std::size_t rows, std::size_t columns) {
    const Placed in(device, f32, {rows, columns}, Lay::dense, Values(rows * columns, 2));
    const Placed out(device, f32, {rows, columns});
    kernels::map(device, {in, in->slice(0, 0, 1)}, out, [](auto x, auto y) { return x + y; });
    expect_values(out.read(), Values(rows * columns, 4));
  };
  run(3, 8);
  const std::size_t compiled = device.statistics().kernels_compiled;
  run(50, 300);
  EXPECT_EQ(device.statistics().kernels_compiled, compiled);
}

}  // namespace
}  // namespace cubist::test
