// Flash attention on the tile layer, for every device.

#include "cubist/tiles.hpp"

#include "kernels/attention/flash.hpp"

namespace cubist::kernels {
namespace {

/// The state of the online softmax for a cube's rows. Its maxima are of unscaled scores.
class Softmax {
 public:
  Softmax(int rows, const F32& scale)
      : scale_(scale),
        maxima_(full<F32>({rows, 1}, lowest_maximum)),
        totals_(zeros<F32>({rows, 1})),
        peaks_(full<F32>({rows, 1}, masked_score)) {}

  /// Gives the scores' weights, and rescales the accumulators to match.
  Tile weigh(const Tile& scores, Tile& sums) {
    const auto raised = [&](const F32& maximum, const F32& score) {
      return select((score - maximum) * scale_ > maximum_slack, score, maximum);
    };
    const Tile highest = row_max(scores);
    const Tile next = map(raised, maxima_, highest);
    peaks_ = max(peaks_, highest);
    const Tile decays = weights_of(maxima_, next);
    Tile weights = weights_of(scores, next);
    totals_ = (totals_ * decays) + row_sum(weights);
    sums *= decays;
    maxima_ = next;
    return weights;
  }

  /// What brings sums that are relative to earlier maxima up to date.
  [[nodiscard]] Tile decays_since(const Tile& earlier) const {
    return weights_of(earlier, maxima_);
  }
  [[nodiscard]] const Tile& maxima() const { return maxima_; }
  [[nodiscard]] const Tile& totals() const { return totals_; }
  [[nodiscard]] const Tile& peaks() const { return peaks_; }
  [[nodiscard]] Tile scaled_maxima() const {
    return select(maxima_ > lowest_maximum, maxima_ * scale_, lowest_maximum);
  }

 private:
  /// Scaling the difference, and not each side of it, keeps the weight of a huge maximum at 1.
  [[nodiscard]] Tile weights_of(const Tile& scores, const Tile& maxima) const {
    return map([&](const F32& score,
                   const F32& maximum) { return weight_of((score - maximum) * scale_, 0); },
               scores, maxima);
  }

  F32 scale_;
  Tile maxima_;
  Tile totals_;
  Tile peaks_;  ///< The highest scores, however low.
};

void add_weighted(Tile& sums, const Tile& weights, const Tile& values) {
  if (values.element_type() == type_of<F32>) return multiply_accumulate(sums, weights, values);
  multiply_accumulate(sums, cast(values.element_type(), weights), values);
}

/// The two products of a step, for a shared memory that cannot hold its keys and values at once.
/// The queries are streamed too, and so take no registers.
class SlicedProducts {
 public:
  SlicedProducts(const FlashCube& cube, const FlashArguments& arguments, int depth,
                 const Block& block)
      : cube_(cube),
        arguments_(arguments),
        sizes_(arguments.tiling),
        depth_(depth),
        number_(block.number) {}

  [[nodiscard]] Tile scores() const {
    Tile scores = zeros<F32>({sizes_.rows, sizes_.keys});
    for_tiles({cube_.query_slices(depth_),
               tiles_across(cube_.cache(arguments_.k), {sizes_.keys, depth_}, {number_, 0})},
              sizes_.size / depth_,
              [&](const Index& /*step*/, const Tile& queries, const Tile& keys) {
                multiply_accumulate(scores, queries, transposed(keys));
              });
    return scores;
  }

  void add_values(Tile& sums, const Tile& weights) const {
    const int keys = 2 * depth_;
    const int count = sizes_.keys / keys;
    for_tiles(
        {tiles_down(cube_.cache(arguments_.v), {keys, sizes_.value_size}, {number_ * count, 0})},
        count, [&](const Index& step, const Tile& values) {
          add_weighted(sums, load(weights, {sizes_.rows, keys}, {0, step}), values);
        });
  }

