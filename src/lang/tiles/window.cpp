#include "lang/tiles/window.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "cubist/lang/box_copy.hpp"
#include "cubist/lang/control.hpp"
#include "cubist/lang/math.hpp"
#include "cubist/lang/plane.hpp"
#include "cubist/lang/sync.hpp"
#include "trace/record/matrix_tile.hpp"

namespace cubist {
namespace {

constexpr int vector_bytes = 16;

/// A vector counts as one row.
Coordinates with_two_axes(const Coordinates& numbers, int missing) {
  return numbers.size() == 1 ? Coordinates{missing, numbers[0]}
                             : Coordinates(numbers.end() - 2, numbers.end());
}

}  // namespace

detail::TensorForm detail::form_of(const AnyTensor& tensor) {
  const int rank = tensor.rank();
  if (rank == 0) return {};
  const auto is_dense = [&](int axis) {
    return tensor.strides()[axis] == 1 && tensor.shape()[axis] > 1;
  };
  const bool is_column_major = rank > 1 && !is_dense(rank - 1) && is_dense(rank - 2);
  const int dense = rank - (is_column_major ? 2 : 1);
  const auto is_whole = [&](std::uint64_t count) {
    return count * tensor.element_type().bytes() % vector_bytes == 0;
  };
  bool is_aligned = is_dense(dense) && is_whole(tensor.shape()[dense]) &&
                    !tensor.element_type().is_bool() &&
                    tensor.buffer().offset_bytes() % vector_bytes == 0;
  bool repeats = false;
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  for (const int axis : order) {
    if (axis == dense || tensor.shape()[axis] == 1) continue;
    is_aligned = is_aligned && is_whole(tensor.strides()[axis]);
    repeats = repeats || tensor.strides()[axis] == 0;
  }
  if (is_column_major) std::swap(order[rank - 2], order[rank - 1]);
  return {is_column_major, is_aligned,
          is_aligned && !repeats && rank > 1 && takes_box_loads(tensor.permute(order))};
}

detail::TiledMatrix::TiledMatrix(Type element, const Coordinates& shape, Location where)
    : type(element), extents(shape.size() == 2 ? shape : Coordinates{0, 0}) {
  if (shape.size() != 2 || element.width != 1) {
    reject(where, "tiles lie in a matrix of scalars, with 2 axes; not in " +
                      std::to_string(shape.size()) + " axes of " + element.name());
    type = element.lane();
  }
}

detail::TiledMatrix::TiledMatrix(const GatheredMatrix& matrix, const Coordinates& shape,
                                 Location where)
    : TiledMatrix(matrix.memory.type().lane(), shape, where) {
  extents[1] *= int{matrix.memory.width};
  gathered.emplace(matrix);
}

detail::TiledMatrix::TiledMatrix(const TensorMatrix& matrix, Location where)
    : TiledMatrix(matrix.buffer.type(),
                  matrix.extents.empty() ? Coordinates{} : with_two_axes(matrix.extents, 1),
                  where) {
  const std::size_t batch_axes = std::max<std::size_t>(matrix.extents.size(), 2) - 2;
  if (!matrix.extents.empty() && matrix.batch.size() == batch_axes) {
    tensor = matrix;
    return;
  }
  reject(where, "a tensor of " + std::to_string(matrix.extents.size()) +
                    " axes needs a position on " + std::to_string(batch_axes) +
                    " of them to be a matrix, but has one on " +
                    std::to_string(matrix.batch.size()) +
                    "\n  name the matrix, as in tensor.matrix({batch})");
  read = [zero = tiles::zero_of(type)](const Index&, const Index&) { return zero; };
  write = [](Handle, const Index&, const Index&) {};
}

}  // namespace cubist

