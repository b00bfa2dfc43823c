// A random program of tiles, on the host, one element at a time.

#include <algorithm>
#include <functional>

#include "fuzz/tile_program.hpp"

namespace cubist::fuzz {
namespace {

using enum TileOp;

HostMatrix tabulated(TileSize size, const std::function<int(int, int)>& element) {
  HostMatrix matrix{size.rows, size.columns, {}};
  for (int k = 0; k < size.rows * size.columns; ++k)
    matrix.elements.push_back(element(k / size.columns, k % size.columns) % tile_modulus);
  return matrix;
}

struct Model {
  const TileExpression& e;
  const std::vector<HostMatrix>& inputs;
  std::vector<HostMatrix> operands;
  int cube_x;
  int cube_y;

  /// A single row or column broadcasts.
  [[nodiscard]] int operand(int which, int row, int column) const {
    const HostMatrix& m = operands[which];
    return m.elements[(row % m.rows * m.columns) + (column % m.columns)];
  }

  /// From the corner of the first tile.
  [[nodiscard]] int loaded(const TileRead& read, TileSize size, int row, int column) const {
    const HostMatrix& m = inputs[read.input];
    row += (cube_x + read.down) * size.rows;
    column += (cube_y + read.right) * size.columns;
    return row < m.rows && column < m.columns ? m.elements[(row * m.columns) + column] : 0;
  }

  [[nodiscard]] int streamed(TileSize size, int row, int column) const {
    return e.is_transposed ? loaded(e.reads.back(), {size.columns, size.rows}, column, row)
                           : loaded(e.reads.back(), size, row, column);
  }

  [[nodiscard]] static int reduced(int kind, int count, const std::function<int(int)>& term) {
    int total = term(0);
    for (int k = 1; k < count; ++k)
      total = kind == 0   ? std::min(total, term(k))
              : kind == 1 ? std::max(total, term(k))
                          : total + term(k);
    return total;
  }

  [[nodiscard]] int of_part(int row, int column) const {
    row += e.number == 0 ? e.reads[0].down * e.size.rows : 0;
    column += (cube_y + e.reads[0].right) * e.size.columns;
    return row < operands[0].rows && column < operands[0].columns ? operand(0, row, column) : 0;
  }

  [[nodiscard]] int of_stream(int row, int column) const {
    int sum = operand(0, row, column);
    for (int k = 0; e.op == stream_product && k < e.number * e.depth; ++k)
      sum += loaded(e.reads[0], {e.size.rows, e.depth}, row, k) *
             streamed({e.depth, e.size.columns}, k, column);
    for (int step = 0; e.op == stream_sum && step < e.number; ++step) {
      const auto next = [&](int k) { return streamed(e.size, (step * e.size.rows) + row, k); };
      sum += next(column) - (step % 2 == 1 ? reduced(1, e.size.columns, next) : 0);
    }
    return sum;
  }

  [[nodiscard]] int element(int row, int column) const {
    const auto a = [&] { return operand(0, row, column); };
    const auto b = [&] { return operand(1, row, column); };
    switch (e.op) {
      case load: return loaded(e.reads[0], e.size, row, column);
      case constant: return e.number;
      case positions: return (row * 5) + column;
      case add: return a() + b() + e.number;
      case multiply: return a() * b();
      case minimum: return std::min(a(), b());
      case choose: return b() < e.number && a() != 1 ? a() : -b();
      case map: return (row + column) % 3 == 0 ? b() : a();
      case update: return cube_x == 0 ? b() : a() - b();
      case transpose: return operand(0, column, row);
      case part: return of_part(row, column);
      case reduce_rows:
        return reduced(e.number, operands[0].columns, [&](int k) { return operand(0, row, k); });
      case reduce_columns:
        return reduced(e.number, operands[0].rows, [&](int k) { return operand(0, k, column); });
      case product:
        return reduced(2, e.depth,
                       [&](int k) { return operand(0, row, k) * operand(1, k, column); });
      default: return of_stream(row, column);
    }
  }
};

}  // namespace

HostMatrix evaluate(const TileExpression& expression, const std::vector<HostMatrix>& inputs,
                    int cube_x, int cube_y) {
  Model model{expression, inputs, {}, cube_x, cube_y};
  for (const TileExpression& operand : expression.operands)
    model.operands.push_back(evaluate(operand, inputs, cube_x, cube_y));
  return tabulated(expression.size,
                   [&](int row, int column) { return model.element(row, column); });
}

}  // namespace cubist::fuzz
