// One unit of each cube keeps a ring of stages full through box loads, and the other warpgroups
// multiply them. A cube stays on its multiprocessor and takes tile after tile, so the next tile's
// first stages arrive during the epilogue.

#include "kernels/matmul/warpgroups.hpp"

#include "cubist/kernels/box_writer.hpp"
#include "cubist/kernels/stage_ring.hpp"

namespace cubist::kernels {
namespace {

using Sums = std::vector<WarpgroupMatrix<Number>>;
using Pairs = WarpgroupPlan::Pairs;

constexpr int block_rows = 64;
/// How much of the summed axis a stage holds: one panel.
constexpr int depth_bytes = 128;
/// What each consumer takes for its results, in either way of writing them.
constexpr int result_bytes = 16 << 10;
/// The tensor cores keep few bits of a sum of 8-bit floats, so it moves to a true `F32` this often.
constexpr int fp8_run = 512;

struct Tile {
  Index batch;
  Index row;
  Index column;
};

/// Gives each cluster every so-manieth patch: the tiles of its cubes. The patches go down a band of
/// rows and then along it, so that those in work at one time share both factors in the L2 cache.
class Schedule {
 public:
  Schedule(const WarpgroupPlan& plan, const Index& rows, const Index& columns, const Index& batches)
      : plan_(plan),
        down_((rows + (patch_rows() - 1)) / patch_rows()),
        across_((columns + (patch_columns() - 1)) / patch_columns()),
        end_(down_ * across_ * batches) {}

  [[nodiscard]] Index first() const { return cube_pos_x() / plan_.cluster_size(); }
  [[nodiscard]] Index step() const { return cube_count_x() / plan_.cluster_size(); }
  [[nodiscard]] const Index& end() const { return end_; }

  [[nodiscard]] Tile tile_of(const Index& patch) const {
    const int band_patches = 2048 / patch_rows();
    const Index in_matrix = patch % (down_ * across_);
    const Index band = in_matrix / (across_ * band_patches);
    const Index in_band = in_matrix - (band * across_ * band_patches);
    const Index height = min(down_ - (band * band_patches), band_patches);
    const Index along = in_band / height;
    // Every other band runs backwards, and so starts with columns that are still in the cache.
    const Index column = select(band % 2 == 0, along, across_ - 1 - along);
    const Index row = (band * band_patches) + (in_band - (along * height));
    const Index rank = cube_pos_x();
    return {patch / (down_ * across_),
            (row * patch_rows()) + (rank % plan_.cluster_rows() * plan_.rows),
            (column * patch_columns()) + (rank % plan_.cluster_columns() * plan_.columns)};
  }

 private:
  [[nodiscard]] int patch_rows() const { return plan_.rows * plan_.cluster_rows(); }
  [[nodiscard]] int patch_columns() const { return plan_.columns * plan_.cluster_columns(); }

  WarpgroupPlan plan_;
  Index down_;
  Index across_;
  Index end_;
};

/// One factor's tile in each stage. Its outer axis is the one that is not summed.
class FactorStages {
 public:
  FactorStages(const BoxFactor& factor, Type element, int outer, int depth, int stages)
      : factor_(factor), tiles_(stages, [&] {
          // The two factors may be different 8-bit floats.
          const Type held = element == type_of<Tf32> ? element : factor.matrices.element_type();
          return factor.depth_is_last ? TileShape{held, outer, depth}
                                      : TileShape{held, depth, outer};
        }()) {}