namespace cubist::tiles {

Coordinates tile_position(const detail::At& position) {
  if (position.coordinates.size() != 2) {
    detail::reject(position.where, "a tile's position has 2 coordinates, not " +
                                       std::to_string(position.coordinates.size()));
    return {0, 0};
  }
  Coordinates both;
  for (detail::Operand number : position.coordinates) {
    if (number.handle.origin == detail::Origin::number)
      number.handle = detail::make(type_of<Index>, number);
    if (number.handle.element == Element::i64 || number.handle.element == Element::u64) {
      // One that an `Index` cannot hold is past every edge.
      const U64 wide = detail::cast_to<U64>(Element::u64, number);
      both.push_back(select(cast<U64>(cast<Index>(wide)) == wide, cast<Index>(wide), ~Index(0)));
      continue;
    }
    both.push_back(detail::cast_to<Index>(Element::index, number));
  }
  return both;
}

bool may_change(const detail::TiledMatrix& matrix) {
  const std::optional<Handle> memory = matrix.tensor     ? matrix.tensor->buffer
                                       : matrix.gathered ? matrix.gathered->memory
                                                         : matrix.viewed;
  return memory && detail::describe_memory(*memory, {}).may_change;
}

Window::Window(const detail::TiledMatrix& matrix, TileSize size, const Coordinates& position)
    : matrix_(matrix), size_(size) {
  Bool exists = true;
  const Coordinates strides =
      matrix.tensor ? with_two_axes(matrix.tensor->strides, 0) : Coordinates{0, 0};
  for (std::size_t axis = 0; matrix.tensor && axis < matrix.tensor->batch.size(); ++axis) {
    start_ += matrix.tensor->batch[axis] * matrix.tensor->strides[axis];
    exists &= matrix.tensor->batch[axis] < matrix.tensor->extents[axis];
  }
  for (const int axis : {0, 1}) {
    const int extent = axis == 0 ? size.rows : size.columns;
    // No further than just past the edge, so that the product cannot wrap.
    const Index first = min(position[axis], (matrix.extents[axis] / extent) + 1) * extent;
    start_ += first * strides[axis];
    ((axis == 1) != is_transposed() ? along_ : across_) = {
        first, select(exists, sub_sat(matrix.extents[axis], first), 0), strides[axis]};
  }
}

int Window::widest(const detail::TiledMatrix& matrix, TileSize size) {
  if (matrix.gathered) {
    return std::gcd(std::gcd(vector_bytes / static_cast<int>(matrix.type.bytes()), size.columns),
                    int{matrix.gathered->memory.width});
  }
  if (!matrix.tensor || !matrix.tensor->form.is_aligned) return 1;
  return std::gcd(vector_bytes / static_cast<int>(matrix.type.bytes()),
                  is_transposed(matrix) ? size.rows : size.columns);
}

Data::Filled Window::filled() const {
  return is_transposed() ? Data::Filled{along_.room, across_.room}
                         : Data::Filled{across_.room, along_.room};
}

Bool Window::is_whole() const {
  const Data::Filled inside = filled();
  return (inside.rows >= size_.rows) & (inside.columns >= size_.columns);
}

Window Window::unmasked() const {
  Window whole = *this;
  whole.has_masks_ = false;
  return whole;
}

Index Window::lines_from(const Index& line, const Index& position) const {
  return select(position < along_.room, sub_sat(across_.room, line), 0);
}

Handle Window::element(const Coordinate& line, const Coordinate& position, int width, Mask mask,
                       std::optional<Type> seen_as) const {
  if (has_masks_) {
    mask.add(line.sum(), across_.room);
    mask.add(position.sum(), along_.room);
  }
  if (matrix_.gathered) {
    return gathered_element(across_.first + line.sum(), along_.first + position.sum(), width, mask,
                            seen_as);
  }
  const Index stride = across_.stride / width;
  const Index own = (start_ / width) + (line.own * stride) + (position.own / width * along_.stride);
  return mask.element(matrix_.tensor.value().buffer,
                      seen_as.value_or(matrix_.type.with_width(width)),
                      own + ((stride * line.fixed) + (along_.stride * (position.fixed / width))));
}

Handle Window::gathered_element(const Index& row, const Index& column, int width, Mask mask,
                                std::optional<Type> seen_as) const {
  const detail::GatheredMatrix& matrix = matrix_.gathered.value();
  const int run = matrix.memory.width;
  Index vector = column / run;
  // A CPU's plane then finds one address, and loads from it without a gather.
  const Cube& cube = Cube::current();
  const int span = cube.tiling.units * width;
  if (!cube.has_registers() && run % span == 0 && size_.columns % span == 0)
    vector = plane_broadcast(vector, 0);
  const Optional<Index> place = matrix.locate(row, vector);
  mask.add(cast<Index>(!place.has_value()), 1);
  mask.add(*place, matrix.count);
  const Index within = width == run ? Index(0) : (column / width) - (vector * (run / width));
  return mask.element(matrix.memory, seen_as.value_or(matrix.memory.type().with_width(width)),
                      (*place * (run / width)) + within);
}

Handle Window::read_by_function(const Index& row, const Index& column) const {
  if (matrix_.viewed) {
    const trace::BoundsScope masked(trace::Bounds::masked);
    return matrix_.read(across_.first + row, along_.first + column);
  }
  if (!has_masks_) return matrix_.read(across_.first + row, along_.first + column);
  const Handle value = zero_of(matrix_.type);
  if_ ((row < across_.room) & (column < along_.room))
    set(value, matrix_.read(across_.first + row, along_.first + column));
  return value;
}

void Window::write_by_function(const Index& row, const Index& column, Handle value,
                               Mask mask) const {
  const auto write = [&] { matrix_.write(value, across_.first + row, along_.first + column); };
  if (matrix_.viewed && mask.is_empty()) {
    const trace::BoundsScope masked(trace::Bounds::masked);
    return write();
  }
  mask.add(row, across_.room);
  mask.add(column, along_.room);
  const trace::BoundsScope bounds(matrix_.viewed ? trace::Bounds::masked
                                                 : trace::Bounds::of_launch);
  if_ (mask.holds()) write();
}

Handle Window::read_line(const Coordinate& line, const Coordinate& position, int width,
                         const Mask& mask) const {
  const int each = std::min(width, widest());
  std::vector<Handle> parts;
  for (int first = 0; first < width; first += each) {
    parts.push_back(
        matrix_.tensor || matrix_.gathered
            ? converted(copy_of(element(line, position + first, each, mask)), matrix_.type.element)
            : read_by_function(line.sum(), (position + first).sum()));
  }
  return joined(parts);
}

void Window::write_line(const Coordinate& line, const Coordinate& position, Handle value,
                        const Mask& mask) const {
  if (value.element != matrix_.type.element)
    value = detail::convert(Op::cast, value.type().with_element(matrix_.type.element), use(value));
  const int each = std::min<int>(value.width, widest());
  for (int first = 0; first < value.width; first += each) {
    if (matrix_.tensor || matrix_.gathered) {
      set(element(line, position + first, each, mask), lanes_of(value, first, each));
    } else {
      write_by_function(line.sum(), (position + first).sum(), lane_of(value, first), mask);
    }
  }
}

Handle Window::read(const Place& place, const Mask& mask) const {
  if (!is_transposed()) return read_line(place.row, place.column, place.width, mask);
  return gathered(matrix_.type.with_width(place.width),
                  [&](int k) { return element(place.column + k, place.row, 1, mask); });
}

void Window::write(const Place& place, Handle value, const Mask& mask) const {
  if (!is_transposed()) return write_line(place.row, place.column, value, mask);
  for (int k = 0; k < value.width; ++k)
    write_line(place.column + k, place.row, lane_of(value, k), mask);
}

Window Window::in_next_matrix(const Bool& moves) const {
  Window next = *this;
  if (!matrix_.tensor || matrix_.tensor->batch.empty()) return next;
  const detail::TensorMatrix& tensor = *matrix_.tensor;
  const std::size_t axis = tensor.batch.size() - 1;
  next.start_ +=
      select(moves & (tensor.batch[axis] + 1 < tensor.extents[axis]), tensor.strides[axis], 0);
  return next;
}

void Window::prefetch(const Index& part, int parts) const {
  if (!matrix_.tensor) return;
  const int in_cache_line = 64 / static_cast<int>(matrix_.type.bytes());
  const int per_line =
      ((is_transposed() ? size_.rows : size_.columns) + in_cache_line - 1) / in_cache_line;
  const int lines = is_transposed() ? size_.columns : size_.rows;
  // A prefetch from a page that is not mapped walks the page tables each time.
  const Index last = sub_sat(min(across_.room, lines), 1);
  const auto fetch = [&](const Index& line, const Coordinate& position) {
    detail::record(Op::prefetch, {}, {use(unmasked().element({line}, position, 1, {}))}, 0, {});
  };
  if (parts <= lines) {
    const int count = (lines + parts - 1) / parts;
    for (const Index k : range(count)) {
      for (int piece = 0; piece < per_line; ++piece)
        fetch(min((part * count) + k, last), {0, piece * in_cache_line});
    }
    return;
  }
  const int sharers = static_cast<int>(std::bit_floor(static_cast<unsigned>(parts / lines)));
  const int count = (per_line + sharers - 1) / sharers;
  const Index line = min(part / sharers, last);
  for (int k = 0; k < count; ++k)
    fetch(line, {part % sharers * per_line / sharers * in_cache_line, k * in_cache_line});
}

void Window::load_box(const SharedTile& to, const TransactionBarrier& barrier) const {
  const detail::TensorMatrix& tensor = matrix_.tensor.value();
  const auto ordered = [&](const Coordinates& all) {
    Coordinates result(all.begin(), all.end() - 2);
    result.push_back(all[all.size() - (is_transposed() ? 1 : 2)]);
    result.push_back(all[all.size() - (is_transposed() ? 2 : 1)]);
    return result;
  };
  Coordinates corner;
  for (std::size_t axis = 0; axis < tensor.batch.size(); ++axis)
    corner.push_back(min(tensor.batch[axis], tensor.extents[axis]));
  corner.push_back(across_.first);
  corner.push_back(along_.first);
  const detail::At at(corner);
  const trace::BoundsScope in_bounds(trace::Bounds::proved);
  const Coordinates extents = ordered(tensor.extents);
  detail::copy_box(to, {tensor.buffer, extents, ordered(tensor.strides), at}, &barrier, {});
}

// A masked load is slow, and very slow from a page that is not mapped, so only an edge gets one.
// A masked store is slower still on AMD's processors.
void Window::copy_in_loops(const Array& to) const {
  const int parts = 4 / static_cast<int>(to.held().bytes());
  const bool copies_words =
      parts > 1 && widest() >= parts && matrix_.type == to.held() && is_addressable(matrix_);
  const int width = copies_words ? parts : 1;
  const Array array = copies_words ? to.as_words() : to;
  const int units = Cube::current().tiling.units;
  const auto read = [&, from = unmasked()](const Index& line, const Index& position) {
    return converted(
        copies_words ? copy_of(from.element({line}, {position * width}, width, {}, type_of<U32>))
                     : from.read_line({line}, {position}, 1, {}),
        array.held().element);
  };
  const Index lines = min(across_.room, array.lines());
  const Index length = min(along_.room / width, array.length());
  for (const Index line : range(array.lines())) {
    const Index filled = select(line < lines, length, 0);
    const Index whole = filled / units * units;
    for (const Index first : range(0, whole, units))
      array.write_line({line}, {first + unit_pos()}, read(line, first + unit_pos()));
    for (const Index first : range(whole, array.length(), units)) {
      const Index position = first + unit_pos();
      const Handle value = zero_of(array.held());
      if_ (position < filled) set(value, read(line, position));
      if_ ((position < array.length()) | Bool(array.length() % units == 0))
        array.write_line({line}, {position}, value);
    }
  }
  sync_plane();
}

}  // namespace cubist::tiles
