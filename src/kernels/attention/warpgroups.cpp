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
#include "kernels/attention/direct.hpp"
#include "kernels/attention/problem.hpp"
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
  bool causal;
};

struct Arguments {
  Tensor<const Number> q;
  Tensor<const Number> k;
  Tensor<const Number> v;
  Tensor<Number> out;
  F32 scale;  ///< Positive, and for `exp2`.
  F32 plain_scale;
  /// Whether a job is a tile and its mirror image. Under a causal mask, that balances the load.
  Bool pairs_tiles;
};

struct Tile {
  Index batch;
  Index head;
  Index first_query;
  Index blocks;  ///< Of keys that any of its queries sees; at least one.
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

  [[nodiscard]] F32 normaliser(int row) const {
    return quick_normaliser_of(
        across_row(total_[row], [](const F32& a, const F32& b) { return a + b; }));
  }

  /// The scaling of a score is fused with the subtraction of the rounded maximum, so the highest
  /// weight is near 1 only while that rounding is small.
  [[nodiscard]] Bool has_sound_weights() const {
    return max(abs(maximum_[0]), abs(maximum_[1])) <= 0x1p22F;
  }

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
            const Index& first) {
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

  /// The blocks go from the last to the first, so that only the first few need a mask.
  void produce() {
    const Index group = given_.q.shape(1) / given_.k.shape(1);
    for_each_tile([&](const Tile& tile) {
      const auto load = [&](Stages& stages, const Tensor<const Number>& from, const Index& done) {
        stages.load(from, tile.batch, tile.head / group, (tile.blocks - 1 - done) * plan_.keys);
      };
      load(keys_, given_.k, 0);
      queries_.load(given_.q, tile.batch, tile.head, tile.first_query);
      for (const Index done : range(1, tile.blocks)) {
        load(keys_, given_.k, done);
        load(values_, given_.v, done - 1);
      }
      load(values_, given_.v, tile.blocks - 1);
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
    for_each_tile([&](const Tile& tile) { attend(tile, consumer, writer); });
    BoxWriter::finish();
  }

 private:
  template <class Visit>
  void for_each_tile(const Visit& visit) const {
    const Index heads = given_.q.shape(1);
    const Index tiles = (given_.q.shape(2) + (plan_.queries() - 1)) / plan_.queries();
    const Index jobs = select(given_.pairs_tiles, (tiles + 1) / 2, tiles);
    for (const Index job : range(cube_pos_x(), given_.q.shape(0) * heads * jobs, cube_count_x())) {
      const Index early = job % jobs;
      const Index late = tiles - 1 - early;
      for (const Index half : range(cast<Index>(given_.pairs_tiles & (early != late)) + 1)) {
        const Index first = select(half == 0, late, early) * plan_.queries();
        const Index keys = keys_seen_by(first + (plan_.queries() - 1));
        visit(Tile{job / jobs / heads, job / jobs % heads, first,
                   max((keys + (plan_.keys - 1)) / plan_.keys, 1)});
      }
    }
  }

  [[nodiscard]] Index keys_seen_by(const Index& query) const {
    const Index queries = given_.q.shape(2);
    return visible_keys(min(query, queries - 1), queries, given_.k.shape(2), shape_.causal);
  }

  [[nodiscard]] NamedBarrier turn_of(const Index& consumer) const {
    return {(consumer % plan_.consumers) + 1, 2 * warpgroup_dim};
  }

  void mask_keys(WarpgroupMatrix<F32>& scores, const Index& first_query,
                 const Index& first_key) const {
    if_ (first_key + plan_.keys > keys_seen_by(first_query)) {
      for (int row = 0; row < 2; ++row) {
        // Counted from this unit's first column, so that each comparison is with a constant.
        const I32 seen = cast<I32>(keys_seen_by(first_query + scores.row(row))) -
                         cast<I32>(first_key + scores.column(0));
        for (int k = row; k < scores.size(); k += 2) {
          for (int lane = 0; lane < 2; ++lane) {
            constexpr int quad_columns = 8;  // in wgmma's layout, two for each unit of a quad
            const int column = (k / 2 * quad_columns) + lane;
            scores[k][lane] =
                select(seen > column, scores[k][lane], -std::numeric_limits<float>::infinity());
          }
        }
      }
    }
  }

  void attend(const Tile& tile, const Index& consumer, BoxWriter& writer) {
    const Index first_query = tile.first_query + (consumer * own_queries);
    WarpgroupMatrix<F32> scores(plan_.keys);
    WarpgroupMatrix<Number> weights(type_, plan_.keys);
    WarpgroupMatrix<F32> sums(shape_.value_size);
    Rows rows(given_.scale);

    queries_.wait();
    const SharedTile queries = queries_.current().rows(consumer * own_queries, own_queries);
    const auto start_scores = [&] {
      warpgroup_multiply(scores, queries, transposed(keys_.current()), {.accumulate = false});
    };
    const auto start_sums = [&] {
      values_.wait();
      warpgroup_multiply(sums, weights, values_.current());
    };
    const auto weigh = [&](const Index& done) {
      keys_.release();
      mask_keys(scores, first_query, (tile.blocks - 1 - done) * plan_.keys);
      rows.weigh(scores);
      // Here, its branch also keeps ptxas from hoisting the wait for P x V above the softmax.
      if_ (done + 1 < tile.blocks) keys_.wait();
    };
    const auto narrow = [&] {
      for (int k = 0; k < scores.size(); ++k) weights[k] = cast(type_, scores[k]);
    };

    keys_.wait();
    start_scores();
    warpgroup_wait();
    weigh(0);
    narrow();
    for (const Index done : range(1, tile.blocks)) {
      if (plan_.is_ping_pong()) turn_of(consumer).sync();
      start_scores();
      start_sums();
      if (plan_.is_ping_pong()) turn_of(consumer + 1).arrive();
      warpgroup_wait(1);
      weigh(done);
      warpgroup_wait();
      values_.release();
      narrow();
      rows.correct(sums);
    }
    queries_.release();
    start_sums();
    const std::array normalisers{rows.normaliser(0), rows.normaliser(1)};
    warpgroup_wait();
    values_.release();

    std::array<Bool, 2> is_sound{rows.has_sound_weights(), true};
    for (int k = 0; k < sums.size(); ++k) {
      sums[k] *= normalisers[k % 2];
      for (int lane = 0; lane < 2; ++lane) is_sound[lane] &= is_storable(sums[k][lane], type_);
    }
    if_ (plane_all(is_sound[0] & is_sound[1])) {
      WarpgroupMatrix<Number> strip(type_, writer.columns());
      for (int column = 0; column < sums.columns(); column += strip.columns()) {
        for (int k = 0; k < strip.size(); ++k) strip[k] = cast(type_, sums[(column / 4) + k]);
        writer.write(given_.out, {tile.batch, tile.head, first_query, column}, strip);
      }
    } else {
      redo(tile, first_query + (plane_pos() % planes_in_warpgroup * plane_queries));
    }
  }

  /// Recomputes this plane's rows on the slow path.
  void redo(const Tile& tile, const Index& first) const {
    const Index queries = given_.q.shape(2);
    const auto row_at = [&](const Index& row) {
      return Coordinates{tile.batch, tile.head, first + row};
    };
    DirectAttention{given_.q, given_.k, given_.v, given_.out, given_.plain_scale, shape_.causal}
        .attend_rows(min(queries - min(first, queries), plane_queries), row_at, unit_pos_plane(),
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
  const bool pairs_tiles = problem.causal && heads * tiles > processors;
  const std::uint64_t jobs = heads * (pairs_tiles ? divide_up(tiles, 2) : tiles);
  launch_unchecked<attention_warpgroups>.doing(problem.work())(
      stream, {.cubes = std::min(jobs, processors), .units = warpgroup_dim * (plan.consumers + 1)},
      {readable(problem.q), readable(problem.k), readable(problem.v), problem.out,
       problem.binary_scale(), problem.scale, pairs_tiles},
      Shape{plan, whole_panels(problem.size), whole_panels(problem.value_size), problem.causal});
}

}  // namespace

void add_warpgroup_candidates(const AttentionProblem& problem, const DeviceProperties& device,
                              AttentionCandidates& candidates) {
  const std::uint64_t size = std::max(problem.size, problem.value_size);
  const std::uint64_t longest =
      bucket(std::max({problem.queries, problem.keys, problem.batches * problem.heads}));
  if (!device.target.supports.warpgroup_products || problem.type.bytes() != 2 || size > 256 ||
      problem.scale <= 0 || longest > 1U << 30U || !has_aligned_rows(problem.out)) {
    return;
  }
  // A few queries would leave most of a tile empty, and most multiprocessors idle.
  if (problem.queries <= 16 && !problem.wants_all) return;
  std::vector<Plan> plans{{2, 64}, {1, 64}};
  if (size <= 128) plans = {{2, 128}, {2, 176}, {1, 128}};
  if (size <= 64) plans = {{3, 128}, {2, 128}, {1, 128}};
  for (const Plan& plan : plans) {
    const std::string name =
        "warpgroups " + std::to_string(plan.queries()) + "x" + std::to_string(plan.keys);
    candidates.push_back({name, [plan](const Stream& stream, const AttentionProblem& given) {
                            run(plan, stream, given);
                          }});
  }
}

}  // namespace cubist::kernels