  /// `half` is this cube's, if a pair shares the tile.
  void load(const Index& stage, Coordinates corner, const Index& outer, const Index& depth,
            const TransactionBarrier& barrier, const std::optional<Index>& half) const {
    for (int axis = 0; std::cmp_less(axis, corner.size()); ++axis) {
      corner[axis] = min(corner[axis], factor_.matrices.shape(axis) - 1);
    }
    corner.push_back(factor_.depth_is_last ? outer : depth);
    corner.push_back(factor_.depth_is_last ? depth : outer);
    const SharedTile tile = tiles_[stage];
    if (!half) {
      load_box(tile, factor_.matrices, corner, barrier);
      return;
    }
    // Fewer and larger boxes load faster.
    const TileShape shape = tile.shape();
    const bool by_panels = shape.columns / tile.panel_columns() % 2 == 0;
    const int count = (by_panels ? shape.columns : shape.rows) / 2;
    const Index first = *half * count;
    corner[corner.size() - (by_panels ? 1 : 2)] += first;
    load_box(by_panels ? tile.columns(first, count) : tile.rows(first, count), factor_.matrices,
             corner, barrier, {.multicast = 0b11});
  }

  [[nodiscard]] TileOperand as_left(const Index& stage, const Index& first_row) const {
    if (factor_.depth_is_last) return tiles_[stage].rows(first_row, block_rows);
    return transposed(tiles_[stage].columns(first_row, block_rows));
  }
  [[nodiscard]] TileOperand as_right(const Index& stage) const {
    return factor_.depth_is_last ? transposed(tiles_[stage]) : tiles_[stage];
  }

 private:
  const BoxFactor& factor_;
  SharedTiles tiles_;
};

/// Takes 64 rows of sums to the output in the layout that they have, through box stores.
void store_as_boxes(BoxWriter& writer, const WarpgroupMatrix<Number>& sums, const Tile& at,
                    const MatmulOutput& output) {
  WarpgroupMatrix<Number> strip(output.out.element_type(), writer.columns());
  for (int first = 0; first < sums.size(); first += strip.size()) {
    for (int k = 0; k < strip.size(); ++k) {
      strip[k] = output.finish(sums[first + k], at.batch, at.row + sums.row(k),
                               at.column + sums.column(first + k));
    }
    Coordinates corner = unflatten(at.batch, output.batch_shape);
    corner.push_back(at.row);
    corner.push_back(at.column + (first / strip.size() * strip.columns()));
    writer.write(output.out, corner, strip);
  }
}

/// Takes them through shared memory into runs along rows. That suits any output, and a user's
/// epilogue is recorded a few times instead of once for each piece.
void store_as_runs(const SharedTile& scratch, const WarpgroupMatrix<Number>& sums, const Tile& at,
                   const MatmulOutput& output) {
  // An output that takes no vectors is best written an element a unit, side by side.
  const int run = output.width == 1 ? 1 : 8;
  WarpgroupMatrix<Number> strip(sums.element_type(), scratch.shape().columns);
  for (int first = 0; first < sums.size(); first += strip.size()) {
    for (int k = 0; k < strip.size(); ++k) strip[k] = sums[first + k];
    sync_plane();
    strip.store(scratch);
    sync_plane();
    for (const Index place : range(unit_pos_plane() * run, 16 * strip.columns(), 32 * run)) {
      const Index row = (plane_pos() % 4 * 16) + (place / strip.columns());
      const Index column = place % strip.columns();
      Vec<Number> values(sums.element_type().with_width(run), 0);
      for (int lane = 0; lane < run; lane += 4) {
        const Vec<Number> part = scratch.at(row, column + lane, std::min(run, 4));
        for (int k = 0; k < part.width(); ++k) values[lane + k] = part[k];
      }
      output.store(values, at.batch, at.row + row,
                   at.column + (first / strip.size() * strip.columns()) + column);
    }
  }
}

/// The output is small beside the factors, so it goes an element at a time.
void store_transposed(const WarpgroupMatrix<Number>& sums, const Tile& at,
                      const MatmulOutput& output) {
  for (int k = 0; k < sums.size(); ++k) {
    for (int lane = 0; lane < 2; ++lane) {
      output.store({sums.element_type(), sums[k][lane]}, at.batch,
                   at.column + sums.column(k) + lane, at.row + sums.row(k));
    }
  }
}

class Pipeline {
 public:
  Pipeline(const BoxFactor& a, const BoxFactor& b, const Index& depth, const WarpgroupPlan& plan,
           Type factor)
      : plan_(plan),
        factor_(factor),
        stage_depth_(depth_bytes / static_cast<int>(factor.bytes())),
        steps_((depth + (stage_depth_ - 1)) / stage_depth_),
        cluster_(plan.pairs == Pairs::none ? std::nullopt : std::optional(Cluster(2))),
        a_(a, factor, plan.rows, stage_depth_, stages()),
        b_(b, factor, plan.columns, stage_depth_, stages()),
        ring_({stages(), 4 * (plan.take_turns ? 1 : plan.consumers), cluster_}) {
    if (cluster_) {
      cluster_->sync();
    } else {
      sync_cube();
    }
  }

