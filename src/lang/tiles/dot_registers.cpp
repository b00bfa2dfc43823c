// A SIMT product: outer products into accumulators in registers, in any layout.

#include <algorithm>
#include <array>
#include <bit>

#include "cubist/lang/control.hpp"
#include "cubist/lang/math_mode.hpp"
#include "cubist/lang/sync.hpp"
#include "lang/tiles/dot.hpp"

namespace cubist::tiles {
namespace {

/// The K that one 128-bit load of a K-major operand covers.
constexpr int step = 4;
/// The FMAs of one iteration. More would only take longer to compile.
constexpr int most_unrolled = 2048;

/// Neighbours among a unit's rows or columns.
struct Run {
  Coordinate first;
  int count;
  Mask mask;
};

std::vector<Run> runs_of_rows(const Cube& cube, int rows) {
  int count = 1;
  while (count < step && std::ranges::count(cube.map.element_bits, Offset{count, 0}) != 0)
    count *= 2;
  std::vector<Run> runs;
  for (int row = 0; row < cube.held_rows(rows); row += count)
    runs.push_back({cube.row_of(row), count, {}});
  return runs;
}

std::vector<Run> runs_of_columns(const Cube& cube, int columns) {
  std::vector<Run> runs;
  for (int piece = 0; piece < cube.pieces(columns); ++piece) {
    const Place place{{}, cube.column_of(piece), cube.piece_width(columns)};
    runs.push_back({place.column, place.width, cube.inside({1, columns}, place)});
  }
  return runs;
}

/// For each of `step` values of k, the operand at each of a unit's rows or columns.
using Block = std::array<std::vector<Handle>, step>;

Block read_block(const Array& array, bool is_k_major, const std::vector<Run>& runs,
                 const Coordinate& k, Element as) {
  Block block;
  for (const Run& run : runs) {
    for (int line = 0; line < (is_k_major ? run.count : step); ++line) {
      const Handle values =
          converted(is_k_major ? array.read_line(run.first + line, k, step, run.mask)
                               : array.read_line(k + line, run.first, run.count, run.mask),
                    as);
      for (int lane = 0; lane < values.width; ++lane)
        block[is_k_major ? lane : line].push_back(lane_of(values, lane));
    }
  }
  return block;
}

/// Writes some of a tile's columns as the lines of `slab`, in vectors of rows.
void write_columns(const Cube& cube, const Data& tile, int first, int count, const Array& slab) {
  const int first_piece = first == 0 ? 0 : cube.pieces(first);
  const std::vector<Run> columns = runs_of_columns(cube, count);
  int held_row = 0;
  for (const Run& rows : runs_of_rows(cube, tile.size.rows)) {
    for (int piece = 0; std::cmp_less(piece, columns.size()); ++piece) {
      const Run& run = columns[piece];
      for (int lane = 0; lane < run.count; ++lane) {
        const auto element = [&](int row) {
          return tile.lane_at({held_row + row, first_piece + piece, lane});
        };
        slab.write_line(run.first + lane, rows.first,
                        gathered(tile.type.with_width(rows.count), element), run.mask);
      }
    }
    held_row += rows.count;
  }
}

/// WGSL has no plane barrier, and the one that replaces it also waits for loads from buffers.
void sync_slab() { target().backend == "webgpu" ? sync_cube() : sync_plane(); }

class Accumulators {
 public:
  explicit Accumulators(const Product& product)
      : tile_(product.sums),
        rows_(runs_of_rows(product.cube, tile_.size.rows)),
        columns_(runs_of_columns(product.cube, tile_.size.columns)) {
    for (const Handle piece : tile_.pieces) {
      for (int lane = 0; lane < piece.width; ++lane) sums_.push_back(copy_of(lane_of(piece, lane)));
    }
  }

  /// `b` is read from row `first_of_b` on.
  void add(const Array& a, const Array& b, int first_of_b, int depth) const {
    const int fitting = static_cast<int>(std::bit_floor(most_unrolled / sums_.size()));
    // Without a loop, each access has a constant offset, which WGSL need not clamp.
    const int unrolled =
        depth <= std::min(fitting, slab_columns) ? depth : std::clamp(fitting, step, 16);
    const auto add_from = [&](const Index& first) {
      for (int k = 0; k < unrolled; k += step) {
        const Block left = read_block(a, !a.is_transposed(), rows_, {first, k}, tile_.type.element);
        add(left, read_block(b, b.is_transposed(), columns_, {first, first_of_b + k},
                             tile_.type.element));
      }
    };
    if (unrolled == depth) return add_from(0);
    for (const Index first : range(0, depth, unrolled)) add_from(first);
  }

  void finish() const {
    std::size_t next = 0;
    for (const Handle piece : tile_.pieces)
      set(piece, gathered(piece.type(), [&](int /*lane*/) { return sums_[next++]; }));
  }

 private:
  /// In serpentine order each FMA shares an operand with the one before, which a GPU then takes
  /// from its operand reuse cache.
  void add(const Block& a, const Block& b) const {
    const FastMath any_order({.reassociate = true});  // which spares WGSL its guards
    for (int k = 0; k < step; ++k) {
      const std::size_t rows = a[k].size();
      for (std::size_t column = 0; column < b[k].size(); ++column) {
        for (std::size_t turn = 0; turn < rows; ++turn) {
          const std::size_t row = column % 2 == 0 ? turn : rows - 1 - turn;
          const Handle sum = sums_[(row * b[k].size()) + column];
          set(sum, multiply_add(a[k][row], b[k][column], sum));
        }
      }
    }
  }

  const Data& tile_;
  std::vector<Run> rows_;
  std::vector<Run> columns_;
  std::vector<Handle> sums_;
};

}  // namespace

void multiply_in_registers(const Product& product) {
  Cube& cube = product.cube;
  const Data& a = product.a;
  const Array right = product.b.array ? *product.b.array : product.b.staged(false);
  const Accumulators sums(product);
  if (a.array) {
    sums.add(*a.array, right, 0, product.depth());
    return sums.finish();
  }
  // Each plane passes its own rows through shared memory, a slab at a time. As lines along M they
  // are read in vectors of rows, which do not share a register bank.
  const bool shares_slab =
      cube.slab && product.sums.type == type_of<F32> && a.size.rows == cube.tiling.rows;
  const Array slab =
      shares_slab
          ? *cube.slab
          : Array(cube, a.type, {a.size.rows, std::min(slab_columns, product.depth())}, true);
  for (int first = 0; first < product.depth(); first += slab_columns) {
    const int count = std::min(slab_columns, product.depth() - first);
    sync_slab();
    write_columns(cube, a, first, count, slab);
    sync_slab();
    sums.add(slab, right, first, count);
  }
  sums.finish();
}

}  // namespace cubist::tiles
