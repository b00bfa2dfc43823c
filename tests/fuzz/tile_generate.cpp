#include <array>

#include "fuzz/tile_program.hpp"

namespace cubist::fuzz {
namespace {

using enum TileOp;

class Generator {
 public:
  Generator(Dice& dice, int rows, int least_depth)
      : dice_(dice), rows_(rows), least_depth_(least_depth) {}

  TileExpression whole() {
    return of_size(dice_.percent(70) ? TileSize{rows_, dice_.pick({16, 32, 48})}
                                     : TileSize{extent(), extent()},
                   3);
  }

 private:
  int extent() { return dice_.pick({1, 8, 16, 24, 32, 40, rows_}); }
  int depth() { return least_depth_ * dice_.pick({1, 1, 2, 3}); }
  int below(int limit) { return static_cast<int>(dice_.below(limit)); }
  int larger(int extent, int percent) {
    if (!dice_.percent(percent) || extent > 64) return extent;
    return extent * (extent == 1 ? 8 : 2);
  }

  TileRead read() {
    using enum Access;
    return {below(tile_inputs), dice_.pick({tensor, tensor, tensor, view, function}), below(2),
            below(2)};
  }

  TileSize broadcasting_to(TileSize size) {
    return {dice_.percent(25) ? 1 : size.rows, dice_.percent(25) ? 1 : size.columns};
  }

  TileOp op_for(TileSize size, int levels) {
    if (levels == 0) return dice_.pick({load, load, load, load, constant, positions});
    if (size.columns == 1 && dice_.percent(60)) return reduce_rows;
    if (size.rows == 1 && dice_.percent(60)) return reduce_columns;
    if (size.rows % rows_ == 0 && size.columns % 16 == 0 && dice_.percent(45))
      return dice_.pick({product, stream_product});
    return dice_.pick(
        {load, add, multiply, minimum, choose, map, transpose, part, update, stream_sum});
  }

  TileExpression of_size(TileSize size, int levels) {
    TileExpression e{op_for(size, levels), size, below(5), depth(), dice_.percent(40)};
    std::vector<TileSize> sizes;
    switch (e.op) {
      case load: e.reads = {read()}; break;
      case constant:
      case positions: break;
      case add:
      case multiply:
      case minimum:
      case choose:
      case map:
      case update: sizes = {size, broadcasting_to(size)}; break;
      case transpose: sizes = {{size.columns, size.rows}}; break;
      case part:
        e.reads = {read()};
        sizes = {{larger(size.rows, 25), larger(size.columns, 80)}};
        break;
      case reduce_rows: sizes = {{size.rows, extent()}}; break;
      case reduce_columns: sizes = {{extent(), size.columns}}; break;
      case product: sizes = {{size.rows, e.depth}, {e.depth, size.columns}}; break;
      case stream_product: e.reads.push_back(read()); [[fallthrough]];
      case stream_sum:
        e.reads.push_back(read());
        sizes = {size};
        break;
    }
    for (const TileSize each : sizes) e.operands.push_back(of_size(each, below(levels)));
    return e;
  }

  Dice& dice_;
  int rows_;
  int least_depth_;
};

}  // namespace

TileExpression random_tile_expression(Dice& dice, int rows, int least_depth) {
  return Generator(dice, rows, least_depth).whole();
}

std::string to_string(const TileExpression& e) {
  static constexpr std::array ops{"load",      "constant", "positions",      "add",
                                  "multiply",  "minimum",  "choose",         "map",
                                  "transpose", "part",     "reduce_rows",    "reduce_columns",
                                  "product",   "update",   "stream_product", "stream_sum"};
  static constexpr std::array accesses{"tensor", "view", "function"};
  std::string text = ops.at(static_cast<int>(e.op)) + ("<" + std::to_string(e.size.rows)) + "x" +
                     std::to_string(e.size.columns) + ">(" + std::to_string(e.number);
  if (e.op == stream_product) text += ", K " + std::to_string(e.depth);
  if (e.is_transposed && e.op >= stream_product) text += ", transposed";
  for (const TileRead& read : e.reads)
    text += std::string(", ") + accesses.at(static_cast<int>(read.access)) + " " +
            std::to_string(read.input);
  for (const TileExpression& operand : e.operands) text += ", " + to_string(operand);
  return text + ")";
}

}  // namespace cubist::fuzz
