// Flash attention on Hopper, in the manner of FlashAttention-3: a persistent, warp-specialised
// kernel.
//
// One unit of the producer warpgroup loads a tile of Q by TMA, and then streams blocks of K and V
// through two stages each. A consumer warpgroup has 64 of the queries. While wgmma multiplies one
// block's weights (P) by its values, the consumer runs the online softmax on the next block's
// scores (S).

#include <limits>

#include "cubist/kernels/box_writer.hpp"
#include "cubist/kernels/stage_ring.hpp"
#include "kernels/attention/blocks.hpp"
#include "kernels/attention/direct.hpp"
#include "kernels/attention/softmax.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

constexpr int own_queries = 64;  // the M of a wgmma
constexpr int planes_in_warpgroup = 4;
constexpr int plane_queries = own_queries / planes_in_warpgroup;
constexpr int panel_columns = 64;  // one span of the 128-byte swizzle

/// How `setmaxnreg` shares out the 512 registers that a multiprocessor has for each unit of a
/// warpgroup.
struct RegisterBudget {
  int producer;
  int consumer;
};
constexpr RegisterBudget for_two_consumers{24, 240};
constexpr RegisterBudget for_three_consumers{32, 160};

struct Plan {
  int consumers;
  int keys;  ///< In a block.

  /// Ping-pong: the consumers issue their wgmmas in turn, so that one's softmax hides behind
  /// another's.
  [[nodiscard]] bool is_ping_pong() const { return consumers > 1; }
  [[nodiscard]] int queries() const { return consumers * own_queries; }
};

struct Shape {
  Plan plan;
  int size;  ///< The head sizes, rounded up to whole panels. TMA fills the rest with zeros.
  int value_size;
};

struct Arguments {
  Tensor<const Number> q;
  Tensor<const Number> k;
  Tensor<const Number> v;
  Tensor<Number> out;
  F32 scale;  ///< Positive, and for `exp2`.
  AttentionRules rules;
  BlockLists lists;
  /// Whether a cube takes each tile with its mirror image. Under a causal mask, that balances the
  /// load.
  Bool pairs_tiles;
};

struct Job {
  /// The blocks go from the last to the first, so that only the first few need a causal mask.
  [[nodiscard]] Block block(const Index& done) const { return blocks[steps - 1 - done]; }

  Sequence sequence;
  Index head;
  Index first_query;
  Blocks blocks;  ///< Of keys that any of its queries sees.
  Index steps;    ///< As many, but at least one.
};

/// The online softmax of the two rows of which a unit holds a part.
class Rows {
 public:
  explicit Rows(const F32& scale) : scale_(scale) {}

  /// Turns scores into weights, in place.
  void weigh(WarpgroupMatrix<F32>& scores) {
    for (int row = 0; row < 2; ++row) {
      Vec<F32> top = scores[row];
      for (int k = row + 2; k < scores.size(); k += 2) top = max(top, scores[k]);
      const F32 highest =
          across_row(max(top[0], top[1]), [](const F32& a, const F32& b) { return max(a, b); });
      correction_[row] = raise_maximum(maximum_[row], highest * scale_);
    }
    std::array<F32, 2> of_block;
    for (int k = 0; k < scores.size(); ++k) {
      for (int lane = 0; lane < 2; ++lane) {
        scores[k][lane] = weight_of(scores[k][lane] * scale_, maximum_[k % 2]);
        of_block[k % 2] = k < 2 && lane == 0 ? scores[k][lane] : of_block[k % 2] + scores[k][lane];
      }
    }
    for (int row = 0; row < 2; ++row)
      total_[row] = (total_[row] * correction_[row]) + of_block[row];
  }

  /// Rescales the output accumulator to the latest maximum.
  void correct(WarpgroupMatrix<F32>& sums) const {
    for (int k = 0; k < sums.size(); ++k) sums[k] *= correction_[k % 2];
  }

