// The backward pass on the tile layer. A cube keeps a tile of each of its own side's two tensors,
// and streams the other side's past them.

#include "kernels/attention/backward.hpp"
#include "kernels/attention/flash.hpp"
#include "kernels/hardware/multiply_add.hpp"

namespace cubist::kernels {
namespace {

struct Plan {
  Tiling tiling;
  int size;  ///< The head sizes, padded.
  int value_size;
  int gather_width;
};

class BackwardCube {
 public:
  BackwardCube(const BackwardPass& pass, const Plan& plan, const Coordinates& at)
      : pass_(pass),
        plan_(plan),
        rows_(plan.tiling.rows),
        columns_(plan.tiling.columns),
        type_(pass.own.scored.element_type()),
        sequence_(pass.rules, at[0]),
        own_head_(at[1]),
        tile_(at[2]),
        first_(tile_ * rows_),
        scored_(load(own(pass.own.scored), {rows_, plan.size}, {tile_, 0})),
        valued_(load(own(pass.own.valued), {rows_, plan.value_size}, {tile_, 0})) {
    if (pass.scored_gradient) scored_sums_.emplace(zeros<F32>({rows_, plan.size}));
    if (pass.valued_gradient) valued_sums_.emplace(zeros<F32>({rows_, plan.value_size}));
  }

  /// `head` is that of the queries.
  void stream(const Index& head, const BlockLists& lists) {
    const bool keeps_keys = pass_.keeps_keys;
    const Index begin = keeps_keys ? sequence_.first_query_of(first_) : Index(0);
    const Index end =
        select(first_ < own_length(),
               keeps_keys ? sequence_.queries : sequence_.end_of_keys(first_ + rows_ - 1), 0);
    const Blocks blocks(lists, {sequence_.batch, head, tile_}, begin / columns_,
                        (end + (columns_ - 1)) / columns_);
    const auto tiles_of = [&](const TiledTensor<const Number>& tensor, int length) {
      return tiles_down(other(tensor, keeps_keys ? head : head / pass_.group), {columns_, length},
                        {0, 0})
          .picked([&](const Index& step) { return blocks[step].number; });
    };
    std::optional<Statistics> of_rows;
    if (!keeps_keys) of_rows.emplace(statistics(head, tile_));
    for_tiles(
        {tiles_of(pass_.other.scored, plan_.size), tiles_of(pass_.other.valued, plan_.value_size)},
        blocks.count, [&](const Index& step, const Tile& scored, const Tile& valued) {
          const Block block = blocks[step];
          if (of_rows) return absorb(head, block, *of_rows, scored, valued);
          absorb(head, block, statistics(head, block.number), scored, valued);
        });
  }

  void finish() {
    Tile peaks = zeros<F32>({rows_, 1});
    const Tile is_used = row_indices(rows_) + first_ < own_length();
    for (std::optional<Tile>* sums : {&scored_sums_, &valued_sums_}) {
      if (!*sums) continue;
      if (pass_.keeps_keys ? pass_.rules.key_lengths : pass_.rules.query_lengths)
        **sums = select(is_used, **sums, 0);
      peaks = max(peaks, row_max(abs(**sums)));
    }
    if_ (holds_in_every_row(peaks <= std::numeric_limits<float>::max())) {
      if (pass_.scored_gradient)
        store(pass_.scored_gradient->matrix({sequence_.batch, own_head_}), {tile_, 0},
              scored_sums_.value() * pass_.rules.scale);
      if (pass_.valued_gradient)
        store(pass_.valued_gradient->matrix({sequence_.batch, own_head_}), {tile_, 0},
              valued_sums_.value());
    } else {
      if (pass_.bias_gradient) sync_storage();
      pass_.find_directly(sequence_.batch, own_head_, first_, rows_, unit_pos(),
                          plan_.tiling.units);
    }
  }

 private:
  struct Statistics {
    Tile log_sums;
    Tile deltas;
    Tile factors;
  };
  struct Pair {
    Index query;
    Index key;
  };

  [[nodiscard]] const Index& own_length() const {
    return pass_.keeps_keys ? sequence_.keys : sequence_.queries;
  }
  [[nodiscard]] TileSource own(const TiledTensor<const Number>& tensor) const {
    return tensor.matrix({sequence_.batch, own_head_});
  }
  [[nodiscard]] TileSource other(const TiledTensor<const Number>& tensor, const Index& head) const {
    if (!pass_.keeps_keys) return sequence_.cache(tensor, head, type_, plan_.gather_width);
    if (!pass_.rules.query_lengths) return tensor.matrix({sequence_.batch, head});
    return gathered_rows(
        tensor.tensor(), sequence_.queries, type_, plan_.gather_width,
        [this, head](const Index& query) { return Coordinates{sequence_.batch, head, query}; });
  }