  void produce(const Schedule& schedule, const MatmulOutput& output) const {
    const auto half_if = [&](Pairs pairs) {
      return cluster_ && plan_.pairs == pairs ? std::optional(cluster_->rank()) : std::nullopt;
    };
    StageRing::Cursor cursor;
    for (const Index patch : range(schedule.first(), schedule.end(), schedule.step())) {
      const Tile tile = schedule.tile_of(patch);
      const Coordinates batch = unflatten(tile.batch, output.batch_shape);
      for (const Index step : range(steps_)) {
        const TransactionBarrier full = ring_.fill(cursor, stage_bytes());
        a_.load(cursor.stage, batch, tile.row, step * stage_depth_, full, half_if(Pairs::share_a));
        b_.load(cursor.stage, batch, tile.column, step * stage_depth_, full,
                half_if(Pairs::share_b));
        ring_.advance(cursor);
      }
    }
    if (cluster_) ring_.drain(cursor);
  }

  /// `store(sums, at)` takes each block of 64 rows.
  template <class Store>
  void consume(const Schedule& schedule, const Index& consumer, const Store& store) const {
    const int sharers = plan_.take_turns ? 1 : plan_.consumers;
    const int rivals = plan_.consumers / sharers;
    const Index first_row = consumer % sharers * (plan_.rows / sharers);
    const Index turn = consumer % rivals;
    Sums sums = make_sums(plan_.rows / sharers / block_rows);
    StageRing::Cursor cursor;
    ring_.skip(cursor, turn * steps_);
    for (const Index patch : range(schedule.first() + (turn * schedule.step()), schedule.end(),
                                   rivals * schedule.step())) {
      Tile at = schedule.tile_of(patch);
      at.row += first_row;
      const auto turn_of = [&](const Index& rival) {
        return NamedBarrier(rival % rivals + 1, 256);
      };
      if (rivals > 1) {
        if_ (patch != schedule.first()) turn_of(turn).sync();
      }
      multiply_tile(sums, cursor, first_row, [&] {
        if (rivals == 1) return;
        if_ (patch + schedule.step() < schedule.end()) turn_of(turn + 1).arrive();
      });
      if (rivals > 1) ring_.skip(cursor, (rivals - 1) * steps_);
      for (const WarpgroupMatrix<Number>& block : sums) {
        store(block, at);
        at.row += block_rows;
      }
    }
  }

 private:
  [[nodiscard]] int stage_bytes() const { return (plan_.rows + plan_.columns) * depth_bytes; }
  [[nodiscard]] int stages() const {
    constexpr int barrier_bytes = 2048;  // with the gaps that align the tiles
    const auto room = static_cast<int>(target().max_shared_bytes);
    const int results = plan_.transposes() ? 0 : plan_.consumers * result_bytes;
    return (room - barrier_bytes - results) / stage_bytes();
  }

  [[nodiscard]] Sums make_sums(std::size_t blocks) const {
    Sums sums;
    for (std::size_t block = 0; block < blocks; ++block) {
      sums.emplace_back(factor_.is_float() ? type_of<F32> : type_of<I32>, plan_.columns);
    }
    return sums;
  }

