#include "running_sums.hpp"

#include "cubist/lang/cube_shape.hpp"
#include "hardware.hpp"

namespace cubist::kernels {
namespace {

/// This unit's sums from the start of a span.
using Sums = std::vector<Number>;

void add_in_turn(const Sums& totals, Sums& sums) {
  for (const Number& total : totals) {
    for (Number& sum : sums) sum = total + sum;
  }
}

/// Widens the span from one unit's, with this total, to that of `lanes` neighbours in a plane.
Number join_lanes(Sums& sums, Number total, int lanes) {
  for (int half = 1; half < lanes; half *= 2) {
    const Number other = plane_shuffle_xor(total, half);
    for (Number& sum : sums) sum = select((unit_pos_plane() & half) != 0, other + sum, sum);
    total += other;
  }
  return total;
}

/// Widens the span from that of `units` units, with this total, to that of `wanted`. What each sum
/// must then take is appended to `earlier`.
Number join_in_cube(Sums& earlier, Number total, int units, int wanted) {
  constexpr int most_in_chain = 8;
  while (units < wanted) {
    const int count = std::min(wanted / units, most_in_chain);
    const auto totals = shared<Number>(total.type(), cube_shape().volume() / units);
    const Index span = unit_pos() / units;
    sync_cube();
    if_ (unit_pos() % units == 0) totals[span] = total;
    sync_cube();
    const Index first = span / count * count;
    Number& before = earlier.emplace_back(total.type(), 0);
    total = totals[first];
    for (int k = 1; k < count; ++k) {
      before = select(span % count == k, total, before);
      total += totals[first + k];
    }
    units *= count;
  }
  return total;
}

/// Gives each piece's sums from the start of this unit's run to `take`, and then the run's total.
Number scan_run(const Tiling& tiling, const Tile& tile, bool is_exclusive,
                const std::function<void(const Piece&, Sums&)>& take) {
  const int lanes = std::min(tiling.run, usable_plane_size(target()));
  Number in_run(tile.front().values.type().lane(), 0);
  const auto scan_piece = [&](const Loaded& item) {
    Number total = item.values[0];
    Sums sums{is_exclusive ? Number(total.type(), 0) : total};
    for (int lane = 1; lane < item.piece.width; ++lane) {
      if (is_exclusive) sums.push_back(total);
      total += item.values[lane];
      if (!is_exclusive) sums.push_back(total);
    }
    Sums earlier;
    total = join_in_cube(earlier, join_lanes(sums, total, lanes), lanes, tiling.run);
    if (&item != &tile.front()) earlier.push_back(in_run);
    add_in_turn(earlier, sums);
    take(item.piece, sums);
    in_run = &item == &tile.front() ? total : in_run + total;
  };
  for (const Loaded& item : tile) {
    if (item.piece.width == tiling.cut.width) {
      scan_piece(item);
    } else {
      if_ (plane_any(item.piece.present)) scan_piece(item);  // only at the ends of a row
    }
  }
  return in_run;
}

Number at_most(const Number& x, const Number& ceiling) {
  // Each is one instruction there, and keeps a NaN.
  return planes_are_registers(target()) ? select(ceiling < x, ceiling, x) : min(x, ceiling);
}

}  // namespace

// Compensation would let a block start below the end of the last, so tiles meet in a cascade of
// short chains instead. Only a CPU's plane has more tiles in a chunk than one chain takes.
void store_running_sums(const Task& task, const Sweep& sweep,
                        const std::optional<ChunkBounds>& bounds, const Destination& output,
                        bool is_exclusive) {
  constexpr int chain = 16;
  const bool is_long = planes_are_registers(target()) && task.tiling.group > 1;
  std::vector levels(is_long ? 3 : 1, Number(sweep.type(), 0));
  const Tiling& tiling = task.tiling;
  const auto store_tile = [&](const Tile& tile) {
    Sums earlier_runs;
    const auto store = [&](const Piece& piece, Sums& sums) {
      add_in_turn(earlier_runs, sums);
      add_in_turn(levels, sums);
      if (bounds) {
        for (Number& sum : sums) sum = at_most(bounds->before + sum, bounds->ceiling);
      }
      output.store(task.row, piece, join(sums));
    };
    if (tiling.run == tiling.group) {
      const Number total = scan_run(tiling, tile, is_exclusive, store);
      levels[0] += total;
      return;
    }
    std::vector<Sums> held;
    const Number of_run = scan_run(tiling, tile, is_exclusive, [&](const Piece&, const Sums& sums) {
      if (!tiling.cut.ragged) held.push_back(sums);
    });
    const Number total = join_in_cube(earlier_runs, of_run, tiling.run, tiling.group);
    for (std::size_t k = 0; k < held.size(); ++k) store(tile[k].piece, held[k]);
    // With single elements beside them, the sums would take too many registers across the barrier.
    if (tiling.cut.ragged) scan_run(tiling, tile, is_exclusive, store);
    levels[0] += total;
  };
  if (!is_long) return sweep(store_tile);
  Index blocks = 0;
  sweep.in_blocks(chain, store_tile, [&] {
    levels[1] += levels[0];
    levels[0] = 0;
    if_ (++blocks % chain == 0) {
      levels[2] += levels[1];
      levels[1] = 0;
    }
  });
}

}  // namespace cubist::kernels
