#pragma once

// Random programs of tiles. Every element is an integer from -8 to 8, which each type holds
// exactly, so all methods must give the same results as the host.

#include <string>
#include <vector>

#include <cubist/tiles.hpp>

#include "fuzz/dice.hpp"

namespace cubist::fuzz {

/// How a kernel reaches a matrix.
enum class Access : std::uint8_t { tensor, view, function };

/// A tile of one of the inputs. Its position is this far from the cube's.
struct TileRead {
  int input;
  Access access;
  int down;
  int right;
};

/// Each gives a tile of `F32`, or of the operands' type if it is a `load`.
enum class TileOp : std::uint8_t {
  load,
  constant,
  positions,  ///< From `row_indices` and `column_indices`.
  add,        ///< These four broadcast.
  multiply,
  minimum,
  choose,  ///< `select`.
  map,     ///< With positions and a branch.
  transpose,
  part,  ///< `load` from a tile, maybe past its edge.
  reduce_rows,
  reduce_columns,
  product,
  update,          ///< An assignment, or `-=`, under a condition.
  stream_product,  ///< `for_tiles` over two sequences, into a third operand.
  stream_sum,      ///< `for_tiles` over one, with a reduction and a conditional assignment.
};

struct TileExpression {
  TileOp op;
  TileSize size;
  int number = 0;              ///< A constant, a choice of reduction, or the steps of a loop.
  int depth = 0;               ///< The K of a `stream_product`.
  bool is_transposed = false;  ///< Whether a stream's last tiles are transposed before use.
  std::vector<TileRead> reads{};
  std::vector<TileExpression> operands{};
};

inline constexpr int tile_inputs = 3;
inline constexpr int tile_modulus = 9;

/// `rows` are those of the tiling, and `least_depth` is what K must be a multiple of.
TileExpression random_tile_expression(Dice& dice, int rows, int least_depth);
std::string to_string(const TileExpression& expression);

/// Records it.
Tile evaluate(const TileExpression& expression,
              const std::vector<TiledTensor<const Number>>& inputs);

struct HostMatrix {
  int rows;
  int columns;
  std::vector<int> elements;
};

/// What the cube at that position computes.
HostMatrix evaluate(const TileExpression& expression, const std::vector<HostMatrix>& inputs,
                    int cube_x, int cube_y);

}  // namespace cubist::fuzz
