// A task scans its chunk, starting from the total of the earlier chunks. Where cubes are guaranteed
// forward progress, it gets that prefix by decoupled look-back, in a single pass. Elsewhere it is
// reduce-then-scan: a first pass finds the chunks' totals, which are scanned recursively.

#include <variant>

#include "cubist/kernels/cube.hpp"
#include "cubist/kernels/map.hpp"
#include "cubist/kernels/reduce.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/counts.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/rows/combiner.hpp"
#include "kernels/rows/tasks.hpp"
#include "kernels/scan/look_back.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

/// Scans a tile in three steps: across the runs of the group, across the units of a run, and across
/// the lanes of a piece.
class TileScanner {
 public:
  TileScanner(const Task& task, const Combiner& combine)
      : task_(task), combine_(combine), identity_(combine.identity()), run_(task.tiling.run) {}

  [[nodiscard]] Scanned<Number> scan_runs(const Tile& tile) const {
    // Our own operators are commutative, so a unit may combine all its pieces first.
    const bool commutes = !combine_.custom;
    Number total = identity_;
    for (const Loaded& item : tile) {
      const Number own = total_of(item);
      total = combine_(total, commutes ? own : cube_reduce(own, combine_, {run_}));
    }
    if (commutes) total = cube_reduce(total, combine_, {run_});
    if (run_ == task_.tiling.group) return {total, identity_, total};
    return cube_scan(select(task_.member % run_ == run_ - 1, total, identity_), identity_, combine_,
                     {task_.tiling.group});
  }

  /// From the total `before` this unit's run in its chunk, gives that after it. The earlier chunks'
  /// total stays apart from that, or each step would round at its magnitude.
  Number store_run(const Tile& tile, const Number& before_chunk, Number before,
                   const Destination& output, bool is_exclusive) const {
    const auto store = [&](const Loaded& item) {
      const Scanned<Number> in_run = cube_scan(total_of(item), identity_, combine_, {run_});
      const Number start = combine_(before_chunk, combine_(before, in_run.exclusive));
      std::vector<Number> results;
      if (is_exclusive) results.push_back(start);
      for (const Number& lanes : scan_lanes(item)) {
        if (std::ssize(results) < item.piece.width) results.push_back(combine_(start, lanes));
      }
      output.store(task_.row, item.piece, join(results));
      before = combine_(before, in_run.total);
    };
    for (const Loaded& item : tile) {
      if (item.piece.width == task_.tiling.cut.width) {
        store(item);
      } else {
        if_ (plane_any(item.piece.present)) store(item);  // only at the ends of a row
      }
    }
    return before;
  }

  [[nodiscard]] Number total_of(const Sweep& sweep) const {
    if (!combine_.custom)
      return cube_reduce(sweep.total(combine_, combine_.block_length()), combine_,
                         {task_.tiling.group});
    Accumulator running(identity_);
    sweep.in_blocks(
        combine_.block_length(),
        [&](const Tile& tile) { running.block = combine_(running.block, scan_runs(tile).total); },
        [&] { combine_.end_block(running); });
    return combine_(running.total, running.block);
  }

 private:
  [[nodiscard]] std::vector<Number> scan_lanes(const Loaded& item) const {
    std::vector<Number> lanes{item.values[0]};
    for (int lane = 1; lane < item.piece.width; ++lane)
      lanes.push_back(combine_(lanes.back(), item.values[lane]));
    return lanes;
  }
  [[nodiscard]] Number total_of(const Loaded& item) const {
    return select(item.piece.present, scan_lanes(item).back(), identity_);
  }

  const Task& task_;
  const Combiner& combine_;
  Number identity_;
  int run_;
};

void total_chunks(const Tasks& tasks, const Source& input, const Destination& aligned,
                  const Destination& totals, const Combiner& combine) {
  const Task task(tasks, aligned);
  const Number total = TileScanner(task, combine).total_of(Sweep(task, input, combine.type));
  totals.store(task.row, task.result(), join({total}));
}

/// Where a task finds its exclusive prefix, if there are earlier chunks.
using Earlier = std::variant<std::monostate, Source, TotalsTree>;