  /// Those of a tile of queries: one row if they are the other side, and else one column.
  [[nodiscard]] Statistics statistics(const Index& head, const Index& tile) const {
    const auto of = [&](const TiledTensor<const F32>& all) {
      if (pass_.keeps_keys) return load(all.matrix({sequence_.batch}), {1, columns_}, {head, tile});
      const auto element = [&](const Index& query, const Index& /*column*/) {
        return all.tensor()[{sequence_.batch, head, query}];
      };
      return load({type_of<F32>, {all.shape(2), 1}, element}, {rows_, 1}, {tile, 0});
    };
    return {of(pass_.log_sums), of(pass_.deltas),
            pass_.factors ? of(*pass_.factors) : full<F32>({1, 1}, 1)};
  }

  [[nodiscard]] Pair pair_at(const Block& block, const Index& row, const Index& column) const {
    const Index own = first_ + row;
    const Index other = (block.number * columns_) + column;
    return pass_.keeps_keys ? Pair{other, own} : Pair{own, other};
  }
  [[nodiscard]] Bool exists(const Pair& pair) const {
    return (pair.query < sequence_.queries) & (pair.key < sequence_.end_of_keys(pair.query));
  }

  [[nodiscard]] F32 plain_weight(const F32& product, const F32& log_sum) const {
    constexpr float to_binary = std::numbers::log2e_v<float>;
    const F32& scale = pass_.rules.scale;
    // The other side's statistics are loaded at each step. Scaled on their own, they would be
    // waited for before the product starts.
    return weight_of(pass_.keeps_keys
                         ? multiply_add(product, scale, -log_sum) * to_binary
                         : multiply_add(product, scale * to_binary, log_sum * -to_binary),
                     0);
  }

  /// Each pair's weight, or its slope.
  [[nodiscard]] Tile weigh(const Index& head, const Block& block, const Tile& products,
                           const Tile& log_sums, F32 BackwardPass::Weight::* member) const {
    const AttentionRules& rules = pass_.rules;
    const auto each = [&](bool may_hide) {
      const auto one = [&](const F32& product, const F32& log_sum, const Index& row,
                           const Index& column) {
        const Pair pair = pair_at(block, row, column);
        const Index query = may_hide ? sequence_.clamped_query(pair.query) : pair.query;
        const Index key = may_hide ? sequence_.clamped_key(pair.key) : pair.key;
        const F32 result =
            rules.changes_scores()
                ? pass_.weigh(sequence_, product * rules.scale, log_sum, head, query, key).*member
                : plain_weight(product, log_sum);
        return may_hide ? select(exists(pair) & sequence_.allows(head, query, key), result, 0)
                        : result;
      };
      return map(one, products, log_sums);
    };
    if (rules.bias) return each(true);
    const Pair least = pair_at(block, 0, 0);
    const Pair most = pair_at(block, rows_ - 1, columns_ - 1);
    Tile results = zeros<F32>(products.size());
    if_ (block.is_partial | (most.query >= sequence_.queries) |
         (most.key >= sequence_.end_of_keys(least.query))) {
      results = each(true);
    } else {
      results = each(false);
    }
    return results;
  }

  void accumulate(Tile& sums, const Tile& factors, const Tile& rows) const {
    type_ == type_of<F32> ? multiply_accumulate(sums, factors, rows)
                          : multiply_accumulate(sums, cast(type_, factors), rows);
  }

  void absorb(const Index& head, const Block& block, const Statistics& statistics,
              const Tile& scored, const Tile& valued) {
    const Tile products = dot(scored_, transposed(scored));
    Tile weights = weigh(head, block, products, statistics.log_sums, &BackwardPass::Weight::value);
    if (pass_.factors) weights *= statistics.factors;
    if (valued_sums_) accumulate(*valued_sums_, weights, valued);
    if (!scored_sums_) return;
    Tile changes = (dot(valued_, transposed(valued)) - statistics.deltas) * weights;
    if (const auto& to = pass_.bias_gradient) {
      const auto write = [&](const F32& change, const Index& row, const Index& column) {
        const Pair pair = pair_at(block, row, column);
        if_ (exists(pair)) {
          if_ (sequence_.allows(head, pair.query, pair.key))
            (*to)[{sequence_.batch, head, pair.query, pair.key}] = cast(to->element_type(), change);
        }
      };
      store({type_of<F32>, {rows_, columns_}, write}, {0, 0}, changes);
    }
    if (pass_.score_derivative)
      changes *= weigh(head, block, products, statistics.log_sums, &BackwardPass::Weight::slope);
    accumulate(*scored_sums_, changes, scored);
  }

