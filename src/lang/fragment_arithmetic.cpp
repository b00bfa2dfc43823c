// MMA, changes of fragment layout and row reductions of plane matrices, and their emulation.

#include <algorithm>
#include <optional>
#include <span>

#include "cubist/lang/plane.hpp"
#include "cubist/lang/sync.hpp"
#include "lang/fragments.hpp"

namespace cubist::lang {
namespace {

using detail::Op;

/// Holds a block of 16 x 16 words, or of 32 x 32 bytes.
Slice<Number> plane_scratch(Type type, Location where) {
  constexpr std::uint64_t bytes = 1024;
  return detail::Access::wrap<Slice<Number>>(
      detail::record(Op::plane_scratch, type, {}, bytes, where));
}

Fragments with_type(const Fragments& tiles, Type type) {
  Fragments result(type, tiles.layout, tiles.rows, tiles.columns);
  for (std::size_t k = 0; k < tiles.values.size(); ++k)
    result.values[k] = cast(type, tiles.values[k]);
  return result;
}

bool hold_the_same(const FragmentLayout& a, const FragmentLayout& b) {
  if (a.is_opaque != b.is_opaque) return false;
  if (a.splits_rows && b.splits_rows) return true;
  if (a.is_opaque)
    return a.use == b.use && (a.use == MatrixUse::accumulator ||
                              Type{a.computed_as}.bytes() == Type{b.computed_as}.bytes());
  return a.is_transposed() == b.is_transposed() && a.run == b.run;
}

void move_through_memory(Fragments& to, const Fragments& from, Location where) {
  const int rows = std::max({16, to.layout.rows, from.layout.rows});
  const int columns = std::max({16, to.layout.columns, from.layout.columns});
  const Slice<Number> scratch = plane_scratch(from.type, where);
  const auto each_in_block = [&](auto& tiles, Point<int> block, const auto& move) {
    const std::vector<Point<Index>> offsets = tiles.unit_offsets(where);
    for (int k = 0; k < tiles.size(); ++k) {
      const Point<int> fixed = tiles.fixed_offset(k);
      if (fixed.row / rows != block.row || fixed.column / columns != block.column) continue;
      const Point<Index>& own = offsets[k % tiles.layout.lanes()];
      move(tiles[k], scratch[(own.row * columns) + own.column +
                             ((fixed.row % rows * columns) + (fixed.column % columns))]);
    }
    sync_plane(where);
  };
  for (int down = 0; down < from.rows / rows; ++down) {
    for (int across = 0; across < from.columns / columns; ++across) {
      each_in_block(from, {down, across}, [](const Number& x, Number& place) { place = x; });
      each_in_block(to, {down, across}, [](Number& x, const Number& place) { x = place; });
    }
  }
}

Fragments with_layout(const Fragments& tiles, const FragmentLayout& layout, Location where) {
  Fragments result(tiles.type, layout, tiles.rows, tiles.columns);
  if (!hold_the_same(tiles.layout, layout)) {
    move_through_memory(result, tiles, where);
  } else if (tiles.layout.lanes() == layout.lanes()) {
    result.values = tiles.values;
  } else {
    for (int k = 0; k < result.size(); ++k)
      result[k] = tiles[tiles.element_at(result.fixed_offset(k))];
  }
  return result;
}

void multiply_by_instructions(Fragments& sums, const Fragments& left, const Fragments& right,
                              Location where) {
  detail::TileImmediate shape = sums.layout.immediate({});
  shape.depth = static_cast<std::uint16_t>(left.layout.columns);
  const auto factor = [&](const Fragments& tiles, int down, int across) {
    const Vec<Number>& tile = tiles.tile(down, across);
    const Type type{tiles.layout.computed_as};
    return type == tiles.type ? detail::operand(tile, where)
                              : detail::operand(cast(type, tile), where);
  };
  for (int k = 0; k < left.tiles_across(); ++k) {
    for (int down = 0; down < sums.tiles_down(); ++down) {
      for (int across = 0; across < sums.tiles_across(); ++across) {
        Vec<Number>& sum = sums.tile(down, across);
        sum = detail::Access::wrap<Vec<Number>>(detail::record(
            Op::matrix_multiply, sum.type(),
            {factor(left, down, k), factor(right, k, across), detail::operand(sum, where)},
            shape.pack(), where));
      }
    }
  }
}

/// The hardware ignores the bits that a `Tf32` should not have.
Fragments widened(const Fragments& factor, Type type) {
  Fragments wide = with_type(factor, type);
  if (factor.type.element != Element::tf32) return wide;
  constexpr unsigned kept = ~0U << detail::format_of(Element::tf32).padding_bits;
  for (Vec<Number>& tile : wide.values) tile = bit_cast(type, bit_cast<Vec<U32>>(tile) & kept);
  return wide;
}

/// Emulates MMA as outer products: for each k, a unit fetches the operands of its rows and columns
/// by shuffles.
void multiply_by_shuffles(Fragments& sums, const Fragments& left, const Fragments& right) {
  const FragmentLayout& layout = sums.layout;
  const Point<Index> own = layout.unit_offset();
  std::vector<Number> totals;
  totals.reserve(sums.size());
  for (int k = 0; k < sums.size(); ++k) totals.push_back(sums[k]);

  for (int step = 0; step < left.columns; ++step) {
    const int holder = step / left.layout.run % layout.inner_units;
    std::vector<Number> of_rows;
    std::vector<std::optional<Number>> of_columns(sums.columns);
    of_rows.reserve(sums.rows / layout.outer_units);
    for (int row = 0; row < sums.rows; row += layout.outer_units) {
      of_rows.push_back(plane_shuffle(left[left.element_at({row, step})],
                                      (own.row * layout.inner_units) + holder));
    }
    for (int k = 0; k < sums.size(); ++k) {
      const auto [row, column] = sums.fixed_offset(k);
      std::optional<Number>& factor = of_columns[column];
      if (!factor) {
        const Index outer = own.column + (column % layout.outer_units);
        factor.emplace(plane_shuffle(right[right.element_at({step, column})],
                                     (outer * layout.inner_units) + holder));
      }
      totals[k] += of_rows[row / layout.outer_units] * *factor;
    }
  }
  for (int k = 0; k < sums.size(); ++k) sums[k] = totals[k];
}

Number combined(Op op, const Number& a, const Number& b) {
  return detail::lanewise<Number>(op, {}, a, b);
}

/// Each unit has combined its elements across the tiles. One unit for each row finishes the job.
void finish_opaque_rows(std::span<Number> totals, const Fragments& sums, Op op, Location where) {
  const int size = sums.layout.rows;
  const Slice<Number> scratch = plane_scratch(sums.type, where);
  const std::vector<Point<Index>> offsets = sums.unit_offsets(where);
  for (std::size_t k = 0; k < totals.size(); ++k)
    scratch[(offsets[k].column * size) + offsets[k].row] = totals[k];
  sync_plane(where);
  const Index row = unit_pos_plane() % size;
  Number total = scratch[row];
  for (int column = 1; column < size; ++column)
    total = combined(op, total, scratch[row + (column * size)]);
  sync_plane(where);
  for (std::size_t k = 0; k < totals.size(); ++k) totals[k] = plane_shuffle(total, offsets[k].row);
}

}  // namespace

void multiply_tiles(Fragments& sums, const Fragments& left, const Fragments& right,
                    Location where) {
  if (has_matrix_products(target(), {left.layout.computed_as}))
    return multiply_by_instructions(sums, left, right, where);
  const Fragments wide_left = widened(left, sums.type);
  const Fragments wide_right = widened(right, sums.type);
  if (!sums.layout.is_opaque) return multiply_by_shuffles(sums, wide_left, wide_right);
  Fragments known = with_layout(
      sums, FragmentLayout::known(MatrixUse::accumulator, sums.type.element, target()), where);
  multiply_by_shuffles(known, wide_left, wide_right);
  move_through_memory(sums, known, where);
}

// The narrower type is the one that moves.
Fragments convert_tiles(const Fragments& tiles, Type type, const FragmentLayout& layout,
                        Location where) {
  if (type.bytes() < tiles.type.bytes()) return with_layout(with_type(tiles, type), layout, where);
  return with_type(with_layout(tiles, layout, where), type);
}

int held_row_of(const Fragments& sums, int element) {
  const FragmentLayout& layout = sums.layout;
  const int row = sums.fixed_offset(element).row;
  if (!layout.is_opaque) return row / layout.outer_units;
  if (layout.splits_rows) return row / layout.rows;
  return (row / layout.rows * layout.lanes()) + (element % layout.lanes());
}

std::vector<Number> reduce_tile_rows(const Fragments& sums, Op op, Location where) {
  const FragmentLayout& layout = sums.layout;
  std::vector<Number> totals;
  totals.reserve(held_row_of(sums, sums.size() - 1) + 1);
  for (int k = 0; k < sums.size(); ++k) {
    const auto row = static_cast<std::size_t>(held_row_of(sums, k));
    if (row == totals.size()) {
      totals.push_back(sums[k]);
    } else {
      totals[row] = combined(op, totals[row], sums[k]);
    }
  }
  if (layout.is_opaque && !layout.splits_rows) {
    for (std::size_t first = 0; first < totals.size(); first += layout.lanes())
      finish_opaque_rows(std::span(totals).subspan(first, layout.lanes()), sums, op, where);
    return totals;
  }
  const int nearest = layout.splits_rows ? layout.rows : 1;
  const int end = layout.splits_rows ? target().plane_size : layout.inner_units;
  for (Number& total : totals) {
    for (int distance = nearest; distance < end; distance *= 2)
      total = combined(op, total, plane_shuffle_xor(total, distance));
  }
  return totals;
}

}  // namespace cubist::lang
