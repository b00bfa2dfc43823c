// Flash attention on the tile layer, for tensor cores and for CPUs.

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
        totals_(zeros<F32>({rows, 1})) {}

  /// Gives the scores' weights, and rescales the accumulators to match.
  Tile weigh(const Tile& scores, Tile& sums) {
    const auto raised = [&](const F32& maximum, const F32& score) {
      return select((score - maximum) * scale_ > maximum_slack, score, maximum);
    };
    // Scaling the difference, and not each side of it, keeps the weight of a huge maximum at 1.
    const auto weight = [&](const F32& score, const F32& maximum) {
      return weight_of((score - maximum) * scale_, 0);
    };
    const Tile next = map(raised, maxima_, row_max(scores));
    const Tile decays = map(weight, maxima_, next);
    Tile weights = map(weight, scores, next);
    totals_ = (totals_ * decays) + row_sum(weights);
    sums *= decays;
    maxima_ = next;
    return weights;
  }

  [[nodiscard]] const Tile& totals() const { return totals_; }
  [[nodiscard]] Tile scaled_maxima() const {
    return select(maxima_ > lowest_maximum, maxima_ * scale_, lowest_maximum);
  }

 private:
  F32 scale_;
  Tile maxima_;
  Tile totals_;
};

Bool holds_in_every_row(const Tile& conditions) {
  const auto failures = shared<Atomic<U32>>(1);
  if_ (unit_pos() == 0) failures[0].store(0);
  sync_cube();
  const auto note = [&](const U32& holds, const Index& /*row*/, const Index& /*column*/) {
    if_ (holds == 0) failures[0].store(1);
  };
  store({type_of<U32>, {conditions.size().rows, 1}, note}, {0, 0}, conditions);
  return uniform_load(failures[0]) == 0;
}

/// `scales_first` is for a scale that is so small, or negative, that it would bring masked scores
/// back into range.
void attention_tiles(FlashArguments arguments, Comptime<Tiling> tiling,
                     Comptime<bool> scales_first) {
  start_early();
  const TileScope scope(tiling);
  const FlashCube cube(arguments);
  const FlashTiling& sizes = arguments.tiling;
  const Type type = arguments.q.element_type();

  const Tile queries = cube.load_queries();
  Tile sums = zeros<F32>({sizes.rows, sizes.value_size});
  Softmax softmax(sizes.rows, scales_first ? F32(1) : arguments.scale);
  cube.for_key_tiles([&](const Index& first_key, const Tile& keys, const Tile& values) {
    Tile scores = dot(queries, transposed(keys));
    if (scales_first) scores *= arguments.scale;
    if_ (first_key + sizes.keys > cube.end_of_keys(0)) {
      const Tile ends =
          map([&](const Index& row) { return cube.end_of_keys(row); }, row_indices(sizes.rows));
      const auto masked = [&](const F32& score, const Index& end, const Index& /*row*/,
                              const Index& column) {
        return select(first_key + column < end, score, masked_score);
      };
      scores = map(masked, scores, ends);
    }
    const Tile weights = softmax.weigh(scores, sums);
    type == type_of<F32> ? multiply_accumulate(sums, weights, values)
                         : multiply_accumulate(sums, cast(type, weights), values);
  });
  sums *= map(normaliser_of, softmax.totals());

  if (!cube.is_whole()) {
    cube.store_results(sums);
    return cube.store_totals(softmax.scaled_maxima(), softmax.totals());
  }
  const auto is_sound = [&](const F32& largest, const F32& total) {
    return is_storable(largest, type) & (total > 0);
  };
  if_ (holds_in_every_row(map(is_sound, row_max(abs(sums)), softmax.totals()))) {
    cube.store_results(sums);
  } else {
    cube.redo(0, sizes.rows, unit_pos(), tiling->units);
  }
}

int padded(std::uint64_t size) { return static_cast<int>(divide_up(size, 16) * 16); }

Candidate<Algorithm<AttentionProblem>> candidate_of(const AttentionProblem& problem,
                                                    const Target& target, const Tiling& tiling) {
  FlashTiling sizes{.rows = tiling.rows,
                    .keys = tiling.columns,
                    .stages = tiling.stages,
                    .size = padded(problem.size),
                    .value_size = padded(problem.value_size),
                    .held = problem.type.element};
  if (tiling.method == TileMethod::loops) {
    // A CPU sums each step from 0, so its longest chain of additions is one step and then the
    // steps.
    sizes.most_keys = sizes.keys * (product_block / 2);
  } else {
    constexpr std::size_t most_units = 256;  // whose registers a multiprocessor holds
    sizes.occupancy =
        static_cast<int>(std::clamp<std::size_t>(target.max_shared_bytes / sizes.shared_bytes(),
                                                 target.has(Feature::async_copy) ? 1 : 4, 8));
    sizes.occupancy = std::min<int>(sizes.occupancy, std::max<int>(most_units / tiling.units, 1));
  }
  const auto run = [=](const Stream& stream, const AttentionProblem& p) {
    constexpr float least_scale = 1e-30F;
    run_flash(stream, p, sizes, [&](std::uint64_t cubes, const FlashArguments& arguments) {
      launch_unchecked<attention_tiles>.doing(p.work())(stream, tiling.grid(cubes), arguments,
                                                        tiling, p.scale < least_scale);
    });
  };
  return {tiling.name(), run};
}

}  // namespace

void add_tile_candidates(const AttentionProblem& problem, const DeviceProperties& device,
                         AttentionCandidates& candidates) {
  const Target& target = device.target;
  const bool is_cpu = planes_are_registers(target);
  const std::uint64_t head = std::max(problem.size, problem.value_size);
  const std::uint64_t rows = bucket(problem.queries) * problem.group();
  if (is_cpu ? head > 512 || rows <= 4 : head > 256 || !takes_plane_matrices(device, problem.type))
    return;
  std::vector<Tiling> all = tilings(
      target, problem.type, {padded(head), is_cpu ? TileMethod::loops : TileMethod::planes});
  if (all.empty()) return;

  const bool decodes = rows <= 16;
  if (decodes) {
    Tiling one_plane = all.back();
    one_plane.rows = is_cpu && rows <= 8 ? 8 : 16;
    if (!is_cpu) one_plane.units = std::min(one_plane.units, target.plane_size);
    all.clear();
    for (const auto& [keys, stages] : {std::pair{64, 2}, {32, 3}, {16, 3}}) {
      one_plane.columns = keys;
      one_plane.stages = stages;
      const std::size_t bytes = problem.type.bytes() * keys * 2 * (padded(head) + 8);
      if (bytes <= target.max_shared_bytes) all.push_back(one_plane);
    }
  }
  // A tile that the queries half fill at best only wastes time.
  while (all.size() > 1 &&
         std::cmp_greater_equal(all.front().rows, 2 * std::max<std::uint64_t>(rows, 16)))
    all.erase(all.begin());
  if (!device.is_gpu && !is_cpu) all = {all.back()};
  const std::size_t worth_trying = problem.wants_all               ? all.size()
                                   : candidates.empty() && !is_cpu ? 3
                                   : is_cpu                        ? 2
                                   : decodes                       ? 3
                                                                   : 1;
  for (const Tiling& tiling : std::span(all).first(std::min(worth_trying, all.size())))
    candidates.push_back(candidate_of(problem, target, tiling));
}

}  // namespace cubist::kernels
