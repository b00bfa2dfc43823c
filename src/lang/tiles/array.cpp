#include "lang/tiles/array.hpp"

#include <algorithm>
#include <vector>

#include "cubist/lang/array.hpp"
#include "cubist/lang/control.hpp"
#include "lang/swizzle.hpp"
#include "lang/tiles/words.hpp"

namespace cubist::tiles {
namespace {

constexpr int vector_bytes = 16;

int bytes_of(Type type) { return static_cast<int>(type.bytes()); }

/// On a CPU it is a vector, which keeps a column's cache lines out of one set.
int padding_of(const Cube& cube, Type held, int length) {
  if (length == 1) return 0;
  if (!cube.has_registers()) return std::max(cube.tiling.units * 4 / bytes_of(held), 1);
  const int per_vector = vector_bytes / bytes_of(held);
  return per_vector + (length % per_vector);  // lines of 8 bytes are made whole
}

bool takes_swizzle(const Cube& cube, Type held, int lines, int length) {
  return cube.tiling.method == TileMethod::warpgroups && bytes_of(held) <= 4 && lines > 1 &&
         length * bytes_of(held) % 32 == 0;
}

}  // namespace

Type Array::held_type(const Cube& cube, Type type) {
  if (type.is_bool()) return type_of<U32>;
  const TileMethod method = cube.tiling.method;
  if (method == TileMethod::warpgroups || method == TileMethod::planes)
    return type == type_of<F32> && cube.tiling.operand == Element::tf32 ? type_of<Tf32> : type;
  if (type.bytes() >= 4) return type;
  if (method == TileMethod::loops) return is_operand(type) ? word_part_for(type, target()) : type;
  return type.is_float() ? type_of<F32> : type_of<I32>;
}

bool Array::is_swizzled(const Cube& cube, Type type, TileSize size, bool is_transposed) {
  if (is_transposed) std::swap(size.rows, size.columns);
  return takes_swizzle(cube, held_type(cube, type), size.rows, size.columns);
}

std::size_t Array::stage_bytes(const Cube& cube, Type type, TileSize size, bool is_transposed) {
  const Type held = held_type(cube, type);
  const int lines = is_transposed ? size.columns : size.rows;
  const int length = is_transposed ? size.rows : size.columns;
  const int padding = takes_swizzle(cube, held, lines, length) ? 0 : padding_of(cube, held, length);
  return held.bytes() * lines * (length + padding);
}

Array::Array(Cube& cube, Type type, TileSize size, bool is_transposed, int stages)
    : lines_(is_transposed ? size.columns : size.rows),
      length_(is_transposed ? size.rows : size.columns),
      is_transposed_(is_transposed),
      data_(declare(cube, held_type(cube, type), stages)) {}

Slice<Number> Array::declare(Cube& cube, Type held, int stages) {
  if (takes_swizzle(cube, held, lines_, length_)) {
    all_swizzled_.emplace(stages, TileShape{held, lines_, length_});
    return swizzled_.emplace((*all_swizzled_)[0]).data();
  }
  padding_ = padding_of(cube, held, length_);
  // The units of an FMA block lie four lines apart.
  if (cube.tiling.method == TileMethod::registers && lines_ > 1) padding_period_ = 4;
  const int count = stages * start_of(lines_);
  if (!cube.arena) return shared<Number>(held, count);
  auto [memory, lease] = cube.arena->take(held, count);
  lease_ = std::move(lease);
  return memory;
}

Array Array::stage(const Index& number) const {
  Array one = *this;
  one.data_ = all_swizzled_ ? one.swizzled_.emplace((*all_swizzled_)[number]).data()
                            : data_.subslice(number * start_of(lines_), start_of(lines_));
  return one;
}

Array Array::transposed() const {
  Array other = *this;
  other.is_transposed_ = !is_transposed_;
  return other;
}

Array Array::as_words() const {
  const int parts = 4 / bytes_of(held());
  Array words = *this;
  words.length_ /= parts;
  words.padding_ /= parts;
  words.data_ = data_.as<Number>(type_of<U32>);
  return words;
}

Slice<Number> Array::from(const Index& line, const Index& position) const {
  return data_.subslice(start_of(line) + position, data_.size());
}

int Array::widest() const { return vector_bytes / bytes_of(held()); }

Handle Array::element(const Coordinate& line, const Coordinate& position, int width,
                      const Mask& mask, std::optional<Type> seen_as) const {
  const Type type = seen_as.value_or(held().with_width(width));
  const Handle memory = detail::Access::handle(data_);
  if (swizzled_)
    return mask.element(memory, type,
                        lang::swizzled_offset(*swizzled_, line.sum(), position.sum()) / width);
  return mask.element(memory, type,
                      start_of(line.own, width) + (position.own / width) +
                          (start_of(line.fixed, width) + (position.fixed / width)));
}

Handle Array::read_line(const Coordinate& line, const Coordinate& position, int width,
                        const Mask& mask) const {
  const int each = std::min(width, widest());
  std::vector<Handle> parts;
  for (int first = 0; first < width; first += each)
    parts.push_back(copy_of(element(line, position + first, each, mask)));
  return joined(parts);
}

void Array::write_line(const Coordinate& line, const Coordinate& position, Handle value,
                       const Mask& mask) const {
  value = converted(value, held().element);
  const int each = std::min<int>(value.width, widest());
  for (int first = 0; first < value.width; first += each)
    set(element(line, position + first, each, mask), lanes_of(value, first, each));
}

Handle Array::read(const Place& place, const Mask& mask) const {
  if (!is_transposed_) return read_line(place.row, place.column, place.width, mask);
  return gathered(held().with_width(place.width),
                  [&](int k) { return element(place.column + k, place.row, 1, mask); });
}

void Array::write(const Place& place, Handle value, const Mask& mask) const {
  if (value.width != place.width)
    value = detail::make(value.type().with_width(place.width), use(value));
  if (!is_transposed_) return write_line(place.row, place.column, value, mask);
  for (int k = 0; k < place.width; ++k)
    write_line(place.column + k, place.row, lane_of(value, k), mask);
}

}  // namespace cubist::tiles
