// What moves elements between units: row reductions and transposes.

#include "lang/tiles/movement.hpp"

#include <limits>

#include "cubist/lang/control.hpp"
#include "cubist/lang/plane.hpp"
#include "cubist/lang/sync.hpp"
#include "lang/tiles/data.hpp"

namespace cubist::tiles {
namespace {

Handle combined(Op op, Handle a, Handle b) { return detail::apply(op, {use(a), use(b)}); }

Handle identity_of(Op op, Type type) {
  if (op == Op::add) return zero_of(type);
  if (type.is_float()) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    return detail::operand(cast(type, op == Op::min ? infinity : -infinity), {}).handle;
  }
  using Limits = std::numeric_limits<Int>;
  return detail::operand(op == Op::min ? Limits::max(type) : Limits::min(type), {}).handle;
}

Data reduce_in_registers(const Cube& cube, const Data& tile, Op op) {
  const int columns = tile.size.columns;
  return Data::computed({tile.size.rows, 1}, [&](const Place& of_result) {
    std::optional<Handle> lanes;
    for (int piece = 0; piece < cube.pieces(columns); ++piece) {
      const Place place{of_result.row, cube.column_of(piece), cube.piece_width(columns),
                        of_result.held_row, piece};
      Handle value = tile.read(place);
      if (const Mask mask = cube.inside({1, columns}, place); !mask.is_empty())
        value = chosen(mask.holds(), value, identity_of(op, tile.type));
      lanes = lanes ? combined(op, *lanes, value) : value;
    }
    const Handle own = lanes.value_or(Handle{});
    Handle total = lane_of(own, 0);
    for (int k = 1; k < own.width; ++k) total = combined(op, total, lane_of(own, k));
    for (std::size_t bit = 0; bit < cube.map.unit_bits.size(); ++bit) {
      if (cube.map.unit_bits[bit].column != 0)
        total = combined(op, total, exchanged(total, 1 << bit));
    }
    return total;
  });
}

Data reduce_in_loops(Cube& cube, const Data& tile, Op op) {
  const int units = cube.tiling.units;
  const TileSize size{tile.size.rows, 1};
  const Array result(cube, tile.type, size, false);
  for (const Index row : range(size.rows)) {
    Handle total = identity_of(op, tile.type);
    for (const Index block : range(tile.size.columns / units)) {
      set(total, combined(op, total, tile.read({{row}, {(block * units) + unit_pos()}, 1})));
    }
    if (const int rest = tile.size.columns % units; rest != 0) {
      if_ (unit_pos() < rest)
        set(total,
            combined(op, total, tile.read({{row}, {unit_pos() + (tile.size.columns - rest)}, 1})));
    }
    for (int distance = 1; distance < units; distance *= 2)
      total = combined(op, total, exchanged(total, distance));
    if_ (unit_pos() == 0) result.write_line({row}, {}, total);
  }
  sync_plane();
  return {tile.type, size, {}, result};
}

/// Each unit has one column of a square, and gets that row instead.
void transpose_square(std::vector<Handle>& rows) {
  const auto count = static_cast<int>(rows.size());
  for (int distance = 1; distance < count; distance *= 2) {
    const Bool is_high = (unit_pos() & distance) != 0;
    for (int low = 0; low < count; ++low) {
      if ((low & distance) != 0) continue;
      Handle& first = rows[low];
      Handle& second = rows[low + distance];
      const Handle received = exchanged(chosen(is_high, first, second), distance);
      first = chosen(is_high, received, first);
      second = chosen(is_high, second, received);
    }
  }
}

}  // namespace

Array with_dense_rows(const Array& array) {
  if (!array.is_transposed()) return array;
  Cube& cube = Cube::current();
  const int units = cube.tiling.units;
  const TileSize size{array.length(), array.lines()};
  const Array result(cube, array.held(), size, false);
  if (size.rows % units != 0 || size.columns % units != 0) {
    cube.for_each(size,
                  [&](const Place& place) { result.write(place, array.read(place, {}), {}); });
    return result;
  }
  for (const Index column : range(0, size.columns, units)) {
    for (const Index row : range(0, size.rows, units)) {
      std::vector<Handle> square;
      for (int k = 0; k < units; ++k)
        square.push_back(array.read_line({column, k}, {row + unit_pos()}, 1));
      transpose_square(square);
      for (int k = 0; k < units; ++k) result.write_line({row, k}, {column + unit_pos()}, square[k]);
    }
  }
  sync_plane();
  return result;
}

}  // namespace cubist::tiles

namespace cubist {

Tile detail::TileAccess::reduce_rows(const Tile& tile, Op op, Location where) {
  tiles::Cube& cube = tiles::Cube::at(where);
  const tiles::Data& data = tiles::data_of(tile);
  require(data.type, Family::number, where);
  if (data.size.columns == 1 || data.type.is_bool()) return wrap(data.copy());
  return wrap(cube.has_registers() ? tiles::reduce_in_registers(cube, data, op)
                                   : tiles::reduce_in_loops(cube, data, op));
}

Tile transposed(const Tile& tile, Location where) {
  const tiles::Cube& cube = tiles::Cube::at(where);
  const tiles::Data& data = tiles::data_of(tile);
  tiles::Data result{
      .type = data.type, .size = {data.size.columns, data.size.rows}, .is_view = data.is_view};
  if (data.is_view) {
    result.array = data.in_memory().transposed();
    if (data.filled) result.filled.emplace(data.filled->columns, data.filled->rows);
  } else {
    result.array = cube.has_registers() ? data.staged(false).transposed()
                                        : with_dense_rows(data.in_memory().transposed());
  }
  return detail::TileAccess::wrap(std::move(result));
}

}  // namespace cubist
