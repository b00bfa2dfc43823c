// A user's file of ten everyday kernels, whose compile time is measured. It exits with 0 if each
// gives the right answer.

#include <cstdint>
#include <cstdio>
#include <vector>

#include <cubist/cubist.hpp>

using namespace cubist;

void iota(Slice<F32> out) { out[absolute_pos()] = cast<F32>(absolute_pos()); }

void saxpy(F32 a, Slice<const F32> x, Slice<F32> y) {
  Index i = absolute_pos();
  if_ (i < y.size()) y[i] = a * x[i] + y[i];
}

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

void transpose(Slice<const F32> in, Slice<F32> out, Index side) {
  auto tile = shared<F32>(16 * 17);
  Index x = unit_pos_x();
  Index y = unit_pos_y();
  tile[y * 17 + x] = in[absolute_pos_y() * side + absolute_pos_x()];
  sync_cube();
  out[(cube_pos_x() * 16 + y) * side + cube_pos_y() * 16 + x] = tile[x * 17 + y];
}

void matmul(Slice<const F32> a, Slice<const F32> b, Slice<F32> c, Index side) {
  Index row = absolute_pos_y();
  Index column = absolute_pos_x();
  F32 sum = 0;
  for (Index k : range(side)) sum += a[row * side + k] * b[k * side + column];
  c[row * side + column] = sum;
}

void softmax(Slice<const F32> in, Slice<F32> out, Index columns) {
  auto row = in.subslice(absolute_pos() * columns, columns);
  F32 largest = row[0];
  for (Index k : range(columns)) largest = max(largest, row[k]);
  F32 total = 0;
  for (Index k : range(columns)) total += exp(row[k] - largest);
  for (Index k : range(columns)) out[absolute_pos() * columns + k] = exp(row[k] - largest) / total;
}

void histogram(Slice<const F32> in, Slice<Atomic<U32>> bins) {
  Index i = absolute_pos();
  if_ (i < in.size() && in[i] >= 0) bins[cast<U32>(in[i]) % 16].fetch_add(1);
}

void collatz(Slice<U32> steps) {
  U32 n = cast<U32>(absolute_pos()) + 1;
  U32 count = 0;
  while_ (n != 1) {
    n = select(n % 2 == 0, n / 2, 3 * n + 1);
    count += 1;
  }
  steps[absolute_pos()] = count;
}

int main() {
  const Device device = Device::open();
  const Buffer<float> x = device.empty<float>(256);
  const Buffer<float> y = device.zeros<float>(256);
  const Buffer<std::uint32_t> counts = device.zeros<std::uint32_t>(256);
  const Grid line{.cubes = 1, .units = 256};
  const Grid square{.cubes = 1, .units = {16, 16}};
  int wrong = 0;
  const auto expect = [&](const char* kernel, double value, double expected) {
    if (std::abs(value - expected) <= 1e-5 * expected) return;
    std::fprintf(stderr, "%s gave %g, not %g\n", kernel, value, expected);
    ++wrong;
  };

  launch<iota>(device, line, x);
  expect("iota", x.read()[7], 7);
  launch<saxpy>(device, line, 2.0F, x, y);
  expect("saxpy", y.read()[7], 14);
  launch<affine>(device, line, {.weight = x, .bias = 0.5F, .relu = true}, y);
  expect("affine", y.read()[7], 98.5);
  launch<gelu>(device, cover(64), x.vectorized(4), y.vectorized(4));
  expect("gelu", y.read()[1], 0.8413447);
  launch<cube_sums>(device, line, x, y);
  expect("cube_sums", y.read()[0], 32640);
  launch<transpose>(device, square, x, y, 16);
  expect("transpose", y.read()[1], 16);
  launch<matmul>(device, square, x, x, y, 16);
  expect("matmul", y.read()[0], 19840);
  launch<softmax>(device, Grid{.cubes = 1, .units = 16}, x, y, 16);
  expect("softmax", y.read()[15], 0.6321206);
  launch<histogram>(device, line, x, counts);
  expect("histogram", counts.read()[3], 16);
  launch<collatz>(device, line, counts);
  expect("collatz", counts.read()[26], 111);
  return wrong;
}
