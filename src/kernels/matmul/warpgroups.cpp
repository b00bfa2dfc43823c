// Matmul on Hopper: a persistent, warp-specialised kernel.
//
// One unit of the producer warpgroup fills a ring of stages in shared memory by TMA, and mbarriers
// say when a stage is full or free. The consumer warpgroups issue wgmma on those stages, and keep
// the accumulators in registers. Each cube stays on its multiprocessor and takes its tiles from the
// scheduler, so the next tile's first stages load during the epilogue.

#include "kernels/matmul/warpgroups.hpp"

#include "cubist/kernels/box_writer.hpp"
#include "cubist/kernels/stage_ring.hpp"
#include "kernels/matmul/cluster_sums.hpp"

namespace cubist::kernels {
namespace {

using Sums = std::vector<WarpgroupMatrix<Number>>;
using Multicast = WarpgroupPlan::Multicast;

constexpr int block_rows = 64;  // the M of a wgmma
constexpr int planes_in_warpgroup = 4;
constexpr int plane_rows = block_rows / planes_in_warpgroup;
/// The producer hands its registers to two consumers by `setmaxnreg`. A multiprocessor has 512 for
/// each unit of a warpgroup, and they are dealt out in eights.
constexpr int producer_registers = 40;
constexpr int consumer_registers = 232;
static_assert(producer_registers + (2 * consumer_registers) <= 512);
/// The height of the L2 swizzle's bands.
constexpr int band_rows = 2048;
constexpr int depth_bytes = WarpgroupPlan::depth_bytes;
/// The shared memory of each consumer's epilogue, and of a transposed one.
constexpr int result_bytes = 16 << 10;
constexpr int transposed_result_bytes = 4 * block_rows * plane_rows;
/// Tensor cores accumulate 8-bit floats with few bits, so after this much of K the partial sums are
/// promoted to `F32` accumulators.
constexpr int fp8_run = 512;

struct Tile {
  Index batch;
  Index row;
  Index column;
};

/// A strided tile scheduler with an L2 swizzle. A *patch* is the tiles of one cluster. Patches go
/// down a band of rows and then along it, so that those in flight at one time share both operands
/// in L2.
class TileScheduler {
 public:
  TileScheduler(const WarpgroupPlan& plan, const Index& rows, const Index& columns,
                const Index& batches)
      : plan_(plan),
        down_((rows + (patch_rows() - 1)) / patch_rows()),
        across_((columns + (patch_columns() - 1)) / patch_columns()),
        end_(down_ * across_ * batches) {}

  [[nodiscard]] Index first() const { return cube_pos_x() / plan_.cluster_size(); }
  [[nodiscard]] Index step() const { return cube_count_x() / plan_.cluster_size(); }
  [[nodiscard]] const Index& end() const { return end_; }