  [[nodiscard]] F32 total(int row) const {
    return across_row(total_[row], [](const F32& a, const F32& b) { return a + b; });
  }
  [[nodiscard]] const F32& maximum(int row) const { return maximum_[row]; }

  /// The scaling of a score is fused with the subtraction of the rounded maximum, so the highest
  /// weight is near 1 only while that rounding is small.
  [[nodiscard]] Bool has_sound_weights(int row) const { return abs(maximum_[row]) <= 0x1p22F; }

  /// Whether no mask has let through any of this unit's keys, in each row.
  std::array<Bool, 2> is_blind{true, true};

 private:
  /// In wgmma's layout, a quad of consecutive units shares a row.
  template <class Combine>
  static F32 across_row(F32 value, const Combine& combine) {
    for (const int distance : {1, 2}) value = combine(value, plane_shuffle_xor(value, distance));
    return value;
  }

  F32 scale_;
  std::array<F32, 2> maximum_{lowest_maximum, lowest_maximum};
  std::array<F32, 2> total_{};
  std::array<F32, 2> correction_{};
};

/// The stages of one operand with their mbarriers, and a position among them.
struct Stages {
  Stages(int count, const TileShape& shape, int consumers)
      : tiles(count, shape), ring({count, planes_in_warpgroup * consumers}) {}

  void load(const Tensor<const Number>& from, const Index& batch, const Index& head,
            const I32& first) {
    const SharedTile tile = tiles[cursor.stage];
    load_box(tile, from, {batch, head, first, 0}, ring.fill(cursor, tile.bytes()));
    ring.advance(cursor);
  }
  void wait() const { ring.wait(cursor); }
  [[nodiscard]] SharedTile current() const { return tiles[cursor.stage]; }
  void release() {
    ring.release(cursor.stage);
    ring.advance(cursor);
  }

  SharedTiles tiles;
  StageRing ring;
  StageRing::Cursor cursor;
};

class Cube {
 public:
  Cube(const Arguments& given, const Shape& shape)
      : given_(given),
        shape_(shape),
        plan_(shape.plan),
        type_(given.q.element_type()),
        queries_(1, {type_, plan_.queries(), shape.size}, plan_.consumers),
        keys_(2, {type_, plan_.keys, shape.size}, plan_.consumers),
        values_(2, {type_, plan_.keys, shape.value_size}, plan_.consumers) {
    sync_cube();
  }

  void produce() {
    const Index group = given_.q.shape(1) / given_.k.shape(1);
    for_each_job([&](const Job& job) {
      const Index& batch = job.sequence.batch;
      const auto load = [&](Stages& stages, const Tensor<const Number>& from, const Index& done) {
        stages.load(from, batch, job.head / group, first_loaded(job, job.block(done)));
      };
      load(keys_, given_.k, 0);
      queries_.load(given_.q, batch, job.head, cast<I32>(job.first_query));
      for (const Index done : range(1, job.steps)) {
        load(keys_, given_.k, done);
        load(values_, given_.v, done - 1);
      }
      load(values_, given_.v, job.steps - 1);
    });
  }

  void consume(const Index& consumer) {
    const std::size_t stage_bytes =
        queries_.tiles[0].bytes() + (2 * keys_.tiles[0].bytes()) + (2 * values_.tiles[0].bytes());
    constexpr int epilogue_bytes = 16 << 10;  // of each consumer, with two buffers
    constexpr int barrier_bytes = 4 << 10;    // with the gaps that align the tiles
    const bool has_room = stage_bytes + (plan_.consumers * epilogue_bytes) + barrier_bytes <=
                          target().max_shared_bytes;
    BoxWriter writer({type_, plan_.consumers, has_room ? 2 : 1}, consumer);
    if (plan_.is_ping_pong()) {
      if_ (consumer == plan_.consumers - 1) turn_of(0).arrive();
    }
    for_each_job([&](const Job& job) { attend(job, consumer, writer); });
    BoxWriter::finish();
  }

