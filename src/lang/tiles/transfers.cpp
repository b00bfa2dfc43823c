// Loads and stores of single tiles.

#include <array>

#include "cubist/lang/control.hpp"
#include "cubist/lang/math.hpp"
#include "cubist/lang/sync.hpp"
#include "lang/tiles/movement.hpp"
#include "lang/tiles/window.hpp"

namespace cubist {
namespace {

using namespace tiles;

struct Run {
  Index column;
  Handle lanes;
};

/// Neighbouring units trade every other run, so that each has half as many of twice the width.
std::vector<Run> widened(const std::vector<Run>& runs, int distance) {
  const Bool is_high = (unit_pos_plane() & distance) != 0;
  std::vector<Run> wide;
  for (std::size_t k = 0; k < runs.size(); k += 2) {
    const Run& first = runs[k];
    const Run& second = runs[k + 1];
    const Handle received = exchanged(chosen(is_high, first.lanes, second.lanes), distance);
    const Handle low = chosen(is_high, received, first.lanes);
    wide.push_back({select(is_high, second.column - int{first.lanes.width}, first.column),
                    joined(std::array{low, chosen(is_high, second.lanes, received)})});
  }
  return wide;
}

/// An accumulator's pieces of narrow elements fill only half a sector between the units of a row.
void store_in_wide_runs(const Cube& cube, const Window& window, const Data& tile, Element element) {
  const int columns = tile.size.columns;
  for (int held_row = 0; held_row < cube.held_rows(tile.size.rows); ++held_row) {
    Place place{cube.row_of(held_row), {}, cube.piece_width(columns), held_row};
    std::vector<Run> runs;
    for (place.piece = 0; place.piece < cube.pieces(columns); ++place.piece) {
      const Handle piece = tile.piece_at(held_row, place.piece);
      runs.push_back({cube.column_of(place.piece).sum(),
                      detail::convert(Op::cast, piece.type().with_element(element), use(piece))});
    }
    for (std::size_t bit = 0; bit < cube.map.unit_bits.size() && runs.size() % 2 == 0; ++bit) {
      const int width = runs[0].lanes.width;
      if (width >= window.widest() || cube.map.unit_bits[bit] != Offset{0, width}) break;
      runs = widened(runs, 1 << bit);
    }
    const Mask mask = cube.inside({tile.size.rows, 1}, place);
    for (const Run& run : runs) window.write_line(place.row, {run.column}, run.lanes, mask);
  }
}

/// On a CPU, for a tile that an edge cuts. Only the end of each row takes a masked store.
void store_rows_inside(const Cube& cube, const Window& window, const Data& tile) {
  const int units = cube.tiling.units;
  const Window inside = window.unmasked();
  const auto store_at = [&](const Index& row, const Index& first) {
    const Place place{{row}, {first + unit_pos()}, 1};
    inside.write(place, tile.read(place), {});
  };
  const Data::Filled filled = window.filled();
  const Index columns = min(filled.columns, tile.size.columns);
  const Index whole = columns / units * units;
  for (const Index row : range(min(filled.rows, tile.size.rows))) {
    for (const Index first : range(0, whole, units)) store_at(row, first);
    if_ (whole + unit_pos() < columns) store_at(row, whole);
  }
  sync_plane();
}

Data loaded(Cube& cube, const TileSource& source, TileSize size, const detail::At& position) {
  const Window window(source, size, tile_position(position));
  if (!cube.has_registers()) {
    const Array array(cube, source.type, size, window.is_transposed());
    window.copy_in_loops(array);
    return {source.type, size, {}, with_dense_rows(array)};
  }
  const bool is_for_shared =
      cube.tiling.loads_to_shared && size.rows == cube.tiling.rows && size.columns != 1;
  // FMAs read a left operand in vectors of rows.
  const bool transposes = cube.tiling.method == TileMethod::registers;
  if (is_for_shared && is_addressable(source) && window.is_transposed() == transposes)
    return {source.type, size, {}, copied_to_shared(cube, {source, size, position, true})};
  Data tile = Data::computed(
      size, [&](const Place& place) { return window.read(place, cube.inside(size, place)); });
  if (!is_for_shared) return tile;
  return {tile.type, size, {}, tile.staged(transposes)};
}

/// Each unit already has its elements of such a part, and only chooses among its registers.
Data chosen_columns(const Cube& cube, const Data& whole, TileSize size, const Coordinates& at) {
  const int pieces = cube.pieces(size.columns);
  return Data::computed(size, [&](const Place& place) {
    Handle value = zero_of(whole.type.with_width(place.width));
    for (int part = 0; part < whole.size.columns / size.columns; ++part) {
      value = chosen((at[0] == 0) & (at[1] == part),
                     whole.piece_at(place.held_row, (part * pieces) + place.piece), value);
    }
    return value;
  });
}

Data part_in_memory(const Data& whole, TileSize size, const Coordinates& at) {
  const Bool exists =
      (at[0] < whole.size.rows / size.rows) & (at[1] < whole.size.columns / size.columns);
  const Index row = select(exists, at[0], 0) * size.rows;
  const Index column = select(exists, at[1], 0) * size.columns;
  return Data::computed(whole.type, size, [&](const Place& place) {
    const Handle value = whole.read(size, row, column, place);
    return chosen(exists, value, zero_of(value.type()));
  });
}

}  // namespace

Tile load(const Tile& tile, TileSize size, const detail::At& position) {
  const Cube& cube = Cube::at(position.where);
  const Data& whole = data_of(tile);
  if (!require_size(size, position.where)) return detail::TileAccess::wrap(Data::harmless());
  if (whole.size.rows % size.rows != 0 || whole.size.columns % size.columns != 0) {
    detail::reject(position.where, "a tile of " + whole.describe() + " has no parts of " +
                                       std::to_string(size.rows) + " x " +
                                       std::to_string(size.columns) +
                                       "\n  each extent of a part must divide the tile's");
    return detail::TileAccess::wrap(Data::harmless());
  }
  const Coordinates at = tile_position(position);
  if (whole.array) return detail::TileAccess::wrap(part_in_memory(whole, size, at));
  if (size.rows == whole.size.rows && size.columns % cube.map.columns() == 0)
    return detail::TileAccess::wrap(chosen_columns(cube, whole, size, at));
  return detail::TileAccess::wrap(
      part_in_memory({whole.type, whole.size, {}, whole.staged(false)}, size, at));
}

Tile load(const TileSource& source, TileSize size, const detail::At& position) {
  Cube& cube = Cube::at(position.where);
  if (!require_size(size, position.where)) return detail::TileAccess::wrap(Data::harmless());
  // No one can tell which unit stored an element, or will.
  if (may_change(source)) sync_storage(position.where);
  Data tile = loaded(cube, source, size, position);
  if (may_change(source)) sync_storage(position.where);
  return detail::TileAccess::wrap(std::move(tile));
}

void store(const TileTarget& target, const detail::At& position, const Tile& tile) {
  const Cube& cube = Cube::at(position.where);
  const Data& data = data_of(tile);
  const TileSize size = data.size;
  const Window window(target, size, tile_position(position));
  const auto store_in = [&](const Window& to) {
    cube.for_each(size, [&](const Place& place) {
      to.write(place, data.read(place), cube.owned(size, place));
    });
  };
  if (!cube.has_registers() && is_addressable(target)) {
    if_ (window.is_whole()) {
      store_in(window.unmasked());
    } else {
      size.columns == 1 ? store_in(window) : store_rows_inside(cube, window, data);
    }
  } else if (!data.array && !window.is_transposed() && size.rows > 1 &&
             size.columns % cube.map.columns() == 0 &&
             target.type.bytes() * cube.piece_width(size.columns) < 8) {
    store_in_wide_runs(cube, window, data, target.type.element);
  } else {
    store_in(window);
  }
}

}  // namespace cubist