  [[nodiscard]] Tile tile_of(const Index& patch) const {
    const int band_patches = band_rows / patch_rows();
    const Index in_matrix = patch % (down_ * across_);
    const Index band = in_matrix / (across_ * band_patches);
    const Index in_band = in_matrix - (band * across_ * band_patches);
    const Index height = min(down_ - (band * band_patches), band_patches);
    const Index along = in_band / height;
    // Every other band runs backwards, and so starts with columns that are still in L2.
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

/// One operand's tile in each stage. Its outer axis is M or N.
class OperandStages {
 public:
  OperandStages(const TmaOperand& operand, Type element, int outer, int depth, int stages)
      : operand_(operand), tiles_(stages, [&] {
          // The two operands may be different 8-bit floats.
          const Type held = element == type_of<Tf32> ? element : operand.matrices.element_type();
          return operand.is_k_major ? TileShape{held, outer, depth} : TileShape{held, depth, outer};
        }()) {}

  [[nodiscard]] int batch_axes() const { return operand_.matrices.rank() - 2; }

  /// Issues the TMA load. If a cluster shares the tile, this cube multicasts its `half`.
  void load(const Index& stage, Coordinates corner, const Index& outer, const Index& depth,
            const TransactionBarrier& barrier, const std::optional<Index>& half) const {
    for (int axis = 0; std::cmp_less(axis, corner.size()); ++axis) {
      corner[axis] = min(corner[axis], operand_.matrices.shape(axis) - 1);
    }
    corner.push_back(operand_.is_k_major ? outer : depth);
    corner.push_back(operand_.is_k_major ? depth : outer);
    const SharedTile tile = tiles_[stage];
    if (!half) {
      load_box(tile, operand_.matrices, corner, barrier);
      return;
    }
    // Fewer and larger boxes load faster.
    const TileShape shape = tile.shape();
    const bool by_panels = shape.columns / tile.panel_columns() % 2 == 0;
    const int count = (by_panels ? shape.columns : shape.rows) / 2;
    constexpr unsigned both_cubes = 0b11;
    const Index first = *half * count;
    corner[corner.size() - (by_panels ? 1 : 2)] += first;
    load_box(by_panels ? tile.columns(first, count) : tile.rows(first, count), operand_.matrices,
             corner, barrier, {.multicast = both_cubes});
  }

  [[nodiscard]] TileOperand as_left(const Index& stage, const Index& first_row) const {
    if (operand_.is_k_major) return tiles_[stage].rows(first_row, block_rows);
    return transposed(tiles_[stage].columns(first_row, block_rows));
  }
  [[nodiscard]] TileOperand as_right(const Index& stage) const {
    return operand_.is_k_major ? transposed(tiles_[stage]) : tiles_[stage];
  }

 private:
  const TmaOperand& operand_;
  SharedTiles tiles_;
};

/// The epilogue for 64 rows in the accumulator's own layout, through `stmatrix` and TMA stores.
void store_by_tma(BoxWriter& writer, const WarpgroupMatrix<Number>& sums, const Tile& at,
                  const MatmulOutput& output) {
  WarpgroupMatrix<Number> strip(output.out.element_type(), writer.columns());
  for (int first = 0; first < sums.size(); first += strip.size()) {
    const auto fill_by = [&](auto finish) {
      for (int k = 0; k < strip.size(); ++k)
        strip[k] = (output.*finish)(sums[first + k], at.batch, at.row + sums.row(k),
                                    at.column + sums.column(first + k));
    };
    const Index end = at.column + (((first / strip.size()) + 1) * strip.columns());
    if (!output.reads_positions()) {
      fill_by(&MatmulOutput::finish_inside);
    } else {
      // Without a branch for each piece, the epilogue's loads overlap.
      if_ ((at.row + block_rows <= output.rows()) & (end <= output.columns())) {
        fill_by(&MatmulOutput::finish_inside);
      } else {
        fill_by(&MatmulOutput::finish);
      }
    }
    Coordinates corner = unflatten(at.batch, output.batch_shape);
    corner.push_back(at.row);
    corner.push_back(at.column + (first / strip.size() * strip.columns()));
    writer.write(output.out, corner, strip);
  }
}

/// The epilogue through shared memory into coalesced runs along rows. That suits any output, and a
/// user's functor is recorded a few times instead of once for each register.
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
    for (const Index place :
         range(unit_pos_plane() * run, plane_rows * strip.columns(), target().plane_size * run)) {
      const Index row =
          (plane_pos() % planes_in_warpgroup * plane_rows) + (place / strip.columns());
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

/// The same for a tile of the transposed output. A plane passes a square of 16 through `scratch`,
/// and each unit takes half a column of it.
void store_transposed(const SharedTile& scratch, const WarpgroupMatrix<Number>& sums,
                      const Tile& at, const MatmulOutput& output) {
  constexpr int run = plane_rows / 2;
  const Index row = (plane_pos() % planes_in_warpgroup * plane_rows) + (unit_pos_plane() % 2 * run);
  const Index column = unit_pos_plane() / 2;
  WarpgroupMatrix<Number> strip(sums.element_type(), scratch.shape().columns);
  for (int first = 0; first < sums.size(); first += strip.size()) {
    for (int k = 0; k < strip.size(); ++k) strip[k] = sums[first + k];
    sync_plane();
    strip.store(scratch);
    sync_plane();
    Vec<Number> values(sums.element_type().with_width(run), 0);
    for (int lane = 0; lane < run; ++lane) values[lane] = scratch.at(row + lane, column)[0];
    output.store(values, at.batch, at.column + (first / strip.size() * strip.columns()) + column,
                 at.row + row);
  }
}

class Pipeline {
 public:
  Pipeline(const TmaOperand& a, const TmaOperand& b, const Index& depth, const WarpgroupPlan& plan,
           Type operand)
      : plan_(plan),
        operand_(operand),
        stage_depth_(depth_bytes / static_cast<int>(operand.bytes())),
        steps_((depth + (stage_depth_ - 1)) / stage_depth_),
        cluster_(plan.multicast == Multicast::none ? std::nullopt : std::optional(Cluster(2))),
        a_(a, operand, plan.rows, stage_depth_, stages()),
        b_(b, operand, plan.columns, stage_depth_, stages()),
        ring_(
            {stages(), planes_in_warpgroup * (plan.is_ping_pong ? 1 : plan.consumers), cluster_}) {
    if (cluster_) {
      cluster_->sync();
    } else {
      sync_cube();
    }
  }

  void produce(const TileScheduler& scheduler, const MatmulOutput& output) const {
    const auto half_if = [&](Multicast multicast) {
      return cluster_ && plan_.multicast == multicast ? std::optional(cluster_->rank())
                                                      : std::nullopt;
    };
    StageRing::Cursor cursor;
    for (const Index patch : range(scheduler.first(), scheduler.end(), scheduler.step())) {
      const Tile tile = scheduler.tile_of(patch);
      const auto [batch, first] = source_of(tile, output);
      for (const Index step : range(first, first + steps_)) {
        const TransactionBarrier full = ring_.fill(cursor, stage_bytes());
        a_.load(cursor.stage, batch, tile.row, step * stage_depth_, full, half_if(Multicast::a));
        b_.load(cursor.stage, batch, tile.column, step * stage_depth_, full, half_if(Multicast::b));
        ring_.advance(cursor);
      }
    }
    if (cluster_) ring_.drain(cursor);
  }

  /// `store(sums, at)` is the epilogue for each block of 64 rows.
  template <class Store>
  void consume(const TileScheduler& scheduler, const Index& consumer, const Store& store) const {
    const int sharers = plan_.is_ping_pong ? 1 : plan_.consumers;
    const int rivals = plan_.consumers / sharers;
    const Index first_row = consumer % sharers * (plan_.rows / sharers);
    const Index turn = consumer % rivals;
    Sums sums = make_sums(plan_.rows / sharers / block_rows);
    StageRing::Cursor cursor;
    ring_.skip(cursor, turn * steps_);
    for (const Index patch : range(scheduler.first() + (turn * scheduler.step()), scheduler.end(),
                                   rivals * scheduler.step())) {
      Tile at = scheduler.tile_of(patch);
      at.row += first_row;
      const auto turn_of = [&](const Index& rival) {
        return NamedBarrier(rival % rivals + 1, 2 * warpgroup_dim);
      };
      if (rivals > 1) {
        if_ (patch != scheduler.first()) turn_of(turn).sync();
      }
      multiply_tile(sums, cursor, first_row, [&] {
        if (rivals == 1) return;
        if_ (patch + scheduler.step() < scheduler.end()) turn_of(turn + 1).arrive();
      });
      if (rivals > 1) ring_.skip(cursor, (rivals - 1) * steps_);
      for (const WarpgroupMatrix<Number>& block : sums) {
        store(block, at);
        at.row += block_rows;
      }
    }
  }

 private:
  /// The operands' batch for a tile, and its first step along K.
  [[nodiscard]] std::pair<Coordinates, Index> source_of(const Tile& tile,
                                                        const MatmulOutput& output) const {
    const Coordinates batch = unflatten(tile.batch, output.batch_shape);
    if (std::cmp_equal(batch.size(), a_.batch_axes()))
      return {batch, cube_pos_x() % plan_.parts * steps_};
    return {Coordinates(batch.begin() + 1, batch.end()), batch.front() * steps_};
  }

  [[nodiscard]] int stage_bytes() const { return (plan_.rows + plan_.columns) * depth_bytes; }
  [[nodiscard]] int stages() const {
    constexpr int barrier_bytes = 2048;  // with the gaps that align the tiles
    const auto room = static_cast<int>(target().max_shared_bytes);
    const int results =
        plan_.parts > 1
            ? ClusterSums::bytes_for(plan_)
            : plan_.consumers * (plan_.transposes ? transposed_result_bytes : result_bytes);
    return (room - barrier_bytes - results) / stage_bytes();
  }

  [[nodiscard]] Sums make_sums(std::size_t blocks) const {
    Sums sums;
    for (std::size_t block = 0; block < blocks; ++block) {
      sums.emplace_back(operand_.is_float() ? type_of<F32> : type_of<I32>, plan_.columns);
    }
    return sums;
  }

  /// `started` runs once the tile's last wgmma has been issued, or soon after.
  template <class Started>
  void multiply_tile(Sums& sums, StageRing::Cursor& cursor, const Index& first_row,
                     const Started& started) const {
    if (!operand_.is_float() || operand_.bytes() > 1) {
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

  /// The main loop. One stage's wgmmas stay in flight while the stage before is released, so the
  /// tensor cores never idle.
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
  Type operand_;
  int stage_depth_;
  Index steps_;
  std::optional<Cluster> cluster_;
  OperandStages a_;
  OperandStages b_;
  StageRing ring_;
};

/// Every unit stays for the reduction, so none hands over its registers.
void multiply_in_parts(const Pipeline& pipeline, const TileScheduler& scheduler,
                       const WarpgroupPlan& plan, Type sum, const MatmulOutput& output) {
  const ClusterSums all(plan, sum);
  const Tile tile = scheduler.tile_of(scheduler.first());
  if_ (warpgroup_pos() == 0) {
    if_ (plane_pos() == 0 && plane_elect()) pipeline.produce(scheduler, output);
  } else {
    pipeline.consume(scheduler, warpgroup_pos() - 1,
                     [&](const auto& sums, const Tile& at) { all.put(sums, at.row - tile.row); });
  }
  all.reduce(output, tile.batch, tile.row, tile.column);
}

}  // namespace

void matmul_warpgroups(TmaOperand a, TmaOperand b, MatmulOutput output, Index depth, Index batches,
                       Comptime<WarpgroupPlan> plan, Comptime<Type> operand,
                       Comptime<bool> stores_by_tma) {
  const OwnCode own_code;
  const Pipeline pipeline(a, b, depth, plan, operand);
  const TileScheduler scheduler =
      plan->transposes ? TileScheduler(plan, output.columns(), output.rows(), batches)
                       : TileScheduler(plan, output.rows(), output.columns(), batches);
  const Type sum = operand->is_float() ? type_of<F32> : type_of<I32>;
  if (plan->parts > 1) return multiply_in_parts(pipeline, scheduler, plan, sum, output);
  const bool moves_registers = plan->consumers > 1;
  if_ (warpgroup_pos() == 0) {
    if (moves_registers) set_max_registers(producer_registers);
    if_ (plane_pos() == 0 && plane_elect()) pipeline.produce(scheduler, output);
    return;
  }
  if (moves_registers) set_max_registers(consumer_registers);
  const Index consumer = warpgroup_pos() - 1;
  if (plan->transposes) {
    const SharedTile scratch =
        SharedTiles(plan->consumers, {sum, block_rows, plane_rows})[consumer];
    pipeline.consume(scheduler, consumer, [&](const auto& sums, const Tile& at) {
      store_transposed(scratch, sums, at, output);
    });
  } else if (stores_by_tma) {
    BoxWriter writer({output.out.element_type(), plan->consumers}, consumer);
    pipeline.consume(scheduler, consumer, [&](const auto& sums, const Tile& at) {
      store_by_tma(writer, sums, at, output);
    });
    BoxWriter::finish();
  } else {
    const SharedTile scratch =
        SharedTiles(plan->consumers, {sum, block_rows, std::min(plan->columns, 64)})[consumer];
    pipeline.consume(scheduler, consumer, [&](const auto& sums, const Tile& at) {
      store_as_runs(scratch, sums, at, output);
    });
  }
}

}  // namespace cubist::kernels
