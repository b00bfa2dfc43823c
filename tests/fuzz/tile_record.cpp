// A random program of tiles, on the device. tile_model.cpp has the same on the host.

#include "fuzz/tile_program.hpp"

namespace cubist::fuzz {
namespace {

using enum TileOp;
using Inputs = std::vector<TiledTensor<const Number>>;

Tile wrapped(const Tile& tile) { return cast<F32>(cast<I32>(tile) % tile_modulus); }

TileSource source_of(const TileRead& read, const Inputs& inputs) {
  const TiledTensor<const Number>& input = inputs[read.input];
  if (read.access == Access::tensor) return input;
  if (read.access == Access::view) return input.tensor().view();
  return {input.element_type(), input.tensor().shape(),
          [&input](const Index& row, const Index& column) {
            return Number(input.tensor()[{row, column}]);
          }};
}

Coordinates position_of(const TileRead& read) {
  return {cube_pos_x() + read.down, cube_pos_y() + read.right};
}

/// Loads are left as they are, so that products also meet tiles that nothing has computed.
Tile as_operand(const TileExpression& e, const Inputs& inputs) {
  if (e.op == load)
    return cubist::load(source_of(e.reads[0], inputs), e.size, position_of(e.reads[0]));
  return cast(inputs[0].element_type(), evaluate(e, inputs));
}

TileSequence sequence_of(const TileExpression& e, const Inputs& inputs, TileSize size) {
  const TileRead& read = e.reads.back();
  if (e.is_transposed)
    return tiles_across(source_of(read, inputs), {size.columns, size.rows}, position_of(read));
  return tiles_down(source_of(read, inputs), size, position_of(read));
}

Tile stream_products(const TileExpression& e, const Inputs& inputs, const Tile& first) {
  Tile sums = cast(inputs[0].element_type().is_float() ? type_of<F32> : type_of<I32>, first);
  for_tiles(
      {tiles_across(source_of(e.reads[0], inputs), {e.size.rows, e.depth}, position_of(e.reads[0])),
       sequence_of(e, inputs, {e.depth, e.size.columns})},
      e.number, [&](const Index& /*step*/, const Tile& a, const Tile& b) {
        e.is_transposed ? multiply_accumulate(sums, a, transposed(b))
                        : multiply_accumulate(sums, a, b);
      });
  return wrapped(sums);
}

Tile stream_sums(const TileExpression& e, const Inputs& inputs, Tile sums) {
  for_tiles({sequence_of(e, inputs, e.size)}, e.number, [&](const Index& step, const Tile& tile) {
    const Tile next = e.is_transposed ? cast<F32>(transposed(tile)) : cast<F32>(tile);
    sums += next;
    if_ (step % 2 == 1) sums = sums - row_max(next);
  });
  return wrapped(sums);
}

}  // namespace

Tile evaluate(const TileExpression& e, const Inputs& inputs) {
  if (e.op == load) return cast<F32>(as_operand(e, inputs));
  if (e.op == constant) return full<F32>(e.size, e.number);
  if (e.op == positions)
    return wrapped((row_indices(e.size.rows) * 5) + column_indices(e.size.columns));
  if (e.op == product) {
    const Tile left = as_operand(e.operands[0], inputs);
    return wrapped(dot(left, as_operand(e.operands[1], inputs)));
  }
  Tile a = evaluate(e.operands[0], inputs);
  switch (e.op) {
    case transpose: return transposed(a);
    case part:
      return cubist::load(a, e.size,
                          {e.number == 0 ? e.reads[0].down : 0, position_of(e.reads[0])[1]});
    case reduce_rows:
      return wrapped(e.number == 0 ? row_min(a) : e.number == 1 ? row_max(a) : row_sum(a));
    case reduce_columns:
      return wrapped(e.number == 0 ? column_min(a) : e.number == 1 ? column_max(a) : column_sum(a));
    case stream_product: return stream_products(e, inputs, a);
    case stream_sum: return stream_sums(e, inputs, a);
    default: break;
  }
  const Tile b = evaluate(e.operands[1], inputs);
  switch (e.op) {
    case add: return wrapped(b + a + e.number);
    case multiply: return wrapped(a * b);
    case minimum: return min(b, a);
    case choose: return select((b < e.number) & (a != 1), a, -b);
    case update:
      if_ (cube_pos_x() == 0) {
        a = b;
      } else {
        a -= b;
      }
      return wrapped(a);
    default: break;
  }
  return cubist::map(
      [](F32 x, const F32& y, const Index& row, const Index& column) {
        if_ ((row + column) % 3 == 0) x = y;
        return x;
      },
      a, b);
}

}  // namespace cubist::fuzz
