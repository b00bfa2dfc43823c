// Plane matrices, which are the fragments of `mma.sync` or Vulkan's cooperative matrices. This file
// checks their use. After a rejection, the recording goes on harmlessly.

#include "cubist/lang/plane_matrix.hpp"

#include "cubist/lang/plane.hpp"
#include "lang/fragments.hpp"

namespace cubist {

bool has_matrix_products(const Target& target, Type element) {
  switch (element.element) {
    case Element::f16: return target.has(Feature::f16_matrices);
    case Element::bf16: return target.has(Feature::bf16_matrices);
    case Element::tf32: return target.has(Feature::tf32_matrices);
    case Element::i8:
    case Element::u8: return target.has(Feature::int8_matrices);
    case Element::e4m3:
    case Element::e5m2: return target.has(Feature::fp8_matrices);
    default: return false;
  }
}

namespace detail {
namespace {

using lang::FragmentLayout;
using lang::Fragments;
using lang::is_fp8;

/// A larger matrix would not fit any target's registers, and only exhaust the recording.
constexpr int max_extent = 512;

bool require_shape(Type type, MatrixUse use, int rows, int columns, Location where) {
  std::string error;
  const auto fits = [](int extent) {
    return extent > 0 && extent <= max_extent && extent % 16 == 0;
  };
  const std::string shape = std::to_string(rows) + " x " + std::to_string(columns);
  if (type.is_bool() || type.element == Element::index || type.bytes() > 4) {
    error = "a PlaneMatrix holds numbers of at most 32 bits, not " + type.name();
  } else if (!fits(rows) || !fits(columns)) {
    error = "the extents of a PlaneMatrix are multiples of 16 up to 512, not " + shape;
  } else if (type.bytes() == 1 && use != MatrixUse::accumulator &&
             (use == MatrixUse::left ? columns : rows) % 32 != 0) {
    error = std::string("the ") +
            (use == MatrixUse::left ? "columns of a left" : "rows of a right") + " PlaneMatrix<" +
            type.name() + "> are a multiple of 32, but it is " + shape;
  }
  if (!error.empty()) reject(where, error);
  return error.empty();
}

Fragments zeros(Type type, MatrixUse use, int rows, int columns, Location where) {
  std::ignore = target(where);  // outside a kernel, it throws with the user's line
  if (require_shape(type, use, rows, columns, where))
    return {type, FragmentLayout::of(use, type.element), rows, columns};
  return {{Element::f32}, FragmentLayout::of(use, Element::f32), 16, 16};
}

int checked_element(const Fragments& tiles, int element, Location where) {
  if (element >= 0 && element < tiles.size()) return element;
  reject(where, "each unit holds " + std::to_string(tiles.size()) + " elements of " +
                    tiles.describe() + ", so there is no element " + std::to_string(element));
  return 0;
}

bool require_element(const Fragments& tiles, Handle memory, Location where) {
  if (memory.type() == tiles.type) return true;
  reject(where,
         tiles.describe() + " cannot be moved to or from a slice of " + memory.type().name());
  return false;
}

bool types_multiply(Type sum, Type left, Type right) {
  if (left != right && !(is_fp8(left) && is_fp8(right))) return false;
  if (left.is_integer()) return left.bytes() == 1 && sum.element == Element::i32;
  return left.element != Element::flex32 && sum.element == Element::f32;
}

const char* error_in_product(const Fragments& sums, const Fragments& left, const Fragments& right) {
  if (sums.layout.use != MatrixUse::accumulator || left.layout.use != MatrixUse::left ||
      right.layout.use != MatrixUse::right) {
    return "it takes an accumulator, a left and a right matrix, in that order";
  }
  if (left.rows != sums.rows || right.columns != sums.columns || left.columns != right.rows)
    return "the shapes must be M x N, M x K and K x N";
  if (!types_multiply(sums.type, left.type, right.type)) {
    return "it sums F16, BF16, Tf32, F32 or 8-bit floats in F32, and I8 or U8 in I32, and only "
           "8-bit floats mix";
  }
  return nullptr;
}

Index coordinate(const Fragments& tiles, int element, bool is_row, Location where) {
  element = checked_element(tiles, element, where);
  lang::require_whole_plane(where);
  const FragmentLayout& layout = tiles.layout;
  const lang::Point<int> fixed = tiles.fixed_offset(element);
  const int start = is_row ? fixed.row : fixed.column;
  if (layout.is_opaque) return layout.ask_driver(is_row, where)[element % layout.lanes()] + start;
  return (is_row ? layout.unit_offset().row : layout.unit_offset().column) + start;
}

}  // namespace

AnyMatrix::AnyMatrix(Fragments tiles) : tiles_(std::make_unique<Fragments>(std::move(tiles))) {}
AnyMatrix::AnyMatrix(Type type, MatrixUse use, int rows, int columns, Location where)
    : AnyMatrix(zeros(type, use, rows, columns, where)) {}
AnyMatrix::AnyMatrix(const AnyMatrix& other) : AnyMatrix(*other.tiles_) {}
AnyMatrix::~AnyMatrix() = default;

AnyMatrix& AnyMatrix::operator=(const AnyMatrix& other) {
  if (this == &other) return *this;
  if (tiles_->describe() == other.tiles_->describe()) {
    tiles_->values = other.tiles_->values;
  } else {
    reject({}, other.tiles_->describe() + " cannot be assigned to " + tiles_->describe());
  }
  return *this;
}

Type AnyMatrix::element_type() const { return tiles_->type; }
MatrixUse AnyMatrix::use() const { return tiles_->layout.use; }
int AnyMatrix::rows() const { return tiles_->rows; }
int AnyMatrix::columns() const { return tiles_->columns; }
int AnyMatrix::size() const { return tiles_->size(); }

Index AnyMatrix::row(int element, Location where) const {
  return coordinate(*tiles_, element, true, where);
}
Index AnyMatrix::column(int element, Location where) const {
  return coordinate(*tiles_, element, false, where);
}

int AnyMatrix::held_rows() const { return held_row(size() - 1) + 1; }
int AnyMatrix::held_row(int element, Location where) const {
  if (use() == MatrixUse::accumulator)
    return lang::held_row_of(*tiles_, checked_element(*tiles_, element, where));
  reject(where, "only an accumulator's rows are combined, and this is " + tiles_->describe());
  return 0;
}

Handle MatrixAccess::element(const AnyMatrix& matrix, int element, Location where) {
  return Access::handle((*matrix.tiles_)[checked_element(*matrix.tiles_, element, where)]);
}

std::vector<std::pair<Index, Index>> MatrixAccess::positions(const AnyMatrix& matrix,
                                                             Location where) {
  const Fragments& tiles = *matrix.tiles_;
  lang::require_whole_plane(where);
  const std::vector<lang::Point<Index>> offsets = tiles.unit_offsets(where);
  std::vector<std::pair<Index, Index>> all;
  all.reserve(tiles.size());
  for (int k = 0; k < tiles.size(); ++k) {
    const lang::Point<Index>& own = offsets[k % tiles.layout.lanes()];
    const lang::Point<int> fixed = tiles.fixed_offset(k);
    all.emplace_back(own.row + fixed.row, own.column + fixed.column);
  }
  return all;
}

void MatrixAccess::fill(AnyMatrix& matrix, const Operand& value) {
  for (Vec<Number>& tile : matrix.tiles_->values) assign(Access::handle(tile), value);
}

void MatrixAccess::load(AnyMatrix& matrix, Handle memory, const Subscript& stride,
                        MatrixOrder order) {
  if (!require_element(*matrix.tiles_, memory, stride.where)) return;
  lang::load_tiles(*matrix.tiles_, Access::wrap<Slice<Number>>(memory), as_index(stride), order,
                   stride.where);
}

void MatrixAccess::store(const AnyMatrix& matrix, Handle memory, const Subscript& stride,
                         MatrixOrder order) {
  if (!require_element(*matrix.tiles_, memory, stride.where)) return;
  lang::store_tiles(*matrix.tiles_, Access::wrap<Slice<Number>>(memory), as_index(stride), order,
                    stride.where);
}

void MatrixAccess::multiply_accumulate(AnyMatrix& accumulator, const AnyMatrix& left,
                                       const AnyMatrix& right, Location where) {
  if (const char* error = error_in_product(*accumulator.tiles_, *left.tiles_, *right.tiles_)) {
    return reject(where, "multiply_accumulate is given " + accumulator.tiles_->describe() + ", " +
                             left.tiles_->describe() + " and " + right.tiles_->describe() + "\n  " +
                             error);
  }
  lang::require_whole_plane(where);
  lang::multiply_tiles(*accumulator.tiles_, *left.tiles_, *right.tiles_, where);
}

AnyMatrix MatrixAccess::cast(const AnyMatrix& matrix, Type type, MatrixUse use, Location where) {
  if (!require_shape(type, use, matrix.rows(), matrix.columns(), where)) return matrix;
  lang::require_whole_plane(where);
  return AnyMatrix(
      lang::convert_tiles(*matrix.tiles_, type, FragmentLayout::of(use, type.element), where));
}

std::vector<Handle> MatrixAccess::reduce_rows(const AnyMatrix& matrix, Op op, Location where) {
  std::vector<Handle> totals(matrix.held_row(matrix.size() - 1, where) + 1);
  if (matrix.use() != MatrixUse::accumulator) return totals;
  lang::require_whole_plane(where);
  const std::vector<Number> values = lang::reduce_tile_rows(*matrix.tiles_, op, where);
  for (std::size_t k = 0; k < totals.size(); ++k) totals[k] = Access::handle(values[k]);
  return totals;
}

}  // namespace detail
}  // namespace cubist
