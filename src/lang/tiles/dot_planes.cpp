// `mma.sync` and cooperative matrices, through the fragments of plane matrices.

#include "lang/fragments.hpp"
#include "lang/tiles/dot.hpp"

namespace cubist::tiles {
namespace {

using lang::FragmentLayout;
using lang::Fragments;

/// Visits each element of some fragments with that of the tile which lies there. They are one
/// plane's part of a strip, from a column on.
void for_each_element(Fragments& fragments, const FragmentMap& map, const Data& tile, int strip,
                      int first_column, const auto& visit) {
  for (int k = 0; k < fragments.size(); ++k) {
    const Offset within = map.offset_of(k % map.elements());
    const Offset offset{within.row, first_column + fragments.origin(k).column + within.column};
    visit(detail::Access::handle(fragments[k]),
          tile.lane_at(Cube::current().slot_at(strip, offset)));
  }
}

Fragments loaded(const Array& array, MatrixUse use, TileSize size, const Index& row,
                 const Index& column) {
  const Type type = array.held();
  Fragments fragments(type, FragmentLayout::of(use, type.element), size.rows, size.columns);
  const trace::BoundsScope in_bounds(trace::Bounds::proved);
  lang::load_tiles(fragments,
                   array.is_transposed() ? array.from(column, row) : array.from(row, column),
                   array.stride(),
                   array.is_transposed() ? MatrixOrder::column_major : MatrixOrder::row_major, {});
  return fragments;
}

/// The left operand's map, if each unit already holds the elements that it needs of it.
std::optional<FragmentMap> map_in_registers(const Product& product) {
  const Data& a = product.a;
  const std::optional<FragmentMap> map = FragmentMap::of_left_operands(target());
  const bool is_emulated_on_opaque =
      target().matrix_tiles.opaque && !has_matrix_products(target(), a.type);
  const bool matches = !a.array && a.type.bytes() == 2 && !is_emulated_on_opaque && map &&
                       map->unit_bits == product.cube.map.unit_bits;
  return matches ? map : std::nullopt;
}

}  // namespace

void multiply_by_planes(const Product& product) {
  const Cube& cube = product.cube;
  const Data& a = product.a;
  const std::optional<FragmentMap> left_map = map_in_registers(product);
  std::optional<Array> left;
  if (!left_map) {
    // A plane's rows of 8-bit elements may start within 16 bytes.
    const bool is_readable = a.array && (a.type.bytes() > 1 || !a.array->is_transposed());
    left = is_readable ? *a.array : a.staged(false);
  }
  const Array right =
      product.b.array ? *product.b.array : product.b.staged(product.b.type.bytes() != 2);

  const Type sum_type = product.sums.type;
  const int rows = cube.map.rows();
  const int columns = product.b.size.columns;
  std::vector<Fragments> sums;
  for (int strip = 0; strip < product.strips(); ++strip) {
    sums.emplace_back(sum_type, FragmentLayout::of(MatrixUse::accumulator, sum_type.element), rows,
                      columns);
    for_each_element(sums.back(), cube.map, product.sums, strip, 0, set);
  }
  const int step = least_depth(a.type);
  const auto left_at = [&](int strip, int k) {
    if (left)
      return loaded(*left, MatrixUse::left, {rows, step},
                    (plane_pos() * rows) + (strip * cube.strip_rows()), k);
    Fragments own(a.type, FragmentLayout::of(MatrixUse::left, a.type.element), rows, step);
    for_each_element(own, left_map.value_or(FragmentMap{}), a, strip, k, set);
    return own;
  };
  for (int k = 0; k < product.depth(); k += step) {
    const Fragments b = loaded(right, MatrixUse::right, {step, columns}, k, 0);
    for (int strip = 0; strip < product.strips(); ++strip)
      lang::multiply_tiles(sums[strip], left_at(strip, k), b, {});
    if (cube.meanwhile) cube.meanwhile(k / step, product.depth() / step);
  }
  for (int strip = 0; strip < product.strips(); ++strip)
    for_each_element(sums[strip], cube.map, product.sums, strip, 0,
                     [](Handle found, Handle own) { set(own, found); });
}

}  // namespace cubist::tiles
