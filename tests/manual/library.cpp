// The blocks that use the kernel library: those of docs/kernels.md and docs/matrices.md, and the
// tutorial's last.

#include <numeric>

#include <cubist/kernels.hpp>

#include "support/every_device.hpp"

namespace cubist::test {
namespace {

using testing::ElementsAre;

#include "blocks/kernels/classify.hpp"
#include "blocks/kernels/keep_positive.hpp"
#include "blocks/matrices/layer.hpp"
#include "blocks/matrices/product.hpp"

DEVICE_TEST(Tutorial, TheLibrarySums) {
  const Buffer<float> ones = device.upload(std::vector(1000, 1.0F));
  const Buffer<float> total = device.empty<float>(1);
#include "blocks/tutorial/library_sum.hpp"
  EXPECT_THAT(total.read(), ElementsAre(1000));
}

DEVICE_TEST(Kernels, Classifies) {
  const AnyTensor logits(device.upload({bfloat16(0), bfloat16(2), bfloat16(5), bfloat16(1)}),
                         {2, 2});
  const Buffer<int> classes = device.empty<int>(2);
  const AnyTensor probabilities = classify(device, logits, 2, {classes, {2}});
  EXPECT_THAT(classes.read(), ElementsAre(1, 0));
  EXPECT_THAT(
      probabilities.buffer().as<float>().read(),
      testing::Pointwise(testing::FloatNear(1e-5), {0.268941F, 0.731059F, 0.880797F, 0.119203F}));
}

DEVICE_TEST(Kernels, ReducesWithAnOperator) {
  const Stream stream = device;
  const AnyTensor flags(device.upload({0b1110U, 0b0111U, 0b1111U}), {3});
  const AnyTensor common(device.empty<unsigned>(1), {1});
#include "blocks/kernels/common_bits.hpp"
  EXPECT_THAT(common.buffer().as<unsigned>().read(), ElementsAre(0b0110U));
}

DEVICE_TEST(Kernels, DrawsRandomNumbers) {
  constexpr int count = 4000;
  const Stream stream = device;
  const AnyTensor weights(device.empty<float>(count), {count});
  const AnyTensor noise(device.empty<float>(count), {count});
#include "blocks/kernels/random.hpp"
  const auto mean_square = [](const AnyTensor& tensor) {
    const std::vector<float> x = tensor.buffer().as<float>().read();
    return std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / count;
  };
  EXPECT_NEAR(std::sqrt(mean_square(weights)), 0.02, 0.001);
  EXPECT_NEAR(mean_square(noise), 1.0 / 3, 0.02);
  EXPECT_EQ(source.first_block, 2 * count / 4);
}

DEVICE_TEST(Kernels, DrawsRandomNumbersInAGraph) {
  const Stream stream = device;
  const AnyTensor noise(device.empty<float>(8), {8});
#include "blocks/kernels/random_graph.hpp"
  const Buffer<float> third = device.empty<float>(8);
  kernels::random_uniform(stream, {.seed = 42, .first_block = 4}, {third, {8}});
  EXPECT_EQ(noise.buffer().as<float>().read(), third.read());
}

DEVICE_TEST(Kernels, KeepsThePositive) {
  const Buffer<float> in = device.upload({-1.0F, 2.0F, 0.0F, 4.0F, 5.0F, -6.0F, 7.0F, 8.0F});
  const Buffer<float> out = device.zeros<float>(8);
  launch<keep_positive>(device, {.cubes = 2, .units = 4}, in, out);
  EXPECT_THAT(out.read(), ElementsAre(2, 4, 0, 0, 5, 7, 8, 0));
}

DEVICE_TEST(Matrices, RunsALayer) {
  const AnyTensor x(device.upload({1.0F, 2.0F, 3.0F, 4.0F}), {2, 2});
  const AnyTensor weights(device.upload({1.0F, 10.0F, 1.0F, -1.0F, -3.0F, 2.0F}), {3, 2});
  const Buffer<float> y = device.empty<float>(6);
  layer(device, x, weights, device.upload({100.0F, 3.0F, 0.5F}), {y, {2, 3}});
  EXPECT_THAT(y.read(), ElementsAre(121, 2, 1.5, 143, 2, 0));
}

DEVICE_TEST(Matrices, MultipliesInOnePlane) {
  constexpr int depth = 32;
  std::vector<half> a;
  std::vector<half> b;
  for (int row = 0; row < 16; ++row) a.insert(a.end(), depth, half(row));
  for (int k = 0; k < depth * 16; ++k) b.emplace_back(k % 16);
  const Buffer<float> out = device.empty<float>(256);
  launch<product>(device, {.units = device.properties().target.plane_size}, device.upload(a),
                  device.upload(b), out, depth);
  std::vector<float> expected;
  for (int row = 0; row < 16; ++row) {
    for (int column = 0; column < 16; ++column) {
      expected.push_back(column <= row ? depth * row * column : 0);
    }
  }
  EXPECT_EQ(out.read(), expected);
}

}  // namespace
}  // namespace cubist::test
