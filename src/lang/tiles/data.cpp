#include "lang/tiles/data.hpp"

#include "cubist/lang/box_copy.hpp"
#include "cubist/lang/sync.hpp"

namespace cubist::tiles {

namespace {

/// Back from the type that it is held in. A cast would saturate an infinite `E5M2`, which is the
/// upper half of an `F16`.
Handle narrowed(Handle value, Element element) {
  if (element != Element::e5m2 || value.element == element) return converted(value, element);
  const auto bits_as = [](Element to, Handle from) {
    return detail::convert(Op::bit_cast, from.type().with_element(to), use(from));
  };
  const Handle bits = bits_as(Element::u16, converted(value, Element::f16));
  return bits_as(element, converted(detail::apply(Op::shr, {use(bits), use(8)}), Element::u8));
}

}  // namespace

bool require_size(TileSize size, Location where) {
  const auto fits = [](int extent) {
    return extent == 1 || (extent > 0 && extent <= longest_extent && extent % 8 == 0);
  };
  if (fits(size.rows) && fits(size.columns)) return true;
  detail::reject(where, "each extent of a tile is 1 or a multiple of 8 up to 1,024; not " +
                            std::to_string(size.rows) + " x " + std::to_string(size.columns));
  return false;
}

// The tracer also skips device loops, so the type must be found outside them.
Type type_given_by(const PieceFunction& piece) {
  const Type type = piece({{}, {}, 1}).type();
  sync_plane();
  return type;
}

Data Data::computed(TileSize size, const PieceFunction& piece) {
  const Cube& cube = Cube::current();
  if (!cube.has_registers()) return computed(type_given_by(piece), size, piece);
  Data data{{}, size};
  cube.for_each(size, [&](const Place& place) {
    const Handle value = piece(place);
    data.type = value.type().lane();
    data.pieces.push_back(detail::make(data.type.with_width(place.width), use(value)));
  });
  return data;
}

Data Data::computed(Type type, TileSize size, const PieceFunction& piece) {
  Cube& cube = Cube::current();
  if (cube.has_registers()) return computed(size, piece);
  Data data{type, size, {}, Array(cube, type, size, false)};
  data.assign(piece);
  return data;
}

Data Data::harmless() {
  return computed({1, 1}, [](const Place&) { return zero_of(type_of<F32>); });
}

Handle Data::piece_at(int held_row, int piece) const {
  return pieces[(held_row * Cube::current().pieces(size.columns)) + piece];
}

Handle Data::read(const Place& place) const {
  const bool is_row = size.rows == 1;
  const bool is_column = size.columns == 1;
  if (!array) return piece_at(is_row ? 0 : place.held_row, is_column ? 0 : place.piece);
  const Place own{is_row ? Coordinate{} : place.row, is_column ? Coordinate{} : place.column,
                  is_column ? 1 : place.width};
  return narrowed(array->read(own, Cube::current().inside(size, own)), type.element);
}

Handle Data::read(TileSize part, const Index& row, const Index& column, const Place& place) const {
  const Place own{{row + place.row.sum()}, {column + place.column.sum()}, place.width};
  return narrowed(in_memory().read(own, Cube::current().inside(part, place)), type.element);
}

void Data::assign(const PieceFunction& piece) {
  if (is_view) {
    detail::reject(
        {},
        "this tile is a transpose of one of for_tiles, and shares its memory\n  make a tile "
        "of your own with zeros(), and assign the transpose to that");
    return;
  }
  if (array && Cube::current().has_registers()) return computed(size, piece).write_to(*array);
  Cube::current().for_each(size, [&](const Place& place) {
    if (array) {
      array->write(place, piece(place), {});
    } else {
      set(piece_at(place.held_row, place.piece), piece(place));
    }
  });
}

Data Data::copy() const {
  return computed(type, size, [&](const Place& place) { return read(place); });
}

void Data::write_to(const Array& to) const {
  const Cube& cube = Cube::current();
  if (cube.has_registers()) sync_cube();  // other units may still be reading it
  cube.for_each(size,
                [&](const Place& place) { to.write(place, read(place), cube.owned(size, place)); });
  if (to.swizzled()) fence_async();
  if (cube.has_registers()) sync_cube();
}

Array Data::staged(bool is_transposed) const {
  const Array result(Cube::current(), type, size, is_transposed);
  write_to(result);
  return result;
}

std::string Data::describe() const {
  return std::to_string(size.rows) + " x " + std::to_string(size.columns) + " of " + type.name();
}

}  // namespace cubist::tiles
