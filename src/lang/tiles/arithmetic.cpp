// Tiles as values: making, copying and assigning them, and all that works element by element.

#include <algorithm>
#include <array>
#include <utility>

#include "cubist/error.hpp"
#include "cubist/lang/control.hpp"
#include "lang/tiles/data.hpp"

namespace cubist {
namespace {

using detail::Operand;
using detail::TileAccess;
using detail::TileArgument;
using namespace tiles;
using Arguments = std::span<const TileArgument>;

Location line_of(Arguments arguments) { return arguments.front().scalar.where; }

bool broadcasts(TileSize from, TileSize to) {
  return (from.rows == 1 || from.rows == to.rows) &&
         (from.columns == 1 || from.columns == to.columns);
}

/// Nothing, once it has been rejected, if the tiles do not broadcast to one size.
std::optional<TileSize> common_size(Arguments arguments) {
  TileSize common{1, 1};
  for (const TileArgument& argument : arguments) {
    if (argument.tile == nullptr) continue;
    const TileSize size = argument.tile->size();
    common = {std::max(common.rows, size.rows), std::max(common.columns, size.columns)};
  }
  std::string all;
  bool fits = true;
  for (const TileArgument& argument : arguments) {
    if (argument.tile == nullptr) continue;
    all += (all.empty() ? "" : " and ") + data_of(*argument.tile).describe();
    fits = fits && broadcasts(argument.tile->size(), common);
  }
  if (fits) return common;
  detail::reject(
      line_of(arguments),
      "tiles of " + all + " do not broadcast\n  on each axis, their extents must be equal or 1");
  return std::nullopt;
}

Operand operand_at(const TileArgument& argument, const Place& place) {
  if (argument.tile == nullptr) return argument.scalar;
  Operand piece = use(data_of(*argument.tile).read(place));
  piece.where = argument.scalar.where;
  return piece;
}

Handle apply_at(Op op, Arguments in, const Place& place) {
  const Operand first = operand_at(in[0], place);
  if (in.size() == 1) return detail::apply(op, {first});
  const Operand second = operand_at(in[1], place);
  if (in.size() == 2) return detail::apply(op, {first, second});
  return detail::select(first, second, operand_at(in[2], place));
}

/// False, once it has been rejected, if the value's elements do not fit the tile's.
bool require_assignable(const Data& tile, const Data& value, Location where) {
  if (broadcasts(value.size, tile.size) && value.type == tile.type) return true;
  detail::reject(where, "a tile of " + value.describe() + " does not fit one of " +
                            tile.describe() + "\n  a tile keeps its size and its type");
  return false;
}

/// On a CPU it is in place where it can be, so that a long expression fits, and stays in the cache.
Data computed_from(Arguments arguments, TileSize size, const PieceFunction& piece) {
  if (Cube::current().has_registers()) return Data::computed(size, piece);
  const Type type = type_given_by(piece);
  for (const TileArgument& argument : arguments) {
    if (argument.temporary == nullptr) continue;
    const Data& spare = data_of(*argument.temporary);
    if (spare.is_view || spare.size != size ||
        spare.in_memory().held() != Array::held_type(Cube::current(), type))
      continue;
    Data result{type, size, {}, spare.array};
    result.assign(piece);
    return result;
  }
  return Data::computed(type, size, piece);
}

Tile result_of(Data data) { return TileAccess::wrap(std::move(data)); }

}  // namespace

Tile::Tile(std::unique_ptr<Data> data) : data_(std::move(data)) {}
Tile::~Tile() = default;

Tile::Tile(const Tile& other, Location where) {
  Cube::at(where);
  data_ = std::make_unique<Data>(data_of(other).copy());
}

Tile& Tile::operator=(Tile other) & {
  if (require_assignable(data_of(*this), data_of(other), {}))
    data_->assign([&](const Place& place) { return data_of(other).read(place); });
  return *this;
}

TileSize Tile::size() const { return data_of(*this).size; }
Type Tile::element_type() const { return data_of(*this).type; }

Tile TileAccess::wrap(Data data) { return Tile(std::make_unique<Data>(std::move(data))); }

Data& TileAccess::data(const Tile& tile) {
  const Cube& cube = Cube::current();
  if (tile.data_->layout != cube.layout())
    cube.refuse(
        "this tile was made under a TileScope with another method\n  store it there, and load it "
        "here");
  if (tile.data_->is_spent)
    cube.refuse(
        "this tile was given to arithmetic by std::move, and is used again\n  remove the "
        "std::move");
  return *tile.data_;
}

Tile TileAccess::full(TileSize size, Type type, const Operand& value) {
  Cube::at(value.where);
  if (!require_size(size, value.where)) return result_of(Data::harmless());
  const Handle scalar = detail::make(type.lane(), value);
  return result_of(Data::computed(type.lane(), size, [&](const Place&) { return scalar; }));
}

Tile TileAccess::indices(int count, bool of_rows, Location where) {
  Cube::at(where);
  const TileSize size = of_rows ? TileSize{count, 1} : TileSize{1, count};
  if (!require_size(size, where)) return result_of(Data::harmless());
  return result_of(Data::computed(type_of<Index>, size, [&](const Place& place) {
    return gathered(type_of<Index>.with_width(place.width), [&](int k) {
      return use((of_rows ? place.row : place.column + k).sum()).handle;
    });
  }));
}

Tile TileAccess::apply(Op op, std::initializer_list<TileArgument> arguments) {
  Cube::at(line_of(arguments));
  const std::optional<TileSize> size = common_size(arguments);
  if (!size) return result_of(Data::harmless());
  const auto is_number = [](const TileArgument& arm) {
    return arm.tile == nullptr && arm.scalar.handle.origin == detail::Origin::number;
  };
  const Arguments in(arguments);
  if (op == Op::select && is_number(in[1]) && is_number(in[2])) {
    detail::reject(line_of(in), "select needs a tile or a device value on one side, for the type");
  } else if (op == Op::select &&
             !(in[0].tile != nullptr ? in[0].tile->element_type() : in[0].scalar.handle.type())
                  .is_bool()) {
    detail::reject(line_of(in), "the condition of select is a tile of Bool, as comparisons give");
  }
  Data result =
      computed_from(in, *size, [&](const Place& place) { return apply_at(op, in, place); });
  for (const TileArgument& argument : in) {
    if (argument.temporary != nullptr) argument.temporary->data_->is_spent = true;
  }
  return result_of(std::move(result));
}

Tile TileAccess::invert(const TileArgument& tile, bool is_logical) {
  if (tile.tile != nullptr && tile.tile->element_type().is_bool() != is_logical) {
    detail::reject(tile.scalar.where, "! takes a tile of Bool, and ~ one of integers; this is of " +
                                          tile.tile->element_type().name());
  }
  return apply(Op::bit_not, {tile});
}

void TileAccess::update(Tile& tile, Op op, const TileArgument& other) {
  const Location where = other.scalar.where;
  Cube::at(where);
  if (other.tile != nullptr && !require_assignable(data_of(tile), data_of(*other.tile), where))
    return;
  const std::array arguments{TileArgument(tile, where), other};
  data_of(tile).assign([&](const Place& place) { return apply_at(op, arguments, place); });
}

Tile TileAccess::cast(const Tile& tile, Type type, Location where) {
  Cube::at(where);
  const Data& data = data_of(tile);
  return result_of(Data::computed(type.lane(), data.size, [&](const Place& place) {
    const Handle piece = data.read(place);
    return detail::convert(Op::cast, piece.type().with_element(type.element), use(piece));
  }));
}

Tile TileAccess::map(std::optional<Type> type, const detail::ElementFunction& function,
                     std::initializer_list<TileArgument> arguments) {
  const Cube& cube = Cube::at(line_of(arguments));
  const std::optional<TileSize> size = common_size(arguments);
  if (!size) return result_of(Data::harmless());
  const auto piece_at = [&](const Place& place) {
    const Mask inside = cube.inside(*size, place);
    std::vector<Handle> results;
    for (int k = 0; k < place.width; ++k) {
      std::vector<Handle> values;
      for (const TileArgument& argument : arguments)
        values.push_back(lane_of(operand_at(argument, place).handle, k));
      for (const Coordinate& position : {place.row, place.column + k})
        values.push_back(use(position.sum()).handle);
      const auto result = [&] {
        return type ? detail::convert(Op::cast, type->lane(), use(function(values)))
                    : function(values);
      };
      if (inside.is_empty()) {
        results.push_back(result());
      } else if (type) {
        results.push_back(zero_of(type->lane()));
        if_ (inside.holds()) set(results.back(), result());
      } else {
        // Past the tile's edge it gets the first position, which the user's memory is likely to
        // have.
        for (Handle& value : values) value = chosen(inside.holds(), value, zero_of(value.type()));
        results.push_back(result());
      }
    }
    return joined(results);
  };
  return result_of(type ? Data::computed(type->lane(), *size, piece_at)
                        : Data::computed(*size, piece_at));
}

}  // namespace cubist