 private:
  const FlashCube& cube_;
  const FlashArguments& arguments_;
  const FlashTiling& sizes_;
  int depth_;
  Index number_;
};

/// `scales_first` is for a scale that is so small, or negative, that it would bring masked scores
/// back into range; and for rules that take each score.
void attention_tiles(FlashArguments arguments, Comptime<Tiling> tiling, Comptime<bool> scales_first,
                     Comptime<bool> is_sliced) {
  start_early();
  const OwnCode own_code;
  const TileScope scope(tiling);
  const FlashCube cube(arguments);
  if_ (cube.is_idle()) return;
  const AttentionRules& rules = arguments.rules;
  const FlashTiling& sizes = arguments.tiling;
  const Type type = arguments.q.element_type();

  const Tile queries = is_sliced ? zeros<F32>({1, 1}) : cube.load_queries();
  Tile sums = zeros<F32>({sizes.rows, sizes.value_size});
  Softmax softmax(sizes.rows, scales_first ? F32(1) : arguments.scale);
  const auto weigh = [&](const Block& block, Tile scores) {
    if (scales_first) scores *= arguments.scale;
    const Index first_key = block.number * sizes.keys;
    const auto apply_rules = [&](bool may_hide) {
      const auto ruled = [&](const F32& score, const Index& row, const Index& column) {
        return cube.ruled(score, row, first_key + column, may_hide);
      };
      scores = map(ruled, scores);
    };
    if (rules.bias) {
      apply_rules(true);
    } else {
      if_ (block.is_partial | (first_key + sizes.keys > cube.end_of_keys(0))) {
        apply_rules(true);
      } else if (rules.takes_pairs()) {
        apply_rules(false);
      }
    }
    return softmax.weigh(scores, sums);
  };
  const auto absorb = [&](const Index& first, const Index& count) {
    if (!is_sliced) {
      return cube.for_key_tiles(
          first, count, [&](const Block& block, const Tile& keys, const Tile& values) {
            add_weighted(sums, weigh(block, dot(queries, transposed(keys))), values);
          });
    }
    for (const Index step : range(count)) {
      const Block block = cube.key_tile(first + step);
      const SlicedProducts products(cube, arguments, tiling->depth, block);
      products.add_values(sums, weigh(block, products.scores()));
    }
  };
  const Index steps = cube.count_of_key_tiles();
  if (arguments.spill && tiling->method == TileMethod::registers) {
    // FMAs add key after key, so each block starts from 0. Only the outer loop uses the sums of the
    // earlier ones, which the compiler may therefore spill at no cost.
    Tile earlier = zeros<F32>(sums.size());
    Tile their_maxima = softmax.maxima();
    const int block = (product_block - 128) / sizes.keys;
    for (const Index first : range(0, steps, block)) {
      sums = zeros<F32>(sums.size());
      absorb(first, min(steps - first, block));
      earlier = (earlier * softmax.decays_since(their_maxima)) + sums;
      their_maxima = softmax.maxima();
    }
    sums = earlier;
  } else {
    absorb(0, steps);
  }
  sums *= map([&](const F32& total) { return rules.normaliser(normaliser_of(total)); },
              softmax.totals());

  if (!cube.is_whole()) {
    cube.store_results(sums);
    return cube.store_totals(softmax.scaled_maxima(), softmax.totals());
  }
  const auto is_sound = [&](const F32& largest, const F32& total, const F32& peak, const Index& row,
                            const Index& /*column*/) {
    Bool has_weights = (total > 0) | cube.sees_nothing(row);
    if (rules.takes_pairs()) has_weights |= peak == masked_score;
    return (is_storable(largest, type) & has_weights) | cube.is_padding(row);
  };
  if_ (holds_in_every_row(map(is_sound, row_max(abs(sums)), softmax.totals(), softmax.peaks()))) {
    cube.store_results(sums);
    if (rules.log_sum_exp) cube.store_totals(softmax.scaled_maxima(), softmax.totals());
  } else {
    cube.redo(0, sizes.rows, unit_pos(), tiling->units);
  }
}

Candidate<Algorithm<AttentionProblem>> candidate_of(const AttentionProblem& problem,
                                                    const Tiling& tiling, bool is_sliced = false) {
  FlashTiling sizes{.rows = tiling.rows,
                    .keys = tiling.columns,
                    .stages = tiling.stages,
                    .size = padded_head(problem.size),
                    .value_size = padded_head(problem.value_size),
                    .held = problem.type.element};
  // Without tensor cores, the totals are a chain of one addition for each step.
  if (tiling.method != TileMethod::planes) sizes.most_keys = sizes.keys * (product_block / 2);
  if (tiling.method == TileMethod::registers) sizes.held = Element::f32;
  if (tiling.method != TileMethod::loops) {
    constexpr int most_units = 256;  // whose registers a multiprocessor holds
    sizes.occupancy = std::max(most_units / tiling.units, 1);
  }
  const auto run = [=](const Stream& stream, const AttentionProblem& p) {
    constexpr float least_scale = 1e-30F;
    run_flash(stream, p, sizes, [&](std::uint64_t cubes, const FlashArguments& arguments) {
      launch_attention<attention_tiles>(stream, p, tiling.grid(cubes), arguments, tiling,
                                        p.scale < least_scale || arguments.rules.takes_pairs(),
                                        is_sliced);
    });
  };
  return {tiling.name() + (is_sliced ? " sliced" : ""), run};
}

void add_for_tensor_cores(const AttentionProblem& problem, const DeviceProperties& device, int head,
                          AttentionCandidates& candidates) {
  std::vector<Tiling> all = tilings(device.target, problem.type, {head, TileMethod::planes});
  const std::uint64_t rows = bucket(problem.queries) * problem.group();
  if (all.empty() || rows <= 16) return;  // `decoding` takes those
  // A tile that the queries half fill at best only wastes time.
  const auto is_too_tall = [&, least = all.back().rows](const Tiling& tiling) {
    return tiling.rows > least && std::cmp_greater_equal(tiling.rows, 2 * rows);
  };
  std::erase_if(all, is_too_tall);
  if (!device.is_gpu) all = {all.back()};
  const std::size_t worth_trying = problem.wants_all ? all.size() : candidates.empty() ? 4 : 1;
  for (const Tiling& tiling : std::span(all).first(std::min(worth_trying, all.size())))
    candidates.push_back(candidate_of(problem, tiling));
}

/// Larger tiles are much faster, so only the two largest that fit are worth a trial.
void add_for_fmas(const AttentionProblem& problem, const DeviceProperties& device, int head,
                  bool is_sliced, AttentionCandidates& candidates) {
  constexpr int fewest_rows = 64;
  if (bucket(problem.queries) * problem.group() < fewest_rows || !device.target.supports.planes)
    return;
  std::vector<Tiling> all =
      tilings(device.target, problem.type, {head, TileMethod::registers, is_sliced ? 0 : 1});
  std::erase_if(all, [&](const Tiling& tiling) {
    return tiling.rows < fewest_rows ||
           tiling.rows * (tiling.columns + head) > most_accumulators(device) * tiling.units;
  });
  if (!device.is_gpu && !all.empty()) all = {all.back()};
  for (const Tiling& tiling :
       std::span(all).first(problem.wants_all ? all.size() : std::min(all.size(), 2UL)))
    candidates.push_back(candidate_of(problem, tiling, is_sliced));
}

/// In multiply-adds for each feature of one head, padding included.
double cost_of(const Tiling& tiling, const AttentionProblem& problem, const Target& target) {
  const double cost_of_load =
      target.has(Feature::block_products) && problem.type == type_of<BF16> ? 32 : 6;
  const std::uint64_t keys = problem.keys + (problem.causal ? tiling.rows + tiling.columns : 0);
  return static_cast<double>(divide_up(problem.queries * problem.group(), tiling.rows) *
                             divide_up(keys, tiling.columns)) *
         ((tiling.rows * tiling.columns) + (cost_of_load * (tiling.rows + tiling.columns)));
}

/// The cost model sees the exact sizes, and is good enough that nothing is tuned.
void add_for_cpus(const AttentionProblem& problem, const DeviceProperties& device, int head,
                  AttentionCandidates& candidates) {
  std::vector<Tiling> all = tilings(device.target, problem.type, {head, TileMethod::loops});
  if (all.empty()) return;
  if (const std::uint64_t rows = bucket(bucket(problem.queries) * problem.group()); rows <= 16) {
    all = {all.back()};
    all[0].rows = rows == 1 ? 1 : std::max(static_cast<int>(rows), 8);
  }
  const auto run_best = [all](const Stream& stream, const AttentionProblem& p) {
    const Target& target = target_of(stream);
    candidate_of(p, std::ranges::min(
                        all, {}, [&](const Tiling& tiling) { return cost_of(tiling, p, target); }))
        .choice(stream, p);
  };
  candidates.push_back({"loops", run_best});
  for (std::size_t k = 0; problem.wants_all && k < all.size(); ++k)
    candidates.push_back(candidate_of(problem, all[k]));
}

}  // namespace

void add_tile_candidates(const AttentionProblem& problem, const DeviceProperties& device,
                         AttentionCandidates& candidates) {
  constexpr std::uint64_t largest_head = 256;
  const std::uint64_t head = std::max(problem.size, problem.value_size);
  if (planes_are_registers(device.target)) {
    if (head <= 4 * largest_head) add_for_cpus(problem, device, padded_head(head), candidates);
  } else if (head <= largest_head && takes_plane_matrices(device, problem.type)) {
    add_for_tensor_cores(problem, device, padded_head(head), candidates);
  } else if (head <= largest_head / 2) {
    // The GPUs that have `cp.async` also have room for whole tiles.
    const bool has_room = device.target.has(Feature::async_copy);
    if (has_room) add_for_fmas(problem, device, padded_head(head), false, candidates);
    if (!has_room || imitates_a_gpu(device))
      add_for_fmas(problem, device, padded_head(head), true, candidates);
  }
}

}  // namespace cubist::kernels