  const BackwardPass& pass_;
  const Plan& plan_;
  int rows_;
  int columns_;
  Type type_;
  Sequence sequence_;
  Index own_head_;
  Index tile_;
  Index first_;
  Tile scored_;
  Tile valued_;
  std::optional<Tile> scored_sums_;
  std::optional<Tile> valued_sums_;
};

void attention_backward_tiles(BackwardPass pass, BlockLists lists, std::vector<Divisor> grid,
                              Comptime<Plan> plan) {
  start_early();
  const OwnCode own_code;
  const TileScope scope(plan->tiling);
  Coordinates at = unflatten(cube_pos(), grid);
  // Under a causal mask the first keys and the last queries have the most work, and so start first.
  if (!pass.keeps_keys) at[2] = grid[2].value() - 1 - at[2];
  BackwardCube cube(pass, plan, at);
  if (pass.keeps_keys) {
    for (const Index member : range(pass.group.value()))
      cube.stream((at[1] * pass.group.value()) + member, lists);
  } else {
    cube.stream(at[1], lists);
  }
  cube.finish();
}

/// Whether the registers hold the accumulators of both dK and dV.
bool holds_both(const Tiling& tiling, Type type) {
  constexpr int most_words = 200;
  const int operands =
      tiling.loads_to_shared ? 0 : 2 * tiling.depth * static_cast<int>(type.bytes()) / 4;
  return tiling.method == TileMethod::loops ||
         tiling.rows * ((2 * (tiling.columns + tiling.depth)) + operands) <=
             most_words * tiling.units;
}

void run(const Stream& stream, const BackwardProblem& problem, const Tiling& tiling) {
  const AttentionProblem& forward = problem.forward;
  const bool keeps_keys = problem.keeps_keys;
  const Target& target = target_of(stream);
  const Plan plan{tiling, padded_head(forward.size), padded_head(forward.value_size),
                  keeps_keys ? gather_width(target, forward.q, problem.gradients.out)
                             : gather_width(target, forward.k, forward.v)};
  const BlockLists lists = list_blocks(stream, forward,
                                       keeps_keys ? BlockShape{tiling.columns, tiling.rows, 1, true}
                                                  : BlockShape{tiling.rows, tiling.columns});
  const Dimensions& shape = (keeps_keys ? forward.k : forward.q).shape();
  const Dimensions grid{shape[0], shape[1], divide_up(shape[2], tiling.rows)};
  const auto launch_for = [&](bool of_scored, bool of_valued) {
    launch_attention<attention_backward_tiles>(
        stream, forward, tiling.grid(grid[0] * grid[1] * grid[2]),
        BackwardPass::of(problem, of_scored, of_valued), lists, divisors(grid), plan);
  };
  if (!keeps_keys || holds_both(tiling, forward.type)) return launch_for(true, true);
  launch_for(true, false);
  launch_for(false, true);
}

}  // namespace

void add_backward_tile_candidates(const AttentionProblem& problem, bool keeps_keys,
                                  const DeviceProperties& device, BackwardCandidates& candidates) {
  const std::uint64_t head = std::max(problem.size, problem.value_size);
  const Target& target = device.target;
  const bool is_cpu = planes_are_registers(target);
  if (head > (is_cpu ? 1024 : 256) || !target.supports.planes) return;
  for (const TileMethod method :
       {TileMethod::warpgroups, TileMethod::planes, TileMethod::registers, TileMethod::loops}) {
    const bool uses_tensor_cores = method == TileMethod::warpgroups || method == TileMethod::planes;
    if (is_cpu != (method == TileMethod::loops) ||
        (uses_tensor_cores && !takes_plane_matrices(device, problem.type)))
      continue;
    std::vector<Tiling> all = tilings(target, problem.type, {padded_head(head), method, 2});
    if (!device.is_gpu && !all.empty())
      all = {is_cpu && !problem.wants_all ? all.front() : all.back()};
    const auto fused =
        std::ranges::find_if(all, [&](const Tiling& t) { return holds_both(t, problem.type); });
    if (keeps_keys && fused != all.end()) std::rotate(all.begin(), fused, fused + 1);
    for (const Tiling& tiling : all) {
      const auto run_it = [tiling](const Stream& stream, const BackwardProblem& p) {
        run(stream, p, tiling);
      };
      if (problem.wants_all || candidates.size() < 3) candidates.push_back({tiling.name(), run_it});
    }
    if (!candidates.empty() && !problem.wants_all) return;
  }
}

}  // namespace cubist::kernels