  /// `started` runs once the tile's last product has started, or soon after.
  template <class Started>
  void multiply_tile(Sums& sums, StageRing::Cursor& cursor, const Index& first_row,
                     const Started& started) const {
    if (!factor_.is_float() || factor_.bytes() > 1) {
      multiply_steps(sums, cursor, first_row, steps_, started);
      return;
    }
    for (WarpgroupMatrix<Number>& block : sums) {
      for (int k = 0; k < block.size(); ++k) block[k] = 0;
    }
    Sums partial = make_sums(sums.size());
    const int run_steps = fp8_run / stage_depth_;
    for (const Index done : range(0, steps_, run_steps)) {
      multiply_steps(partial, cursor, first_row, min(steps_ - done, run_steps), [] {});
      for (std::size_t block = 0; block < sums.size(); ++block) {
        for (int k = 0; k < sums[block].size(); ++k) sums[block][k] += partial[block][k];
      }
    }
    started();
  }

  /// The tensor cores always have the next stage's products queued when one stage's end.
  template <class Started>
  void multiply_steps(Sums& sums, StageRing::Cursor& cursor, const Index& first_row,
                      const Index& count, const Started& started) const {
    const int blocks = static_cast<int>(sums.size());
    const auto start = [&](bool accumulate) {
      ring_.wait(cursor);
      for (int block = 0; block < blocks; ++block) {
        warpgroup_multiply(sums[block], a_.as_left(cursor.stage, first_row + (block * block_rows)),
                           b_.as_right(cursor.stage), {.accumulate = accumulate});
      }
      Index stage = cursor.stage;
      ring_.advance(cursor);
      return stage;
    };
    Index in_use = start(false);
    for ([[maybe_unused]] const Index step : range(1, count)) {
      const Index next = start(true);
      warpgroup_wait(blocks);
      ring_.release(in_use);
      in_use = next;
    }
    started();
    warpgroup_wait();
    ring_.release(in_use);
  }

  WarpgroupPlan plan_;
  Type factor_;
  int stage_depth_;
  Index steps_;
  std::optional<Cluster> cluster_;
  FactorStages a_;
  FactorStages b_;
  StageRing ring_;
};

}  // namespace

void matmul_warpgroups(BoxFactor a, BoxFactor b, MatmulOutput output, Index depth, Index batches,
                       Comptime<WarpgroupPlan> plan, Comptime<Type> factor,
                       Comptime<bool> stores_boxes) {
  const Pipeline pipeline(a, b, depth, plan, factor);
  const Schedule schedule = plan->transposes()
                                ? Schedule(plan, output.columns(), output.rows(), batches)
                                : Schedule(plan, output.rows(), output.columns(), batches);
  const bool moves_registers = plan->consumers > 1;
  if_ (warpgroup_pos() == 0) {
    if (moves_registers) set_max_registers(40);
    if_ (plane_pos() == 0 && plane_elect()) pipeline.produce(schedule, output);
    return;
  }
  if (moves_registers) set_max_registers(232);
  const Index consumer = warpgroup_pos() - 1;
  if (plan->transposes()) {
    pipeline.consume(schedule, consumer,
                     [&](const auto& sums, const Tile& at) { store_transposed(sums, at, output); });
  } else if (stores_boxes) {
    BoxWriter writer({output.out.element_type(), plan->consumers}, consumer);
    pipeline.consume(schedule, consumer, [&](const auto& sums, const Tile& at) {
      store_as_boxes(writer, sums, at, output);
    });
    BoxWriter::finish();
  } else {
    const Type sum = factor->is_float() ? type_of<F32> : type_of<I32>;
    const SharedTile scratch = SharedTiles(plan->consumers, {sum, block_rows, 64})[consumer];
    pipeline.consume(schedule, consumer, [&](const auto& sums, const Tile& at) {
      store_as_runs(scratch, sums, at, output);
    });
  }
}

}  // namespace cubist::kernels
