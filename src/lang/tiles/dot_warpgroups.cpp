// wgmma. A product is complete when it returns: while one warpgroup waits or does its softmax, the
// others of the multiprocessor keep the tensor cores busy.

#include "cubist/lang/warpgroup.hpp"
#include "lang/tiles/dot.hpp"

namespace cubist::tiles {
namespace {

using Matrix = WarpgroupMatrix<Number>;

/// wgmma transposes only 16-bit elements, so others must be K-major.
Array operand_in_memory(const Data& tile, bool k_major_is_transposed) {
  const bool is_readable =
      tile.array && tile.array->swizzled() &&
      (tile.type.bytes() == 2 || tile.array->is_transposed() == k_major_is_transposed);
  return is_readable ? *tile.array : tile.staged(k_major_is_transposed);
}

/// Visits each piece of a matrix with the tile's piece that lies there.
void for_each_piece(Matrix& matrix, const Data& tile, int strip, const auto& visit) {
  for (int k = 0; k < matrix.size(); ++k)
    visit(detail::Access::handle(matrix[k]), tile.piece_at((2 * strip) + (k % 2), k / 2));
}

Matrix in_registers(const Data& tile, int strip) {
  Matrix matrix(tile.type, tile.size.columns);
  for_each_piece(matrix, tile, strip, set);
  return matrix;
}

TileOperand as_operand(const SharedTile& lines, bool is_transposed) {
  return is_transposed ? transposed(lines) : TileOperand(lines);
}

}  // namespace

void multiply_by_warpgroups(const Product& product) {
  const Data& a = product.a;
  constexpr int widest_matrix = 256;
  const bool is_in_registers = !a.array && a.type.bytes() == 2 && product.depth() <= widest_matrix;
  const std::optional<Array> left =
      is_in_registers ? std::nullopt : std::optional(operand_in_memory(a, false));
  const Array right = operand_in_memory(product.b, true);

  std::vector<Matrix> sums;
  std::vector<Matrix> lefts;
  for (int strip = 0; strip < product.strips(); ++strip) {
    sums.push_back(in_registers(product.sums, strip));
    if (is_in_registers) lefts.push_back(in_registers(a, strip));
  }
  {
    const trace::BoundsScope in_bounds(trace::Bounds::proved);
    const TileOperand b = as_operand(right.swizzled_tile(), right.is_transposed());
    const WarpgroupMultiplyOptions options{.accumulate = !product.is_first};
    for (int strip = 0; strip < product.strips(); ++strip) {
      if (!left) {
        warpgroup_multiply(sums[strip], lefts[strip], b, options);
        continue;
      }
      const Index first = (warpgroup_pos() * Matrix::rows()) + (strip * product.cube.strip_rows());
      const SharedTile& lines = left->swizzled_tile();
      warpgroup_multiply(sums[strip],
                         as_operand(left->is_transposed() ? lines.columns(first, Matrix::rows())
                                                          : lines.rows(first, Matrix::rows()),
                                    left->is_transposed()),
                         b, options);
    }
  }
  if (product.cube.meanwhile) product.cube.meanwhile(0, 1);
  warpgroup_wait();
  for (int strip = 0; strip < product.strips(); ++strip)
    for_each_piece(sums[strip], product.sums, strip,
                   [](Handle found, Handle own) { set(own, found); });
}

}  // namespace cubist::tiles