 private:
  template <class Visit>
  void for_each_job(const Visit& visit) const {
    const Index heads = given_.q.shape(1);
    const Index tiles = (given_.q.shape(2) + (plan_.queries() - 1)) / plan_.queries();
    const Index jobs = select(given_.pairs_tiles, (tiles + 1) / 2, tiles);
    for (const Index job : range(cube_pos_x(), given_.q.shape(0) * heads * jobs, cube_count_x())) {
      const Index early = job % jobs;
      const Index late = tiles - 1 - early;
      for (const Index half : range(cast<Index>(given_.pairs_tiles & (early != late)) + 1)) {
        const Index tile = select(half == 0, late, early);
        const Index first = tile * plan_.queries();
        const Sequence sequence(given_.rules, job / jobs / heads);
        const Index head = job / jobs % heads;
        Index keys = sequence.end_of_keys(first + (plan_.queries() - 1));
        if (given_.rules.query_lengths) keys = select(first < sequence.queries, keys, 0);
        const Blocks blocks(given_.lists, {sequence.batch, head, tile}, 0,
                            (keys + (plan_.keys - 1)) / plan_.keys);
        visit(Job{sequence, head, first, blocks, max(blocks.count, 1)});
      }
    }
  }

  /// A sequence's last block moves back to end with it, since a NaN in the values past that would
  /// send the plane to the slow path.
  [[nodiscard]] I32 first_loaded(const Job& job, const Block& block) const {
    const I32 first = cast<I32>(block.number * plan_.keys);
    return given_.rules.key_lengths ? min(first, cast<I32>(job.sequence.keys) - plan_.keys) : first;
  }

  [[nodiscard]] NamedBarrier turn_of(const Index& consumer) const {
    return {(consumer % plan_.consumers) + 1, 2 * warpgroup_dim};
  }

  /// Calls `visit(score, column)` for a unit's scores of one row. Columns count from its first.
  static void for_each_score(WarpgroupMatrix<F32>& scores, int row,
                             const std::function<void(F32&, int)>& visit) {
    constexpr int quad_columns = 8;  // in wgmma's layout, two for each unit of a quad
    for (int k = row; k < scores.size(); k += 2) {
      for (int lane = 0; lane < 2; ++lane) visit(scores[k][lane], (k / 2 * quad_columns) + lane);
    }
  }

  void apply_rules(WarpgroupMatrix<F32>& scores, Rows& rows, const Job& job,
                   const Index& first_query, const Block& block) const {
    constexpr float hidden = -std::numeric_limits<float>::infinity();
    const AttentionRules& rules = given_.rules;
    const Sequence& sequence = job.sequence;
    const Index first_key = block.number * plan_.keys;
    const auto apply = [&](bool may_hide) {
      const I32 own = first_loaded(job, block) + cast<I32>(scores.column(0));
      for (int row = 0; row < 2; ++row) {
        const Index query = sequence.clamped_query(first_query + scores.row(row));
        // Counted from this unit's first column, so that each comparison is with a constant.
        const I32 begin = cast<I32>(first_key) - own;
        const I32 end = cast<I32>(sequence.end_of_keys(query)) - own;
        for_each_score(scores, row, [&](F32& score, int column) {
          Index key = cast<Index>(own + column);
          if (may_hide) key = sequence.clamped_key(key);
          if (rules.changes_scores())
            score = sequence.changed(score * rules.scale, job.head, query, key);
          if (!may_hide) return;
          Bool is_seen = end > column;
          if (rules.key_lengths) is_seen &= begin <= column;
          if (rules.takes_pairs()) is_seen &= sequence.allows(job.head, query, key);
          score = select(is_seen, score, hidden);
          rows.is_blind[row] &= !is_seen;
        });
        if (!may_hide) rows.is_blind[row] = false;
      }
    };
    if (rules.bias) return apply(true);
    if_ (block.is_partial | (first_key + plan_.keys > sequence.end_of_keys(first_query))) {
      apply(true);
    } else if (rules.takes_pairs()) {
      apply(false);
    }
  }

