// Random programs of tiles give the host's results by every method. CUBIST_FUZZ_SEED and
// CUBIST_FUZZ_TILE_PROGRAMS choose the seeds.

#include <algorithm>

#include "fuzz/setting.hpp"
#include "fuzz/tile_program.hpp"
#include "support/every_device.hpp"
#include "support/run.hpp"
#include "support/tiles.hpp"

namespace cubist::fuzz {
namespace {

using test::TestTensor;

/// Small integers, in either order, and perhaps misaligned.
TestTensor random_matrix(Dice& dice, const Device& device, Type type, int rows, int columns) {
  const bool is_transposed = dice.percent(35);
  if (is_transposed) std::swap(rows, columns);
  const int margin = dice.pick({0, 0, 0, 1, 16});
  TestTensor matrix(device, type, {rows, margin + columns});
  for (double& value : matrix.values)
    value = static_cast<double>(dice.below((2 * tile_modulus) - 1)) - (tile_modulus - 1);
  Stream(device).copy(test::upload_reals(device, type, matrix.values), matrix.whole);
  matrix = matrix.sliced(1, margin, columns);
  return is_transposed ? matrix.permuted({1, 0}) : matrix;
}

void store_through(Access access, const TiledTensor<Number>& out, const Tile& tile) {
  const Coordinates position{cube_pos_x(), cube_pos_y()};
  if (access == Access::tensor) return store(out, position, tile);
  if (access == Access::view) return store(out.tensor().view(), position, tile);
  const auto write = [&](const Number& value, const Index& row, const Index& column) {
    out.tensor()[{row, column}] = value;
  };
  store({out.element_type(), out.tensor().shape(), write}, position, tile);
}

void try_seed(const Device& device, std::uint64_t seed) {
  using enum Element;
  Dice dice(seed, Edition::latest);
  const Type operand{dice.pick({f16, f16, bf16, f32, tf32, e4m3, i8})};
  Tiling tiling = dice.pick(test::tilings_for(device, operand));
  tiling.loads_to_shared = dice.percent(15);
  const TileExpression expression =
      random_tile_expression(dice, tiling.rows, operand.bytes() == 1 ? 32 : 16);

  std::vector<AnyTensor> tensors;
  std::vector<HostMatrix> inputs;
  std::string described;
  const auto extent = [&] {
    return static_cast<int>(dice.percent(70) ? 16 * dice.between(3, 12) : dice.between(1, 190));
  };
  for (int k = 0; k < tile_inputs; ++k) {
    const int rows = extent();
    const int columns = extent();
    const TestTensor input = random_matrix(
        dice, device, operand == type_of<Tf32> ? type_of<F32> : operand, rows, columns);
    const test::Reals elements = input.elements(input.tensor.shape());
    tensors.push_back(input.tensor);
    inputs.push_back({rows, columns, {elements.begin(), elements.end()}});
    described +=
        " " + input.tensor.shape().to_string() + " by " + input.tensor.strides().to_string();
  }
  const TileSize size = expression.size;
  const int rows = std::max((2 * size.rows) - dice.pick({0, 3, 8}), 1);
  const int columns = std::max(size.columns - dice.pick({0, 0, 5, 8}), 1);
  const TestTensor out = random_matrix(dice, device, {dice.pick({f32, f16, i8})}, rows, columns);
  tensors.push_back(out.tensor);
  const Access access = dice.pick({Access::tensor, Access::tensor, Access::view, Access::function});

  test::Reals expected;
  for (int cube = 0; cube < 2; ++cube) {
    const HostMatrix tile = evaluate(expression, inputs, cube, 0);
    for (int k = 0; k < std::min(size.rows, rows - (cube * size.rows)) * columns; ++k)
      expected.push_back(tile.elements[(k / columns * size.columns) + (k % columns)]);
  }
  SCOPED_TRACE("seed " + std::to_string(seed) + ": " + operand.name() + " " + tiling.name() +
               described + "\n" + to_string(expression));
  const auto kernel = [&](const test::TiledTensors& all) {
    store_through(access, all.out, evaluate(expression, all.in));
  };
  EXPECT_NO_THROW(
      out.expect_written([&] { test::run_tiles(device, tiling, {2, 1}, tensors, kernel); },
                         expected, test::Reals(expected.size())));
}

DEVICE_TEST(RandomTilePrograms, AgreeWithTheHost) {
  const std::uint64_t first = setting("CUBIST_FUZZ_SEED", 0);
  const std::uint64_t count =
      setting("CUBIST_FUZZ_TILE_PROGRAMS", test::is_software_driver(device) ? 6 : 60);
  for (std::uint64_t seed = first; seed < first + count; ++seed) try_seed(device, seed);
}

}  // namespace
}  // namespace cubist::fuzz