void scan_chunks(const Tasks& tasks, const Source& input, const Destination& output,
                 const Combiner& combine, const Earlier& earlier, Comptime<bool> is_exclusive) {
  const auto* tree = std::get_if<TotalsTree>(&earlier);
  const Task task(tasks, output, tree != nullptr ? tree->ticket() : cube_pos());
  const Sweep sweep(task, input, combine.type);
  const TileScanner scanner(task, combine);
  Number before_chunk = combine.identity();
  if (const auto* starts = std::get_if<Source>(&earlier)) {
    before_chunk = starts->load(task.row, Piece::single(task.chunk, task.exists))[0];
  } else if (tree != nullptr) {
    before_chunk = tree->exchange(task.number, task.chunk, scanner.total_of(sweep), combine);
  }
  Accumulator running(combine.identity());
  Number& before = running.block;
  Number before_block = before_chunk;
  const auto scan_tile = [&](const Tile& tile) {
    if (task.tiling.run == task.tiling.group) {
      before = scanner.store_run(tile, before_block, before, output, is_exclusive);
      return;
    }
    const Scanned<Number> runs = scanner.scan_runs(tile);
    scanner.store_run(tile, before_block, combine(before, runs.exclusive), output, is_exclusive);
    before = combine(before, runs.total);
  };
  if (!combine.rounds()) return sweep(scan_tile);
  sweep.in_blocks(std::max(2 * combine.block_length() / task.tiling.items, 1), scan_tile, [&] {
    combine.end_block(running);
    before_block = combine(before_chunk, running.total);
  });
}

void scan_rows(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
               const Combiner& combine, bool is_exclusive, bool is_reversed = false) {
  const Preferences preferences{.values = combine.values_in(16),
                                .whole_tiles = 4,
                                .chunk_tiles = 3,
                                .keeps_order = true,
                                .takes_vectors = !is_reversed};
  Plan plan(target_of(stream), {output, input}, preferences);
  Source source = plan.source(input);
  Destination destination = plan.destination(output);
  if (is_reversed) {
    source.last.emplace(plan.length - 1);
    destination.last.emplace(plan.length - 1);
  }
  Earlier earlier;
  if (plan.chunks > 1 && plan.tiling.group == plan.tiling.units && cubes_may_wait(stream)) {
    plan.stage(target_of(stream), input.element_type(), preferences.chunk_tiles);
    earlier.emplace<TotalsTree>(TotalsTree::create(stream, plan.rows, plan.chunks));
  } else if (plan.chunks > 1) {
    const AnyTensor totals = plan.for_each_chunk(stream, combine.type);
    launch_combining<total_chunks>(combine, stream, plan.grid(), plan.tasks(), source, destination,
                                   Destination::of(totals), combine);
    scan_rows(stream, totals, totals, combine, true);
    earlier.emplace<Source>(Source::of(totals));
  }
  launch_combining<scan_chunks>(combine, stream, plan.grid(), plan.tasks(), source, destination,
                                combine, earlier, is_exclusive);
}

void run(const Checker& check, const Stream& stream, const AnyTensor& input,
         const AnyTensor& output, const Combiner& combine, const ScanOptions& options) {
  const int axis = check.axis(input, options.axis);
  check.shape("the output", output, input.shape());
  check.writable("the output", output);
  if (output.size() == 0) return;
  const LibraryCall call(stream, check.function, {input});
  const auto scan_into = [&](const AnyTensor& results, const Combiner& by) {
    const std::vector<AnyTensor> merged = merge_axes(
        {axis_last(results, axis), axis_last(in_place_or_apart(stream, input, results), axis)}, 1);
    for_rows_in_pieces(stream, merged, 1, [&](const std::vector<AnyTensor>& rows) {
      scan_rows(stream, rows[1], rows[0], by, options.exclusive, options.reverse);
    });
  };
  const std::uint64_t length = input.shape()[axis];
  if (!combine.adds() || !counts_may_overflow(input, output, length))
    return scan_into(output, combine);
  const AnyTensor counts = empty(stream, counter_type(length), output.shape());
  scan_into(counts, {counts.element_type(), Reduction::sum, {}});
  store_counts(check, stream, counts, output, length);
}

}  // namespace

void scan(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
          Reduction reduction, const ScanOptions& options) {
  const Checker check{"scan"};
  if (reduction == Reduction::mean || reduction == Reduction::argmin ||
      reduction == Reduction::argmax) {
    check.refuse("the Reduction must be sum, product, min or max");
  }
  run(check, stream, input, output, Combiner::of(check, reduction, input, output), options);
}

void scan(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
          const Operator& reduction, const ScanOptions& options) {
  const Checker check{"scan"};
  run(check, stream, input, output, Combiner::of(check, reduction, input, output), options);
}

}  // namespace cubist::kernels