  void attend(const Job& job, const Index& consumer, BoxWriter& writer) {
    const Index first_query = job.first_query + (consumer * own_queries);
    WarpgroupMatrix<F32> scores(plan_.keys);
    WarpgroupMatrix<Number> weights(type_, plan_.keys);
    WarpgroupMatrix<F32> sums(shape_.value_size);
    Rows rows(given_.rules.changes_scores() ? F32(std::numbers::log2e_v<float>) : given_.scale);

    queries_.wait();
    const SharedTile queries = queries_.current().rows(consumer * own_queries, own_queries);
    const auto start_scores = [&] {
      warpgroup_multiply(scores, queries, transposed(keys_.current()), {.accumulate = false});
    };
    const auto start_sums = [&] {
      values_.wait();
      warpgroup_multiply(sums, weights, values_.current());
    };
    const auto weigh = [&](const Index& done, const Block& block) {
      keys_.release();
      apply_rules(scores, rows, job, first_query, block);
      rows.weigh(scores);
      // Here, its branch also keeps ptxas from hoisting the wait for P x V above the softmax.
      if_ (done + 1 < job.steps) keys_.wait();
    };
    const auto narrow = [&] {
      for (int k = 0; k < scores.size(); ++k) weights[k] = cast(type_, scores[k]);
    };

    keys_.wait();
    start_scores();
    warpgroup_wait();
    weigh(0, job.block(0));
    narrow();
    for (const Index done : range(1, job.steps)) {
      const Block block = job.block(done);
      if (plan_.is_ping_pong()) turn_of(consumer).sync();
      start_scores();
      start_sums();
      if (plan_.is_ping_pong()) turn_of(consumer + 1).arrive();
      warpgroup_wait(1);
      weigh(done, block);
      warpgroup_wait();
      values_.release();
      narrow();
      rows.correct(sums);
    }
    queries_.release();
    start_sums();
    const std::array totals{rows.total(0), rows.total(1)};
    warpgroup_wait();
    values_.release();
    finish(job, first_query, sums, rows, totals, writer);
  }

  void finish(const Job& job, const Index& first_query, WarpgroupMatrix<F32>& sums,
              const Rows& rows, const std::array<F32, 2>& totals, BoxWriter& writer) const {
    const AttentionRules& rules = given_.rules;
    const Sequence& sequence = job.sequence;
    std::array<Bool, 2> is_sound;
    for (int row = 0; row < 2; ++row) {
      const Index query = first_query + sums.row(row);
      is_sound[row] = rows.has_sound_weights(row) | sequence.sees_nothing(query);
      if (rules.takes_pairs()) is_sound[row] |= rows.is_blind[row];
      const F32 factor = rules.normaliser(quick_normaliser_of(totals[row]));
      for_each_score(sums, row, [&](F32& sum, int /*column*/) {
        sum = sequence.or_zero(sum * factor, query);
        is_sound[row] &= is_storable(sum, type_);
      });
    }
    if_ (plane_all(is_sound[0] & is_sound[1])) {
      WarpgroupMatrix<Number> strip(type_, writer.columns());
      for (int column = 0; column < sums.columns(); column += strip.columns()) {
        for (int k = 0; k < strip.size(); ++k) strip[k] = cast(type_, sums[(column / 4) + k]);
        writer.write(given_.out, {sequence.batch, job.head, first_query, column}, strip);
      }
      for (int row = 0; rules.log_sum_exp && row < 2; ++row) {
        if_ (sums.column(0) == 0)
          sequence.store_log_sum_exp(job.head, first_query + sums.row(row),
                                     log_sum_exp_of(rows.maximum(row), totals[row]));
      }
    } else {
      redo(job, first_query + (plane_pos() % planes_in_warpgroup * plane_queries));
    }
  }

