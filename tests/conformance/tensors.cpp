// Tensor parameters, and the host's description of them.

#include <cstdint>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

Buffer<int> counting(const Device& device, int count) {
  return device.upload(tabulate(count, [](int k) { return k + 1; }));
}

void copy_tensor(Tensor<const Numbers> from, Tensor<Numbers> to, std::vector<Divisor> shape) {
  const Coordinates at = unflatten(absolute_pos(), shape);
  to[at] = from[at];
}

/// The elements in row-major order, as a kernel reads them.
Ints gather(const Device& device, const AnyTensor& tensor, int width = 1) {
  const Buffer<int> out = device.upload(Ints(tensor.size(), unwritten));
  Dimensions in_vectors = tensor.shape();
  if (width > 1) in_vectors[tensor.rank() - 1] /= width;
  launch<copy_tensor>(device, Grid{.cubes = (tensor.size() / 64) + 1, .units = 64},
                      tensor.vectorized(width), {out.vectorized(width), tensor.shape()},
                      divisors(in_vectors));
  return out.read();
}

DEVICE_TEST(Tensors, HostViewsReachTheKernel) {
  const AnyTensor matrix(counting(device, 13), {3, 4});
  expect_same(gather(device, matrix), {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
  expect_same(gather(device, matrix.permute({1, 0})), {1, 5, 9, 2, 6, 10, 3, 7, 11, 4, 8, 12});
  expect_same(gather(device, matrix.slice(0, 1, 2).slice(1, 1, 2, 2)), {6, 8, 10, 12});
  expect_same(gather(device, matrix.slice(1, 3, 1).broadcast({2, 3, 2})),
              {4, 4, 8, 8, 12, 12, 4, 4, 8, 8, 12, 12});
  expect_same(gather(device, matrix.reshape({3, 2, 2}).permute({2, 0, 1})),
              {1, 3, 5, 7, 9, 11, 2, 4, 6, 8, 10, 12});
  expect_same(gather(device, matrix.slice(1, 4, 0)), {});
}

DEVICE_TEST(Tensors, NegativeAxesFixedAxesAndReshapesWithoutACopy) {
  const AnyTensor matrix(counting(device, 12), {3, 4});
  expect_same(gather(device, matrix.slice(-1, 1, 2).permute({-1, -2})), {2, 6, 10, 3, 7, 11});
  expect_same(gather(device, matrix.fix(-1, 2)), {3, 7, 11});
  EXPECT_EQ(matrix.fix(0, 1).shape(), Dimensions{4});
  expect_same(gather(device, matrix.slice(1, 0, 2, 2).reshape({2, 3})), {1, 3, 5, 7, 9, 11});
  const AnyTensor split = matrix.permute({1, 0}).reshape({2, 1, 2, 3});
  expect_same(gather(device, split), {1, 5, 9, 2, 6, 10, 3, 7, 11, 4, 8, 12});
  expect_same(gather(device, matrix.fix(0, 0).broadcast({2, 3, 4}).reshape({6, 2, 2}).fix(1, 1)),
              {3, 4, 3, 4, 3, 4, 3, 4, 3, 4, 3, 4});
  expect_error(ErrorKind::invalid_argument, {"no axis -3"},
               [&] { std::ignore = matrix.fix(-3, 0); });
  expect_error(ErrorKind::invalid_argument, {"no position 3"},
               [&] { std::ignore = matrix.fix(0, 3); });
}

DEVICE_TEST(Tensors, RanksZeroAndEight) {
  const Buffer<int> numbers = counting(device, 256);
  const Buffer<int> out = device.zeros<int>(1);
  launch<copy_tensor>(device, Grid{}, {numbers.subbuffer(6, 1), {}}, {out, {}}, {});
  expect_same(out.read(), {7});

  const AnyTensor cube(numbers, {2, 2, 2, 2, 2, 2, 2, 2});
  expect_same(gather(device, cube.permute({7, 6, 5, 4, 3, 2, 1, 0})), tabulate(256, [](int k) {
                int reversed = 0;
                for (int bit = 0; bit < 8; ++bit) reversed = (reversed * 2) + ((k >> bit) & 1);
                return reversed + 1;
              }));
}

DEVICE_TEST(Tensors, VectorsLieAlongTheLastAxis) {
  // It starts at an odd element, so its vectors are not aligned.
  const AnyTensor padded = AnyTensor(counting(device, 24), {2, 12}).slice(1, 1, 8);
  EXPECT_EQ(padded.widest_vector(64), 4);
  EXPECT_EQ(padded.widest_vector(3), 2);
  EXPECT_EQ(padded.permute({1, 0}).widest_vector(4), 1);
  expect_same(gather(device, padded, 4), {2, 3, 4, 5, 6, 7, 8, 9, 14, 15, 16, 17, 18, 19, 20, 21});
}

void describe(Tensor<const Vec<I32, 2>> tensor, Slice<I32> out) {
  int next = 0;
  for (const Index& number : {Index(tensor.rank()), tensor.shape(0), tensor.shape(1),
                              tensor.stride(0), tensor.stride(1), tensor.size()}) {
    out[next++] = cast<I32>(number);
  }
  out[next++] = tensor[{1, 1}][1];
  out[next++] = tensor[{0, 2}][0];
  out[next++] = cast<I32>(tensor.contains({2, 0}));
  out[next++] = tensor.view().permute({1, 0})[{0, 1}][0];
}

DEVICE_TEST(Tensors, OtherNumbersNeedNoNewKernel) {
  const Buffer<int> numbers = counting(device, 32);
  const Buffer<int> out = device.zeros<int>(10);
  launch<describe>(device, Grid{}, {numbers, {2, 4}, {6, 1}}, out);
  expect_same(out.read(), {2, 2, 2, 3, 1, 4, 10, 0, 0, 7});

  const std::size_t compiled = device.statistics().kernels_compiled;
  launch<describe>(device, Grid{}, AnyTensor(numbers, {3, 6}, {10, 1}), out);
  expect_same(out.read(), {2, 3, 3, 5, 1, 9, 14, 5, 1, 11});
  EXPECT_EQ(device.statistics().kernels_compiled, compiled);

  launch<describe>(device, Grid{}, {numbers, {3, 6}, {0, 1}}, out);
  expect_same(out.read(), {2, 3, 3, 0, 1, 9, 4, 5, 1, 1});
}

struct Sums {
  Tensor<const I32> values;
  Tensor<Atomic<I32>> totals;
};
void accumulate(Sums sums) {
  const Coordinates at{unit_pos_y(), unit_pos_x()};
  sums.totals[at].fetch_add(sums.values[at]);
}

DEVICE_TEST(Tensors, AtomicsThroughABroadcastInAStruct) {
  const Buffer<int> totals = device.zeros<int>(4);
  launch<accumulate>(device, Grid{.units = {8, 8}},
                     {{counting(device, 25), {5, 5}}, {totals, {2, 3}, {0, 1}}});
  expect_same(totals.read(), {1 + 6, 2 + 7, 3 + 8, 0});
}

void measure(Tensor<const I32> tensor, I32 lowest, Slice<U64> out) {
  out[0] = cast<U64>(tensor.size());
  out[1] = cast<U64>(tensor[{tensor.shape(0) - 1, 1}]);
  out[2] = cast<U64>(tensor[{lowest, 1}]);
}

DEVICE_TEST(Tensors, ALargeBroadcastWidensIndex) {
  const AnyTensor pair(counting(device, 2), {2});
  const Buffer<std::uint64_t> out = device.zeros<std::uint64_t>(3);
  constexpr std::uint64_t rows = 3'000'000'000;
  launch<measure>(device, Grid{}, pair.broadcast({rows, 2}), INT32_MIN, out);
  EXPECT_THAT(out.read(), testing::ElementsAre(2 * rows, 2, 0));
}

DEVICE_TEST(Tensors, BadDescriptionsShowTheirNumbers) {
  const Buffer<int> numbers = counting(device, 12);
  const AnyTensor matrix(numbers, {3, 4});
  const auto refuses = [](const Phrases& phrases, const std::function<AnyTensor()>& make) {
    expect_error(ErrorKind::invalid_argument, phrases, make);
  };
  refuses({"{3, 4}", "{5, 1}", "spans 14", "has 12"},
          [&] { return AnyTensor(numbers, {3, 4}, {5, 1}); });
  refuses({"spans 2^64 or more"}, [&] { return AnyTensor(numbers, {3}, {1ULL << 63U}); });
  refuses({"needs 2 strides", "{1}"}, [&] { return AnyTensor(numbers, {3, 4}, {1}); });
  refuses({"negative", "-4"}, [&] { return AnyTensor(numbers, Ints{3, -4}); });
  refuses({"{0, 1}", "{0, 2}"}, [&] { return matrix.permute({0, 2}); });
  refuses({"no axis 2 at rank 2"}, [&] { return matrix.slice(2, 0, 1); });
  refuses({"3 from 0 in steps of 2", "axis 1", "{3, 4}"}, [&] { return matrix.slice(1, 0, 3, 2); });
  refuses({"{3, 4} cannot be broadcast to {6, 4}"}, [&] { return matrix.broadcast({6, 4}); });
  refuses({"{3, 4} cannot be broadcast to {4}"}, [&] { return matrix.broadcast({4}); });
  refuses({"has 12", "{5} has 5"}, [&] { return matrix.reshape({5}); });
  refuses({"{1, 4}", "without a copy"}, [&] { return matrix.permute({1, 0}).reshape({12}); });
  refuses({"{3, 4}", "vectorized by 8"}, [&] { return matrix.vectorized(8).tensor; });
  refuses({"lanes, not 3"}, [&] { return matrix.vectorized(3).tensor; });

  expect_error(ErrorKind::limit_exceeded, {"at most 8 dimensions"},
               [&] { AnyTensor(numbers, Ints(9, 1)); });
  expect_error(ErrorKind::limit_exceeded, {"2^63"},
               [&] { AnyTensor(numbers, {1LL << 32U, 1LL << 32U}, {0, 0}); });
  expect_error(ErrorKind::invalid_argument, {"{4, 3}", "vectorized by 2"},
               [&] { launch<describe>(device, Grid{}, {numbers, {4, 3}}, numbers); });
  expect_error(ErrorKind::invalid_argument, {"holds I32", "needs F32"},
               [&] { const Tensor<F32> floats(matrix); });
}

}  // namespace
}  // namespace cubist::test
