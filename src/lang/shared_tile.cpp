// Tiles in the swizzled layout that TMA writes and wgmma reads. A tile is a row of *panels*, each
// one span of the swizzle wide: 32, 64 or 128 bytes.

#include "cubist/lang/shared_tile.hpp"

#include <algorithm>
#include <bit>
#include <string>

#include "cubist/lang/array.hpp"
#include "lang/swizzle.hpp"

namespace cubist {
namespace {

int element_bytes(const TileShape& shape) { return static_cast<int>(shape.element.bytes()); }

/// A shape that a tile cannot have is rejected, and a harmless one takes its place.
TileShape checked(const TileShape& shape, Location where) {
  constexpr int longest = 2040;  // the IR holds the rows in 8 bits, as groups of 8
  if (shape.element.width == 1 && !shape.element.is_bool() && shape.rows > 0 &&
      shape.rows <= longest && shape.rows % 8 == 0 && shape.columns > 0 &&
      shape.columns <= 1 << 16 && shape.columns * element_bytes(shape) % 32 == 0) {
    return shape;
  }
  detail::reject(where,
                 "a SharedTile holds numbers, in a multiple of 8 rows up to 2,040, each of "
                 "a multiple of 32 bytes; not " +
                     std::to_string(shape.rows) + " by " + std::to_string(shape.columns) + " of " +
                     shape.element.name());
  return {{Element::f32}, 8, 8};
}

int panel_columns_of(const TileShape& shape) {
  const auto row_bytes = static_cast<unsigned>(shape.columns * element_bytes(shape));
  return std::min(128, 1 << std::countr_zero(row_bytes)) / element_bytes(shape);
}

void require_part(const char* axis, int count, int multiple, int most, Location where) {
  if (count > 0 && count % multiple == 0 && count <= most) return;
  detail::reject(where, std::string("a part of this tile has a multiple of ") +
                            std::to_string(multiple) + " " + axis + " up to " +
                            std::to_string(most) + ", not " + std::to_string(count));
}

}  // namespace

SharedTile::SharedTile(const TileShape& shape, Location where) : SharedTile(shape, 1, where) {}

SharedTile::SharedTile(const TileShape& shape, int copies, Location where)
    : shape_(checked(shape, where)),
      panel_columns_(panel_columns_of(shape_)),
      panel_rows_(shape_.rows),
      data_(shared<Number>(shape_.element,
                           {std::int64_t{copies} * shape_.rows * shape_.columns, where})) {}

std::size_t SharedTile::bytes() const {
  return shape_.element.bytes() * static_cast<std::size_t>(shape_.rows) * shape_.columns;
}

SharedTile SharedTile::rows(const Index& first, int count, Location where) const {
  require_part("rows", count, 8, shape_.rows, where);
  SharedTile part = *this;
  part.shape_.rows = std::clamp(count, 8, shape_.rows);
  const int before_last_panel = panel_rows_ * (shape_.columns - panel_columns_);
  part.data_ = data_.subslice({first * panel_columns_, where},
                              before_last_panel + (part.shape_.rows * panel_columns_));
  return part;
}

SharedTile SharedTile::columns(const Index& first, int count, Location where) const {
  require_part("columns", count, panel_columns_, shape_.columns, where);
  SharedTile part = *this;
  part.shape_.columns = std::clamp(count, panel_columns_, shape_.columns);
  const int before_last_panel = panel_rows_ * (part.shape_.columns - panel_columns_);
  part.data_ = data_.subslice({first * panel_rows_, where},
                              before_last_panel + (shape_.rows * panel_columns_));
  return part;
}

Vec<Number>& SharedTile::at(const Index& row, const Index& column, int width,
                            Location where) const {
  const int piece_columns = 16 / element_bytes(shape_);
  if (width < 1 || width > piece_columns) {
    detail::reject(where, "a tile of " + shape_.element.name() + " gives 1 to " +
                              std::to_string(piece_columns) + " neighbours at once, not " +
                              std::to_string(width));
    width = 1;
  }
  const Index offset = lang::swizzled_offset(*this, row, column);
  const auto vectors = data_.as<Vec<Number>>(shape_.element.with_width(width), where);
  // As for a view, each coordinate is checked against its own extent.
  const auto index = [&](const auto& value) { return detail::operand(value, where); };
  return detail::element_at<Vec<Number>>(detail::record(detail::Op::element, vectors.element_type(),
                                                        {{detail::Access::handle(vectors), where},
                                                         index(offset / width),
                                                         index(row),
                                                         index(shape_.rows),
                                                         index(column),
                                                         index(shape_.columns)},
                                                        0, where),
                                         where);
}

SharedTile SharedTiles::operator[](const Index& index) const {
  const int elements = first_.shape_.rows * first_.shape_.columns;
  SharedTile tile = first_;
  tile.data_ = first_.data_.subslice(index * elements, elements);
  return tile;
}

}  // namespace cubist