  /// Recomputes this plane's rows on the slow path.
  void redo(const Job& job, const Index& first) const {
    const Index queries = given_.q.shape(2);
    const auto row_at = [&](const Index& row) {
      return Coordinates{job.sequence.batch, job.head, first + row};
    };
    DirectAttention{given_.q, given_.k, given_.v, given_.out, given_.rules}.attend_rows(
        min(queries - min(first, queries), plane_queries), row_at, unit_pos_plane(),
        target().plane_size);
  }

  const Arguments& given_;
  Shape shape_;
  Plan plan_;
  Type type_;
  Stages queries_;
  Stages keys_;
  Stages values_;
};

void attention_warpgroups(Arguments given, Comptime<Shape> shape) {
  const OwnCode own_code;
  const int consumers = shape->plan.consumers;
  const RegisterBudget registers = consumers == 2 ? for_two_consumers : for_three_consumers;
  Cube cube(given, shape);
  if_ (warpgroup_pos() == 0) {
    if (consumers > 1) set_max_registers(registers.producer);
    if_ (plane_pos() == 0 && plane_elect()) cube.produce();
    return;
  }
  if (consumers > 1) set_max_registers(registers.consumer);
  cube.consume(warpgroup_pos() - 1);
}

int whole_panels(std::uint64_t size) {
  return static_cast<int>(divide_up(size, panel_columns)) * panel_columns;
}

void run(const Plan& plan, const Stream& stream, const AttentionProblem& problem) {
  const auto readable = [&](const AnyTensor& tensor) {
    return takes_box_loads(tensor) ? tensor : with_aligned_rows(stream, tensor);
  };
  const std::uint64_t processors = stream.device().properties().multiprocessors;
  const std::uint64_t heads = problem.batches * problem.heads;
  const std::uint64_t tiles = divide_up(problem.queries, plan.queries());
  const BlockLists lists = list_blocks(stream, problem, {plan.queries(), plan.keys});
  const bool pairs_tiles = (problem.causal || lists) && heads * tiles > processors;
  const std::uint64_t jobs = heads * (pairs_tiles ? divide_up(tiles, 2) : tiles);
  launch_attention<attention_warpgroups>(
      stream, problem,
      {.cubes = std::min(jobs, processors), .units = warpgroup_dim * (plan.consumers + 1)},
      Arguments{readable(problem.q), readable(problem.k), readable(problem.v), problem.out,
                problem.binary_scale(), AttentionRules::of(problem), lists, pairs_tiles},
      Shape{plan, whole_panels(problem.size), whole_panels(problem.value_size)});
}

}  // namespace

void add_warpgroup_candidates(const AttentionProblem& problem, const DeviceProperties& device,
                              AttentionCandidates& candidates) {
  const std::uint64_t size = std::max(problem.size, problem.value_size);
  const std::uint64_t longest =
      bucket(std::max({problem.queries, problem.keys, problem.batches * problem.heads}));
  if (!device.target.supports.warpgroup_products || problem.type.bytes() != 2 || size > 256 ||
      problem.scale <= 0 || longest > 1U << 30U || !has_aligned_rows(problem.out) ||
      problem.options.page_table || problem.has_narrow_cache()) {
    return;
  }
  // A few queries would leave most of a tile empty, and most multiprocessors idle.
  if (problem.queries <= 16 && !problem.wants_all) return;
  std::vector<Plan> plans{{2, 64}, {1, 64}};
  if (size <= 128) plans = {{2, 128}, {2, 176}, {1, 128}};
  if (size <= 64) plans = {{3, 128}, {2, 128}, {1, 128}};
  // A long score function needs spare registers, to work on several scores at a time.
  if (problem.options.score_function && size <= 128) plans.insert(plans.end(), {{2, 64}, {3, 64}});
  for (const Plan& plan : plans) {
    const std::string name =
        "warpgroups " + std::to_string(plan.queries()) + "x" + std::to_string(plan.keys);
    candidates.push_back({name, [plan](const Stream& stream, const AttentionProblem& given) {
                            run(plan, stream, given);
                          }});
  }
}

}  // namespace cubist::kernels
