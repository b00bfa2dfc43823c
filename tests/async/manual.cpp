// The kernel that docs/hopper.md shows.

#include <cubist/compile.hpp>

#include "async/tensors.hpp"

namespace cubist::test {
namespace {

#include "blocks/hopper/tile_product.hpp"

DEVICE_TEST(Manual, MultipliesOneTile) {
  SKIP_WITHOUT(warpgroup_products);
  constexpr int depth = 328;
  const AnyTensor a = tensor_of(device, type_of<BF16>, {64, depth},
                                tabulate(64 * depth, [](int k) { return k / depth; }));
  const AnyTensor b = tensor_of(device, type_of<BF16>, {depth, 128},
                                tabulate(depth * 128, [](int k) { return k % 128; }));
  const AnyTensor out(device.empty<float>(8192), {64, 128});
  multiply_tile(device, a, b, out);
  expect_same(ints_of(device, out),
              tabulate(8192, [](int k) { return depth * (k / 128) * (k % 128); }));
}

TEST(Manual, ItsExportDescribesEachTensorMap) {
  const auto matrix = [](Type type, int rows, int columns) {
    return AnyTensor(placeholder(type, 1 << 16), {rows, columns});
  };
  const CompiledKernel kernel =
      compile<tile_product>(target_named("sm_90"), {.units = 256}, matrix(type_of<BF16>, 64, 200),
                            matrix(type_of<BF16>, 200, 128), matrix(type_of<F32>, 64, 128));
  ASSERT_EQ(kernel.tensor_maps.size(), 2);
  const CompiledKernel::TensorMap& right = kernel.tensor_maps[1];
  EXPECT_EQ(right.buffer, 1);
  EXPECT_EQ(right.swizzle_bytes, 128);
  EXPECT_THAT(right.box, testing::ElementsAre(64, 64));
  EXPECT_TRUE(right.extents[0].is_scalar);
  EXPECT_EQ(kernel.scalars.at(right.extents[0].value).bits, 200);
  EXPECT_FALSE(right.strides[1].is_scalar);
  EXPECT_EQ(right.strides[1].value, 1);
  EXPECT_EQ(kernel.fields.back().kind, CompiledKernel::Field::Kind::tensor_map);
  EXPECT_THAT(kernel.text, testing::HasSubstr(".target sm_90a"));
  EXPECT_THAT(kernel.json(), testing::HasSubstr(R"("box":[64,64])"));
}

}  // namespace
}  // namespace cubist::test
