#include "lang/fragments.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cubist/lang/position.hpp"

namespace cubist::lang {
namespace {

constexpr int known_tile_size = 16;

/// Products of 8-bit floats are exact in `F16` too.
Element computed_as(MatrixUse use, Element element, const Target& target) {
  if (use == MatrixUse::accumulator) {
    const bool sums_integers = element == Element::i32 && target.has(Feature::int8_matrices);
    return sums_integers ? Element::i32 : Element::f32;
  }
  const bool widens = !target.has(Feature::fp8_matrices) && target.has(Feature::f16_matrices);
  return is_fp8({element}) && widens ? Element::f16 : element;
}

bool describes_split_rows(const MatrixTiles::Bits& bits, int size, int plane_size) {
  MatrixTiles::Bits expected{};
  std::size_t next = 0;
  const int run = size * size / plane_size;
  for (const auto& [count, step] : {std::pair{size, size}, {size / run, run}, {run, 1}}) {
    for (int k = 1; k < count; k *= 2) expected.at(next++) = static_cast<std::uint8_t>(k * step);
  }
  return plane_size > size && bits == expected;
}

template <class T>
Point<T> oriented(bool is_transposed, const T& outer, const T& inner) {
  return is_transposed ? Point<T>{inner, outer} : Point<T>{outer, inner};
}

}  // namespace

FragmentLayout FragmentLayout::known(MatrixUse use, Element element, const Target& target) {
  const int plane = target.plane_size;
  // The emulation needs at least twice as many units along the outer axis as along the inner one.
  const int inner_units = std::clamp(plane / (plane <= 8 ? 4 : 8), 1, 4);
  element = lang::computed_as(use, element, target);
  const bool sums = use == MatrixUse::accumulator;
  const int run = sums ? 2 : 4 / static_cast<int>(Type{element}.bytes());
  const auto [rows, columns] = oriented(use == MatrixUse::right, known_tile_size,
                                        sums ? known_tile_size : 2 * run * inner_units);
  return {use, element, false, rows, columns, plane / inner_units, inner_units, run};
}

FragmentLayout FragmentLayout::of(MatrixUse use, Element element) {
  FragmentLayout layout = known(use, element, target());
  const MatrixTiles& tiles = target().matrix_tiles;
  const Type computed{layout.computed_as};
  if (!tiles.opaque || (use != MatrixUse::accumulator && !has_matrix_products(target(), computed)))
    return layout;
  const bool sums = use == MatrixUse::accumulator;
  const int depth = computed.bytes() == 1 ? tiles.byte_depth : tiles.depth;
  const auto [rows, columns] =
      oriented(layout.is_transposed(), tiles.size, sums ? tiles.size : depth);
  layout.copies = sums ? 1 : tiles.operand_copies;
  layout.is_opaque = true;
  layout.rows = rows;
  layout.columns = columns;
  if (sums || (use == MatrixUse::left && computed.bytes() == 2)) {
    layout.splits_rows = describes_split_rows(sums ? tiles.accumulator_bits : tiles.left_bits,
                                              tiles.size, target().plane_size);
  }
  return layout;
}

detail::TileImmediate FragmentLayout::immediate(MatrixOrder order) const {
  return {.use = static_cast<std::uint8_t>(use),
          .column_major = static_cast<std::uint8_t>(order),
          .rows = static_cast<std::uint16_t>(rows),
          .columns = static_cast<std::uint16_t>(columns)};
}

Point<Index> FragmentLayout::unit_offset() const {
  const Index unit = unit_pos_plane();
  return oriented<Index>(is_transposed(), unit / inner_units, unit % inner_units * run);
}

Point<int> FragmentLayout::lane_offset(int lane) const {
  const int repeats = outer_extent() / outer_units;
  return oriented(is_transposed(), lane / run % repeats * outer_units,
                  (lane / run / repeats * run * inner_units) + (lane % run));
}

// Loads a tile in which each element is its own coordinate: with a stride of 0, from 0, 1, 2 ...
Vec<Index> FragmentLayout::ask_driver(bool for_rows, Location where) const {
  std::vector<detail::Handle> numbers;
  for (int k = 0; k < std::max({rows, columns, known_tile_size}); ++k)
    numbers.push_back(detail::number(k));
  const detail::Operand table{detail::constant_table({computed_as}, numbers, where), where};
  const detail::Operand zero = detail::operand(0, where);
  const auto order = for_rows ? MatrixOrder::column_major : MatrixOrder::row_major;
  return cast<Index>(detail::Access::wrap<Vec<Number>>(
      detail::record(detail::Op::matrix_load, {computed_as, lanes()}, {table, zero, zero},
                     immediate(order).pack(), where)));
}

Fragments::Fragments(Type type, const FragmentLayout& layout, int rows, int columns)
    : type(type), layout(layout), rows(rows), columns(columns) {
  const int count = tiles_down() * tiles_across();
  values.reserve(count);
  for (int k = 0; k < count; ++k) values.emplace_back(type.with_width(layout.lanes()), 0);
}

Point<int> Fragments::origin(int element) const {
  const int tile = element / layout.lanes();
  return {tile / tiles_across() * layout.rows, tile % tiles_across() * layout.columns};
}

Point<int> Fragments::fixed_offset(int element) const {
  const Point<int> start = origin(element);
  if (layout.is_opaque) return start;
  const Point<int> within = layout.lane_offset(element % layout.lanes());
  return {start.row + within.row, start.column + within.column};
}

int Fragments::element_at(Point<int> position) const {
  const int tile =
      (position.row / layout.rows * tiles_across()) + (position.column / layout.columns);
  const auto [outer, inner] = oriented(layout.is_transposed(), position.row % layout.rows,
                                       position.column % layout.columns);
  const int repeats = layout.outer_extent() / layout.outer_units;
  const int which_run =
      (inner / (layout.run * layout.inner_units) * repeats) + (outer / layout.outer_units);
  return (tile * layout.lanes()) + (which_run * layout.run) + (inner % layout.run);
}

std::vector<Point<Index>> Fragments::unit_offsets(Location where) const {
  if (!layout.is_opaque) return std::vector(layout.lanes(), layout.unit_offset());
  std::vector<Point<Index>> offsets;
  offsets.reserve(layout.lanes());
  if (layout.splits_rows) {
    const Index row = unit_pos_plane() % layout.rows;
    const Index first = unit_pos_plane() / layout.rows * layout.lanes();
    for (int lane = 0; lane < layout.lanes(); ++lane) offsets.push_back({row, first + lane});
    return offsets;
  }
  const Vec<Index> down = layout.ask_driver(true, where);
  const Vec<Index> across = layout.ask_driver(false, where);
  for (int lane = 0; lane < layout.lanes(); ++lane) offsets.push_back({down[lane], across[lane]});
  return offsets;
}

std::string Fragments::describe() const {
  static constexpr std::array uses{"a left", "a right", "an accumulator"};
  return std::string(uses[static_cast<std::size_t>(layout.use)]) + " PlaneMatrix<" + type.name() +
         "> of " + std::to_string(rows) + " x " + std::to_string(columns);
}

void require_whole_plane(Location where) {
  detail::record(detail::Op::whole_plane, {}, {}, 0, where);
}

}  // namespace cubist::lang
