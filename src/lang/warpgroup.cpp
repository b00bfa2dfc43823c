// Warpgroup MMA (wgmma), the register layout of their accumulators, and `setmaxnreg`.

#include "cubist/lang/warpgroup.hpp"

#include <bit>
#include <string>

#include "cubist/lang/array.hpp"
#include "cubist/lang/cast.hpp"
#include "cubist/target.hpp"

namespace cubist {
namespace {

using detail::Access;
using detail::Handle;
using detail::Op;
using detail::operand;
using detail::PanelShape;
using detail::WarpgroupRegisters;

/// Planes have 32 units wherever there is wgmma; elsewhere this is just a layout.
Index lane() { return unit_pos() % 32; }
Index first_row_of_plane() { return unit_pos() % warpgroup_dim / 32 * 16; }

Type piece_of(Type element) {
  if (element.element == Element::tf32) return element;
  return element.with_width(element.bytes() == 1 ? 4 : 2);
}

std::string spell(int rows, int columns, Type element) {
  return std::to_string(rows) + " by " + std::to_string(columns) + " of " + element.name();
}

bool require_same_shape(const WarpgroupRegisters& matrix, const SharedTile& tile, Location where) {
  const TileShape shape = tile.shape();
  if (shape.element == matrix.element_type() && shape.rows == WarpgroupRegisters::rows() &&
      shape.columns == matrix.columns()) {
    return true;
  }
  detail::reject(where,
                 "the matrix is " +
                     spell(WarpgroupRegisters::rows(), matrix.columns(), matrix.element_type()) +
                     ", but the tile is " + spell(shape.rows, shape.columns, shape.element));
  return false;
}

/// One operand of a wgmma.
struct WgmmaOperand {
  Handle memory;
  Type element;
  int outer;  ///< M for the left operand, and N for the right.
  int k;
  PanelShape panels;
};

WgmmaOperand operand_of(const SharedTile& tile, bool rows_are_depth) {
  const TileShape shape = tile.shape();
  return {Access::handle(tile.data()),
          shape.element,
          rows_are_depth ? shape.columns : shape.rows,
          rows_are_depth ? shape.rows : shape.columns,
          {static_cast<std::uint8_t>(tile.panel_columns() * shape.element.bytes()),
           static_cast<std::uint8_t>(tile.panel_rows() / 8), rows_are_depth}};
}

bool elements_multiply(Element a, Element b, Element sums) {
  using enum Element;
  if (a == e4m3 || a == e5m2) return (b == e4m3 || b == e5m2) && sums == f32;
  if (a == i8 || a == u8) return b == a && sums == i32;
  return (a == f16 || a == bf16 || a == tf32) && b == a && sums == f32;
}

/// What is wrong with a wgmma; empty if nothing is.
std::string error_in(const WarpgroupRegisters& sums, const WgmmaOperand& a, const WgmmaOperand& b) {
  const std::size_t k_bytes = a.k * a.element.bytes();
  if (!elements_multiply(a.element.element, b.element.element, sums.element_type().element)) {
    return "the tensor cores do not multiply these elements";
  }
  if (a.outer != WarpgroupRegisters::rows() || a.k != b.k || b.outer != sums.columns()) {
    return "the shapes do not match";
  }
  if (k_bytes % 32 != 0 || k_bytes / 32 > 255) {
    return "the summed axis must fill a multiple of 32 bytes, up to 8,160";
  }
  if (a.element.bytes() != 2 && (a.panels.rows_are_depth || b.panels.rows_are_depth)) {
    return "with these elements the left tile must not be transposed, and the right one must be";
  }
  if (a.element.is_integer() && b.outer > 32 && b.outer % 16 != 0) {
    return "past 32, the columns of an integer product must be a multiple of 16";
  }
  return "";
}

void multiply(WarpgroupRegisters& sums, const WgmmaOperand& a, const TileOperand& right,
              const WarpgroupMultiplyOptions& options, Location where) {
  const WgmmaOperand b = operand_of(right.tile, !right.is_transposed);
  if (const std::string error = error_in(sums, a, b); !error.empty()) {
    detail::reject(
        where, "cannot add " + spell(a.outer, a.k, a.element) + " times " +
                   spell(b.k, b.outer, b.element) + " to " +
                   spell(WarpgroupRegisters::rows(), sums.columns(), sums.element_type()) + ": " +
                   error);
    return;
  }
  const detail::WarpgroupProduct product{a.panels, b.panels, static_cast<std::uint8_t>(b.outer / 8),
                                         static_cast<std::uint8_t>(a.k * a.element.bytes() / 32)};
  detail::record(Op::warpgroup_multiply, {},
                 {{Access::handle(sums), where},
                  {a.memory, where},
                  {b.memory, where},
                  operand(options.accumulate, where)},
                 std::bit_cast<std::uint64_t>(product), where);
}

}  // namespace

void set_max_registers(int count, Location where) {
  constexpr int fewest = 24;
  constexpr int most = 256;
  if (count < fewest || count > most || count % 8 != 0) {
    detail::reject(
        where, "a unit has a multiple of 8 registers from 24 to 256, not " + std::to_string(count));
  }
  if (target(where).has(Feature::register_reallocation)) {
    detail::record(Op::set_registers, {}, {}, count, where);
  }
}

WarpgroupRegisters::WarpgroupRegisters(Type element, int columns, Location where)
    : columns_(columns) {
  const Type piece = piece_of(element);
  const int multiple = std::max(8, 4 * piece.width);
  if (columns <= 0 || columns > 256 || columns % multiple != 0) {
    detail::reject(where, "a WarpgroupMatrix of " + element.name() + " has a multiple of " +
                              std::to_string(multiple) + " columns up to 256, not " +
                              std::to_string(columns));
    columns_ = multiple;
  }
  const int pieces = rows() * columns_ / (warpgroup_dim * piece.width);
  handle_ = detail::allocate(Op::local, piece, operand(pieces, where));
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): the partner of `column`
Index WarpgroupRegisters::row(int k) const {
  return first_row_of_plane() + (lane() / 4) + (k % 2 * 8);
}

Index WarpgroupRegisters::column(int k) const {
  return ((lane() % 4) + (k / 2 * 4)) * piece_type().width;
}

Handle WarpgroupRegisters::piece(const detail::Subscript& k) const {
  return detail::record(Op::element, piece_type(), {{handle_, k.where}, k}, 0, k.where);
}

void WarpgroupRegisters::load(const SharedTile& tile, Location where) {
  if (!require_same_shape(*this, tile, where)) return;
  for (int k = 0; k < size(); ++k) {
    Access::reference<Vec<Number>>(piece(k), where) =
        tile.at(row(k), column(k), piece_type().width, where);
  }
}

void WarpgroupRegisters::store(const SharedTile& tile, Location where) const {
  if (!require_same_shape(*this, tile, where)) return;
  const auto value = [&](int k) -> Vec<Number>& {
    return Access::reference<Vec<Number>>(piece(k), where);
  };
  if (piece_type().bytes() != 4 || !target(where).has(Feature::store_matrices)) {
    for (int k = 0; k < size(); ++k)
      tile.at(row(k), column(k), piece_type().width, where) = value(k);
    return;
  }
  // `stmatrix.x4`: four registers of each unit make 16 rows of 32 bytes, and each unit gives the
  // address of half a row.
  const int half_row = 4 * piece_type().width;
  const Index own_row = first_row_of_plane() + (lane() % 16);
  for (int k = 0; k < size(); k += 4) {
    const Index own_column = ((lane() / 16) + (k / 2)) * half_row;
    const auto word = [&](int next) { return bit_cast<U32>(value(k + next)); };
    const Vec<U32, 4> words(word(0), word(1), word(2), word(3));
    detail::record(
        Op::store_matrices, {},
        {operand(tile.at(own_row, own_column, half_row, where), where), operand(words, where)}, 0,
        where);
  }
}

void warpgroup_multiply(WarpgroupRegisters& sums, const TileOperand& a, const TileOperand& b,
                        const WarpgroupMultiplyOptions& options, Location where) {
  multiply(sums, operand_of(a.tile, a.is_transposed), b, options, where);
}

void warpgroup_multiply(WarpgroupRegisters& sums, const WarpgroupRegisters& a, const TileOperand& b,
                        const WarpgroupMultiplyOptions& options, Location where) {
  multiply(sums, {Access::handle(a), a.element_type(), WarpgroupRegisters::rows(), a.columns(), {}},
           b, options, where);
}

}  // namespace cubist
