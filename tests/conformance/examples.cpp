// The kernels that introduce the language.

#include <cmath>
#include <vector>

#include "support/every_device.hpp"

namespace cubist::test {
namespace {

void gelu(Slice<const Vec<Float>> in, Slice<Vec<Float>> out) {
  Index i = absolute_pos();
  if_ (i >= in.size()) return;
  auto x = in[i];
  out[i] = x * (erf(x / std::sqrt(2.0)) + 1) / 2;
}

void cube_sums(Slice<const F32> in, Slice<F32> out) {
  auto partial = shared<F32>(256);
  F32 x = plane_sum(in[absolute_pos()]);
  if_ (unit_pos_plane() == 0) partial[plane_pos()] = x;
  sync_cube();
  if_ (unit_pos() != 0) return;
  F32 total = 0;
  for (Index p : range(plane_count())) total += partial[p];
  out[cube_pos()] = total;
}

struct Affine {
  Slice<const F32> weight;
  F32 bias;
  Comptime<bool> relu;
};
void affine(Affine p, Slice<F32> io) {
  Index i = absolute_pos();
  F32 y = io[i] * p.weight[i] + p.bias;
  if (p.relu) y = max(y, 0);
  io[i] = y;
}

/// Multiples of 1/8 from -4 to 4, whose sums and products are exact.
template <class T>
std::vector<T> eighths(int count) {
  std::vector<T> values(count);
  for (int k = 0; k < count; ++k) values[k] = static_cast<T>(((k * 37 % 65) - 32) / 8.0);
  return values;
}

template <class T>
void expect_gelu(const Device& device, int width, double epsilon) {
  constexpr int count = 1000;
  const std::vector<T> values = eighths<T>(count);
  const Buffer<T> y = device.empty<T>(count);
  launch<gelu>(device, cover(count / width), device.upload(values).vectorized(width),
               y.vectorized(width));
  const std::vector<T> found = y.read();
  for (int k = 0; k < count; ++k) {
    const double x = values[k];
    ASSERT_NEAR(found[k], x * (std::erf(x / std::sqrt(2.0)) + 1) / 2, 4 * epsilon * std::abs(x))
        << "element " << k << " of " << y.element_type().name() << " by " << width;
  }
}

DEVICE_TEST(Examples, Gelu) {
  expect_gelu<float>(device, 1, 0x1p-23);
  expect_gelu<float>(device, 4, 0x1p-23);
}

DEVICE_TEST(Examples, GeluTakesItsTypeFromTheBuffers) {
  expect_gelu<double>(device, 2, 0x1p-52);
  expect_gelu<half>(device, 8, 0x1p-10);
  expect_gelu<bfloat16>(device, 2, 0x1p-7);
}

DEVICE_TEST(Examples, CubeSums) {
  const std::vector<float> values = eighths<float>(1000);
  std::vector<float> expected(4);
  for (std::size_t k = 0; k < values.size(); ++k) expected[k / 256] += values[k];
  const Buffer<float> sums = device.zeros<float>(4);
  launch<cube_sums>(device, Grid{.cubes = 4, .units = 256}, device.upload(values), sums);
  EXPECT_EQ(sums.read(), expected);
}

DEVICE_TEST(Examples, Affine) {
  const std::vector<float> values = eighths<float>(1000);
  const std::vector<float> weights(values.rbegin(), values.rend());
  for (const bool relu : {true, false}) {
    std::vector<float> expected = values;
    for (std::size_t k = 0; k < values.size(); ++k) {
      expected[k] = (values[k] * weights[k]) + 0.5F;
      if (relu && expected[k] < 0) expected[k] = 0;
    }
    const Buffer<float> io = device.upload(values);
    launch<affine>(device, cover(1000),
                   {.weight = device.upload(weights), .bias = 0.5F, .relu = relu}, io);
    EXPECT_EQ(io.read(), expected);
  }
}

}  // namespace
}  // namespace cubist::test
