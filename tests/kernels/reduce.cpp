// Reductions and scans. Small whole numbers make float sums exact in any order.

#include <numeric>

#include "support/placed.hpp"

namespace cubist::test {
namespace {

using enum Element;
using kernels::Reduction;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

Values sum(const Values& line) { return {std::accumulate(line.begin(), line.end(), 0.0)}; }

Values reduced(const Device& device, const AnyTensor& in, Element element, Reduction reduction,
               int axis) {
  Dimensions shape = in.shape();
  shape[axis] = 1;
  const Placed out(device, element, shape);
  kernels::reduce(device, in, out, reduction, {.axes = {axis}});
  return out.read();
}

DEVICE_TEST(Reduce, SumsInEveryLayout) {
  for (const Case& tried : {Case{{37, 24}, 1}, Case{{3, 1001}, 1, Lay::shifted}, Case{{140'003}, 0},
                            Case{{2, 300, 19}, 1}, Case{{5, 3, 2}, 1, Lay::stepped}}) {
    SCOPED_TRACE(tried);
    const Values values = random_integers(size_of(tried.shape), -9, 9);
    const Placed in(device, f32, tried.shape, tried.input, values);
    expect_values(reduced(device, in, f32, Reduction::sum, tried.axis),
                  map_lines(values, tried.shape, tried.axis, 1, sum));
  }
}

// On a GPU their groups have fewer units than a vector has lanes.
DEVICE_TEST(Reduce, RowsOfOneOrTwoVectors) {
  for (const Dimensions& shape : {Dimensions{5, 4}, Dimensions{5, 8}}) {
    const Values values = random_integers(size_of(shape), -9, 9);
    const Placed in(device, f32, shape, Lay::dense, values);
    expect_values(reduced(device, in, f32, Reduction::sum, 1), map_lines(values, shape, 1, 1, sum));
  }
}

DEVICE_TEST(Reduce, OverSeveralAxes) {
  const Dimensions shape{4, 3, 5};
  const Values values = random_integers(60, -50, 50);
  const Placed in(device, i32, shape, Lay::dense, values);
  const Placed out(device, i32, {3}, Lay::stepped);
  kernels::reduce(device, in, out, Reduction::sum, {.axes = {-1, 0}});
  expect_values(out.read(), map_lines(map_lines(values, shape, 2, 1, sum), {4, 3}, 0, 1, sum));

  const Placed position(device, i32, {});
  kernels::reduce(device, Placed(device, i32, shape, Lay::transposed, values), position,
                  Reduction::argmax);
  expect_values(position.read(),
                {static_cast<double>(std::ranges::max_element(values) - values.begin())});
}

DEVICE_TEST(Reduce, AxesThatDoNotMergeTakeNoCopy) {
  for (const Dimensions& shape :
       {Dimensions{50, 3, 1024}, Dimensions{600, 5, 49}, Dimensions{2000, 32, 2}}) {
    SCOPED_TRACE(shape.to_string());
    const Values values = random_integers(size_of(shape), -9, 9);
    const Placed in(device, f32, shape, Lay::dense, values);
    const Placed sums(device, f32, {shape[1]});
    const Placed positions(device, i32, {shape[1]});
    device.trim();
    const std::size_t before = device.memory_usage().live_bytes;
    kernels::reduce(device, in, sums, Reduction::sum, {.axes = {0, 2}});
    // The caller's order is not that of memory.
    kernels::reduce(device, in->permute({2, 1, 0}), positions, Reduction::argmax, {.axes = {0, 2}});
    EXPECT_LT(device.memory_usage().peak_live_bytes - before, in->buffer().size_bytes() / 4);

    expect_values(sums.read(),
                  map_lines(map_lines(values, shape, 2, 1, sum), {shape[0], shape[1]}, 0, 1, sum));
    Values expected(shape[1], infinity);
    for (std::size_t k = 0; k < values.size(); ++k) {
      const std::size_t position = (k % shape[2] * shape[0]) + (k / shape[2] / shape[1]);
      double& first = expected[k / shape[2] % shape[1]];
      if (values[k] == 9) first = std::min(first, static_cast<double>(position));
    }
    expect_values(positions.read(), expected);
  }
}

DEVICE_TEST(Reduce, EightAxesThatDoNotMergeIntoTheirOwnMemory) {
  const Buffer<int> ones = device.upload(std::vector(6561, 1));
  const AnyTensor corners(ones, {2, 2, 2, 2, 2, 2, 2, 2}, {2187, 729, 243, 81, 27, 9, 3, 1});
  kernels::reduce(device, corners, {ones, {}}, Reduction::sum);
  EXPECT_EQ(ones.read()[0], 256);
}

DEVICE_TEST(Reduce, EachReduction) {
  const Placed floats(device, f16, {3, 3}, Lay::dense,
                      {2, -3, 7, 1, nan, nan, -infinity, -infinity, -infinity});
  expect_values(reduced(device, floats, f32, Reduction::mean, 1), {2, nan, -infinity}, 1e-6);
  expect_values(reduced(device, floats, f16, Reduction::max, 1), {7, nan, -infinity});
  expect_values(reduced(device, floats, u8, Reduction::argmax, 1), {2, 1, 0});
  const Placed bytes(device, i8, {2, 3}, Lay::dense, {100, 100, 100, 5, -128, -128});
  expect_values(reduced(device, bytes, i64, Reduction::product, 1), {1e6, 81920});
  expect_values(reduced(device, bytes, i8, Reduction::min, 1), {100, -128});
}

DEVICE_TEST(Reduce, FindsTheFirstPositionAcrossChunks) {
  const Dimensions shape{700, 16};
  const Values values = random_integers(size_of(shape), 0, 200);
  expect_values(
      reduced(device, Placed(device, f32, shape, Lay::dense, values), i32, Reduction::argmin, 0),
      map_lines(values, shape, 0, 1, [](const Values& line) {
        return Values{static_cast<double>(std::ranges::min_element(line) - line.begin())};
      }));
}

DEVICE_TEST(Reduce, WithTheUsersOperator) {
  const Placed out(device, u32, {});
  kernels::reduce(device, Placed(device, u8, {3}, Lay::dense, {0x1F, 0x7E, 0xDB}), out,
                  {[](U32 a, U32 b) { return a & b; }, ~0U});
  expect_values(out.read(), {0x1A});
}

DEVICE_TEST(Reduce, AnOperatorOfAnotherTypeIsAnErrorOnlyIfThatLosesAValue) {
  const auto result = [&](const Values& values, const kernels::Operator& by) {
    const Placed out(device, u32, {});
    kernels::reduce(device, Placed(device, u32, {2}, Lay::dense, values), out, by);
    return out.read();
  };
  const kernels::Operator larger{[](I32 a, I32 b) { return max(a, b); }, 0U};
  expect_values(result({2e9, 7}, larger), {2e9});
  EXPECT_THAT([&] { result({3e9, 7}, larger); },
              testing::ThrowsMessage<Error>(
                  testing::HasSubstr("computes in I32, which cannot hold 3000000000")));
  expect_values(result({3e9, 7}, {[](I32 a, I32 b) { return a + b; }, 0U}), {3e9 + 7});
  expect_values(result({3e9, 0}, {[](U32 a, U32 b) { return (a | b) != 0; }, 0U}), {1});
  const kernels::Operator larger_byte{[](U8 a, U8 b) { return max(a, b); }, 0U};
  expect_values(result({200, 7}, larger_byte), {200});
  EXPECT_THAT(
      [&] { result({257, 7}, larger_byte); },
      testing::ThrowsMessage<Error>(testing::HasSubstr("computes in U8, which cannot hold 257")));
}

DEVICE_TEST(Reduce, TheMeanOfFiniteValuesIsFinite) {
  constexpr double largest = std::numeric_limits<float>::max();
  // Rows in one plane, in one cube and in chunks; and side by side, in one chunk and in several.
  for (const Case& tried : {Case{{4, 3}, 1}, Case{{4, 3001}, 1}, Case{{4, 140'001}, 1},
                            Case{{7, 16}, 0}, Case{{301, 16}, 0}}) {
    SCOPED_TRACE(tried);
    const std::size_t length = tried.shape[tried.axis];
    if (length > 100'000 && is_interpreter(device)) continue;
    // A line has the first of its pair in one half, and the second in the other.
    constexpr std::array<std::array<double, 2>, 4> halves{
        {{largest, largest}, {-3e38F, 1e38F}, {1e-35F, 3e-35F}, {3e38F, 1}}};
    int line_number = 0;
    const Values values =
        map_lines(Values(size_of(tried.shape)), tried.shape, tried.axis, length, [&](Values line) {
          const std::array<double, 2> pair = halves[line_number++ % halves.size()];
          for (std::size_t k = 0; k < length; ++k) line[k] = pair[2 * k / length];
          return line;
        });
    const auto mean = [&](const Values& line) {
      return Values{std::accumulate(line.begin(), line.end(), 0.0) / static_cast<double>(length)};
    };
    expect_values(reduced(device, Placed(device, f32, tried.shape, Lay::dense, values), f32,
                          Reduction::mean, tried.axis),
                  map_lines(values, tried.shape, tried.axis, 1, mean), 64 * 0x1p-23);
  }
}

DEVICE_TEST(Reduce, TheMeanKeepsInfinitiesAndNaNs) {
  if (!device.properties().target.guarantees.special_values)
    GTEST_SKIP() << "the device may lose infinities";
  const Placed in(device, f32, {3, 2}, Lay::dense, {INFINITY, 1, INFINITY, -INFINITY, 1, 2});
  expect_values(reduced(device, in, f32, Reduction::mean, 1), {INFINITY, NAN, 1.5});
}

DEVICE_TEST(Reduce, CountsInHalvesAreExactOrAnError) {
  const auto flags = [&](std::uint64_t count) {
    return AnyTensor(device.upload(std::vector<bool>(count, true)), {count});
  };
  const std::array<std::function<double(int)>, 2> counters{
      [&](int count) { return reduced(device, flags(count), f16, Reduction::sum, 0).back(); },
      [&](int count) {
        const Placed bins(device, f16, {2});
        kernels::histogram(device, flags(count), bins);
        return bins.read().back();
      }};
  for (const auto& count : counters) {
    EXPECT_EQ(count(2050), 2050);
    EXPECT_THAT([&] { count(2049); }, testing::ThrowsMessage<Error>(testing::HasSubstr(
                                          "a count is 2049, but the output holds F16")));
  }
}

DEVICE_TEST(Reduce, OfNothing) {
  const Placed in(device, f32, {2, 0});
  expect_values(reduced(device, in, f32, Reduction::sum, 1), {0, 0});
  expect_values(reduced(device, in, f32, Reduction::product, 1), {1, 1});
  expect_values(reduced(device, in, f32, Reduction::min, 1), {infinity, infinity});
  expect_values(reduced(device, in, f32, Reduction::mean, 1), {nan, nan});
  expect_values(reduced(device, in, i32, Reduction::argmax, 0), {});
}

DEVICE_TEST(Scan, SumsInEveryLayout) {
  for (const Case& tried : {Case{{37, 24}, 1}, Case{{2, 1001}, -1},
                            Case{{140'003}, 0, Lay::dense, Lay::shifted}, Case{{300, 19}, 0}}) {
    SCOPED_TRACE(tried);
    const Values values = random_integers(size_of(tried.shape), -9, 9);
    const Placed out(device, f32, tried.shape, tried.output);
    kernels::scan(device, Placed(device, f32, tried.shape, tried.input, values), out,
                  Reduction::sum, {.axis = tried.axis});
    const std::size_t length = tried.shape[tried.axis < 0 ? 1 : tried.axis];
    expect_values(out.read(), map_lines(values, tried.shape, tried.axis, length, [](Values line) {
                    std::partial_sum(line.begin(), line.end(), line.begin());
                    return line;
                  }));
  }
}

DEVICE_TEST(Scan, KeepsTheOrderForTheUsersOperator) {
  // With planes of 4, the tree of the chunks' totals has three levels.
  const Device narrow = chooses_plane_size(device)
                            ? Device::open(device.properties().name, {.plane_size = 4})
                            : device;
  const Dimensions shape{2,
                         is_interpreter(device) || is_software_driver(device) ? 72'000 : 600'000};
  Values values = random_integers(size_of(shape), 0, 1'000'000);
  for (double& value : values) value = value < 999'800 ? 0 : value * 0x1p20;
  const Placed io(narrow, u64, shape, Lay::dense, values);
  kernels::scan(narrow, io, io,
                {[](auto a, auto b) { return select(b == 0, a, b); }, std::uint64_t{0}},
                {.exclusive = true});
  expect_values(io.read(), map_lines(values, shape, 1, shape[1], [](Values line) {
                  std::exclusive_scan(line.begin(), line.end(), line.begin(), 0.0,
                                      [](double a, double b) { return b == 0 ? a : b; });
                  return line;
                }));
}

// Terms that were rounded away one by one would come back as a jump at the start of a chunk.
TEST(Scan, ALargeTotalDoesNotSwallowALongChunk) {
  const Device device = Device::open("cpu");
  constexpr std::size_t size = 200'000;
  std::vector<float> values(size, 0.125F);
  values[0] = 0x1p26F;
  const Buffer<float> io = device.upload(values);
  kernels::scan(device, {io, {size}}, {io, {size}});
  const std::vector<float> sums = io.read();
  for (std::size_t k = size / 2; k < size; ++k) ASSERT_NEAR(sums[k], sums[k - 1], 64) << k;
  EXPECT_NEAR(sums.back() - sums[size / 2], 12'500, 64);
}

DEVICE_TEST(Scan, SmallElementsAreNotLostBesideALargeTotal) {
  constexpr std::size_t size = 140'003;
  Values values(size, 0.125);
  values.front() = 0x1p26;  // from here on, floats are 8 apart
  const Placed out(device, f32, {size}, Lay::shifted);
  kernels::scan(device, Placed(device, f32, {size}, Lay::dense, values), out);
  const Values sums = out.read();
  EXPECT_NEAR(sums.back() - sums[size - 8001], 1000, 32);
}

DEVICE_TEST(Scan, FloatSumsRepeatEveryBit) {
  if (is_interpreter(device)) GTEST_SKIP() << "its cubes always run in one order";
  const std::size_t size = device.properties().is_gpu ? 20'000'003 : 500'003;
  const AnyTensor in = kernels::empty(device, {f32}, {size});
  kernels::random_normal(device, {}, in);
  const auto run = [&] {
    const Buffer<float> out = device.empty<float>(size + 1);
    kernels::scan(device, in, {out.subbuffer(1, size), {size}});
    kernels::reduce(device, in, {out, {}}, Reduction::sum);
    return out.read();
  };
  const std::vector<float> first = run();
  EXPECT_NEAR(first.front(), first.back(), 0.05);
  for (int again = 0; again < 3; ++again) EXPECT_TRUE(run() == first);
}

}  // namespace
}  // namespace cubist::test
