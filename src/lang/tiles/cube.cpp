#include "lang/tiles/cube.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "cubist/error.hpp"
#include "cubist/lang/array.hpp"
#include "cubist/lang/control.hpp"
#include "cubist/lang/cube_shape.hpp"
#include "cubist/lang/sync.hpp"
#include "cubist/lang/warpgroup.hpp"
#include "lang/tiles/array.hpp"
#include "trace/record/record.hpp"

namespace cubist::tiles {
namespace {

thread_local Cube* innermost = nullptr;

int divide_up(int number, int by) { return (number + by - 1) / by; }

int index_of(const std::vector<int>& offsets, int offset) {
  return static_cast<int>(std::ranges::find(offsets, offset) - offsets.begin());
}

/// The sum of the bits of the unit's number, each with its weight along one axis.
Index own_offset(const FragmentMap& map, int Offset::* axis) {
  const Index unit = unit_pos_plane();
  Index sum = 0;
  for (std::size_t bit = 0; bit < map.unit_bits.size();) {
    const int weight = map.unit_bits[bit].*axis;
    std::size_t count = 1;
    while (bit + count < map.unit_bits.size() && map.unit_bits[bit + count].*axis == weight
                                                                                         << count)
      ++count;
    if (weight != 0) sum += (unit >> static_cast<int>(bit)) % (1 << count) * weight;
    bit += count;
  }
  return sum;
}

/// A device loop in which the units take neighbours.
void along(int extent, int units, const std::function<void(const Index&)>& visit) {
  for (const Index block : range(divide_up(extent, units))) {
    const Index position = (block * units) + unit_pos();
    if (extent % units == 0) {
      visit(position);
    } else {
      if_ (position < extent) visit(position);
    }
  }
}

[[noreturn]] void refuse(Location where, const std::string& message) {
  throw Error(ErrorKind::invalid_kernel, trace::to_string(where) + ": " + message);
}

}  // namespace

bool is_operand(Type type) {
  if (type.width != 1 || type.element == Element::flex32) return false;
  return type.is_float() || (type.is_integer() && type.bytes() == 1);
}

std::string error_in(const Tiling& tiling, const Target& target) {
  if (!is_operand({tiling.operand})) return "its operand is not a type that dot takes";
  if (std::min({tiling.rows, tiling.columns, tiling.depth, tiling.units, tiling.stages}) < 1)
    return "its numbers must be positive";
  if (tiling.units > target.max_units) return "the device has no cubes of so many units";
  if (tiling.method == TileMethod::loops) {
    const bool fits = tiling.units <= std::min(target.plane_size, 16) &&
                      std::has_single_bit(unsigned(tiling.units));
    return fits ? "" : "its units must be a power of two, up to 16 and the size of a plane";
  }
  if (tiling.method == TileMethod::warpgroups &&
      (!target.supports.warpgroup_products || tiling.units % warpgroup_dim != 0))
    return "it needs a device with wgmma, and whole warpgroups";
  const std::optional<FragmentMap> map = FragmentMap::of_accumulators(tiling.method, target);
  if (!map) return "the layout of this device's cooperative matrices is unknown";
  if (tiling.units % target.plane_size != 0) return "its units must be whole planes";
  const int strip = map->rows() * tiling.units / target.plane_size;
  return tiling.rows % strip == 0 ? "" : "its rows must be a multiple of " + std::to_string(strip);
}

Arena::Arena(std::size_t bytes) : bytes_(bytes), memory_(shared<U8>(bytes)) {}

std::pair<Slice<Number>, std::shared_ptr<void>> Arena::take(Type element, int count) {
  constexpr std::size_t cache_line = 64;
  const std::size_t bytes = (element.bytes() * count + cache_line - 1) / cache_line * cache_line;
  std::size_t start = 0;
  for (const auto& [taken, end] : *taken_) {
    if (start + bytes <= taken) break;
    start = end;
  }
  if (start + bytes > bytes_) {
    detail::reject({},
                   "the tiles that are alive here need " + std::to_string(start + bytes) +
                       " bytes, and the device has " + std::to_string(bytes_) +
                       " for them\n  take a smaller tiling, or fuse a long expression with map");
  }
  (*taken_)[start] = start + bytes;
  return {memory_.as<Number>(element).subslice(start / element.bytes(), count),
          {nullptr, [taken = taken_, start](void* /*nothing*/) { taken->erase(start); }}};
}

Cube::Cube(const Tiling& given, const FragmentMap& accumulators)
    : tiling(given),
      map(accumulators),
      outer_(std::exchange(innermost, this)),
      own_row_((plane_pos() * map.rows()) + own_offset(map, &Offset::row)),
      own_column_(own_offset(map, &Offset::column)) {
  if (!has_registers())
    arena = outer_ != nullptr && outer_->arena ? outer_->arena
                                               : std::make_shared<Arena>(arena_bytes(target()));
  while (run_ < 4 && std::ranges::count(map.element_bits, Offset{0, run_}) != 0) run_ *= 2;
  std::set<int> rows;
  std::set<int> columns;
  for (int element = 0; element < map.elements(); ++element) {
    rows.insert(map.offset_of(element).row);
    columns.insert(map.offset_of(element).column / run_ * run_);
  }
  row_offsets_.assign(rows.begin(), rows.end());
  column_offsets_.assign(columns.begin(), columns.end());
  if (tiling.method == TileMethod::registers)
    slab = std::make_shared<Array>(*this, type_of<F32>, TileSize{tiling.rows, slab_columns}, true);
}

Cube::~Cube() { innermost = outer_; }

Cube& Cube::at(Location where) {
  note_line(where);
  if (innermost == nullptr) {
    tiles::refuse(
        where, "tiles need a TileScope\n  start the kernel with: const TileScope scope(tiling);");
  }
  innermost->latest_line_ = where;
  if (innermost->has_registers()) detail::record(Op::whole_plane, {}, {}, 0, where);
  return *innermost;
}

void Cube::refuse(const std::string& message) const { tiles::refuse(latest_line_, message); }

Cube& Cube::current() { return innermost != nullptr ? *innermost : at({}); }

int Cube::held_rows(int rows) const {
  return rows == 1 ? 1 : divide_up(rows, strip_rows()) * static_cast<int>(row_offsets_.size());
}

int Cube::pieces(int columns) const {
  return columns == 1
             ? 1
             : divide_up(columns, map.columns()) * static_cast<int>(column_offsets_.size());
}

Coordinate Cube::row_of(int held_row) const {
  const auto each = static_cast<int>(row_offsets_.size());
  return {own_row_, (held_row / each * strip_rows()) + row_offsets_[held_row % each]};
}

Coordinate Cube::column_of(int piece) const {
  const auto each = static_cast<int>(column_offsets_.size());
  return {own_column_, (piece / each * map.columns()) + column_offsets_[piece % each]};
}

Cube::Slot Cube::slot_at(int strip, Offset offset) const {
  const int column = offset.column % map.columns();
  return {(strip * static_cast<int>(row_offsets_.size())) + index_of(row_offsets_, offset.row),
          (offset.column / map.columns() * static_cast<int>(column_offsets_.size())) +
              index_of(column_offsets_, column / run_ * run_),
          column % run_};
}

void Cube::for_each(TileSize size, const std::function<void(const Place&)>& visit) const {
  if (has_registers()) {
    for (int row = 0; row < held_rows(size.rows); ++row) {
      for (int piece = 0; piece < pieces(size.columns); ++piece) {
        visit({size.rows == 1 ? Coordinate{} : row_of(row),
               size.columns == 1 ? Coordinate{} : column_of(piece), piece_width(size.columns), row,
               piece});
      }
    }
    return;
  }
  if (size.columns == 1) {
    along(size.rows, tiling.units, [&](const Index& row) { visit({{row}, {}, 1}); });
  } else {
    for (const Index row : range(size.rows))
      along(size.columns, tiling.units, [&](const Index& column) { visit({{row}, {column}, 1}); });
  }
  sync_plane();
}

Mask Cube::inside(TileSize size, const Place& place) const {
  Mask mask;
  if (!has_registers()) return mask;
  if (size.rows > 1 && place.row.fixed >= size.rows / strip_rows() * strip_rows())
    mask.add(place.row.sum(), size.rows);
  if (size.columns > 1 && place.column.fixed >= size.columns / map.columns() * map.columns())
    mask.add(place.column.sum(), size.columns);
  return mask;
}

Mask Cube::owned(TileSize size, const Place& place) const {
  Mask mask = inside(size, place);
  if (has_registers() && size.rows == 1) mask.add(own_row_, 1);
  if (has_registers() && size.columns == 1) mask.add(own_column_, 1);
  return mask;
}

}  // namespace cubist::tiles

namespace cubist {

TileScope::TileScope(const Tiling& tiling, Location where) {
  tiles::note_line(where);
  if (const std::string error = tiles::error_in(tiling, target(where)); !error.empty())
    tiles::refuse(where, "the tiling " + tiling.name() + " does not fit: " + error);
  if (std::cmp_not_equal(cube_shape(where).volume(), tiling.units)) {
    tiles::refuse(where, "the tiling " + tiling.name() + " needs cubes of " +
                             std::to_string(tiling.units) + " units, but these have " +
                             std::to_string(cube_shape(where).volume()) +
                             "\n  launch with tiling.grid(cubes)");
  }
  cube_ = std::make_unique<tiles::Cube>(
      tiling, tiles::FragmentMap::of_accumulators(tiling.method, target(where))
                  .value_or(tiles::FragmentMap{}));
}

TileScope::~TileScope() = default;

}  // namespace cubist
