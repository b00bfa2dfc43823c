// The library with an `Index` of 64 bits, and in graphs.

#include <cubist/runtime/graph.hpp>

#include "support/placed.hpp"

namespace cubist::test {
namespace {

using enum Element;
using kernels::Reduction;

constexpr std::uint64_t two_gigabytes_of_words = 1 << 29;

bool holds_large_buffers(const Device& device) {
  return !is_interpreter(device) && !is_software_driver(device) &&
         device.properties().max_buffer_bytes > 5 * two_gigabytes_of_words;
}

// The rows lie far apart, so little of the buffer is touched.
DEVICE_TEST(Large, RowsGiveWhatDenseOnesDo) {
  if (!holds_large_buffers(device)) GTEST_SKIP() << "it takes no buffer of 2 GB";
  const Dimensions shape{2, 140'001};
  const Placed dense(device, f32, shape, Lay::dense, random_integers(size_of(shape), -9, 9));
  const AnyTensor apart(device.empty({f32}, two_gigabytes_of_words + 200'000), shape,
                        {two_gigabytes_of_words + 1, 1});
  kernels::copy(device, dense, apart);
  const auto compare = [&](Element element, const Dimensions& result, double tolerance,
                           const auto& run) {
    const Placed found(device, element, result);
    const Placed expected(device, element, result);
    run(apart, found);
    run(dense, expected);
    expect_values(found.read(), expected.read(), tolerance);
  };
  using Any = const AnyTensor&;
  compare(f32, shape, 0, [&](Any in, Any out) { kernels::scan(device, in, out); });
  compare(f32, shape, 1e-5, [&](Any in, Any out) { kernels::softmax(device, in, out); });
  compare(i32, {2}, 0, [&](Any in, Any out) {
    kernels::reduce(device, in, out, Reduction::argmax, {.axes = {1}});
  });
  compare(i32, {7}, 0,
          [&](Any in, Any out) { kernels::histogram(device, in, out, {.range = {{-3, 4}}}); });
}

DEVICE_TEST(Large, SortsMoreThanTwoGigabytes) {
  if (!device.properties().is_gpu || !holds_large_buffers(device) ||
      device.properties().memory_bytes < (16ULL << 30U)) {
    GTEST_SKIP() << "it needs a GPU with 16 GB";
  }
  constexpr std::uint64_t size = two_gigabytes_of_words + 3;
  const auto sum_of = [&](const AnyTensor& numbers) {
    const Buffer<std::uint64_t> sum = device.empty<std::uint64_t>(1);
    kernels::reduce(device, numbers, {sum, {}}, Reduction::sum);
    return sum.read()[0];
  };
  const AnyTensor keys = kernels::empty(device, {u32}, {size});
  const AnyTensor sorted = kernels::empty(device, {u32}, {size});
  kernels::random_bits(device, {}, keys);
  kernels::sort(device, keys, sorted);
  EXPECT_EQ(sum_of(sorted), sum_of(keys));
  EXPECT_NEAR(static_cast<double>(sum_of(keys)) / size, 0x1p31, 1e6);
  const AnyTensor falls = kernels::empty(device, {boolean}, {size - 1});
  kernels::map(device, {sorted.slice(0, 0, size - 1), sorted.slice(0, 1, size - 1)}, falls,
               [](auto earlier, auto later) { return earlier > later; });
  EXPECT_EQ(sum_of(falls), 0U);
}

// Each replay must find the counters in its scratch memory cleared.
DEVICE_TEST(Replay, AScanStartsAfresh) {
  constexpr int size = 140'003;
  const Stream stream = Stream::create(device);
  const Buffer<int> in = stream.zeros<int>(size);
  const Buffer<int> out = stream.zeros<int>(size);
  const Graph graph =
      Graph::capture(stream, [&] { kernels::scan(stream, {in, {size}}, {out, {size}}); });
  for (const int each : {2, 3}) {
    kernels::fill(stream, {in, {size}}, each);
    graph.replay(stream);
    expect_same(stream.read(out), tabulate(size, [&](int k) { return each * (k + 1); }));
  }
}

}  // namespace
}  // namespace cubist::test
