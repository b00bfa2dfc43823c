// Flash attention without tensor cores. A *team* of a few consecutive units keeps some rows. Each
// of its units has a share of the head dimension, in vectors of four, and shuffles complete the
// scores.

#include "cubist/lang/plane_matrix.hpp"
#include "kernels/attention/flash.hpp"
#include "kernels/hardware/multiply_add.hpp"

namespace cubist::kernels {
namespace {

using Four = Vec<F32, 4>;

struct Teams {
  int units;  ///< In one team.
  int rows;   ///< Of one team.
  int keys;   ///< That it takes at a time.
};

struct Row {
  std::vector<Four> query;
  std::vector<Four> sums;
  F32 maximum = lowest_maximum;
  Accumulator<F32> total{0};
  F32 decay = 1;  ///< The rescaling that the spilled totals have yet to get.
};

class Team {
 public:
  Team(const FlashCube& cube, const FlashArguments& arguments, Teams teams)
      : cube_(cube),
        tiling_(arguments.tiling),
        teams_(teams),
        member_(unit_pos() % teams.units),
        way_(unit_pos() / teams.units % tiling_.ways),
        first_row_(unit_pos() / teams.units / tiling_.ways * teams.rows),
        rows_(teams.rows),
        type_(arguments.q.element_type()) {
    if (arguments.spill)
      spilled_.emplace(*arguments.spill,
                       local<Four>(teams.rows * tiling_.value_size / 4 / teams.units));
    for (int r = 0; r < teams.rows; ++r) {
      Row& row = rows_[r];
      row.query.resize(tiling_.size / 4 / teams.units);
      row.sums.resize(tiling_.value_size / 4 / teams.units);
      for (int k = 0; std::cmp_less(k, 4 * row.query.size()); ++k)
        row.query[k / 4][k % 4] =
            cast<F32>(cube.query(first_row_ + r, column(k))) * arguments.scale;
    }
  }

  void absorb(const Index& first_key, const StagedTile& keys, const StagedTile& values) {
    const int stride = tiling_.ways * teams_.keys;
    const auto absorb_from = [&](const Index& line) {
      std::vector<Vec<F32>> weights = score(keys, line);
      for (int r = 0; r < teams_.rows; ++r) {
        for (int key = 0; key < teams_.keys; ++key)
          weights[r][key] = cube_.ruled(weights[r][key], first_row_ + r, first_key + line + key);
        weigh(rows_[r], weights[r]);
      }
      for_each_vector(values, line, [&](int key, int k, const Four& value) {
        for (int r = 0; r < teams_.rows; ++r)
          rows_[r].sums[k] = multiply_add(weights[r][key], value, rows_[r].sums[k]);
      });
    };
    if (stride == tiling_.keys) {
      absorb_from(way_ * teams_.keys);
    } else {
      for (const Index line : range(0, tiling_.keys, stride))
        absorb_from(line + (way_ * teams_.keys));
    }
    end_blocks(step_++);
  }

  void finish() {
    if (spilled_) for_each_spilled([](const Four& total, Four& sum) { sum += total; });
    for (Row& row : rows_) {
      const F32 factor = cube_.rules().normaliser(normaliser_of(row.total.value()));
      for (Four& sum : row.sums) sum *= factor;
    }
    if (!cube_.is_whole()) return store();
    if_ (is_sound()) {
      store();
    } else {
      cube_.redo(first_row_, teams_.rows, member_, teams_.units);
    }
  }

 private:
  void end_blocks(const Index& tile) {
    constexpr int steps_in_block = 32;
    const int keys = tiling_.keys / tiling_.ways;
    const auto ends = [&](int tiles) { return tile % tiles == tiles - 1; };
    if_ (ends(std::max(steps_in_block * teams_.keys / keys, 1))) {
      for (Row& row : rows_) row.total.end_block();
    }
    if (!spilled_) return;
    if_ (ends(product_block / keys)) for_each_spilled(carry<Four>);
  }

  /// Brings each total up to date first.
  template <class Visit>
  void for_each_spilled(const Visit& visit) {
    std::size_t place = 0;
    for (Row& row : rows_) {
      for (Four& sum : row.sums) {
        Four total = (*spilled_)[place] * row.decay;
        visit(total, sum);
        (*spilled_)[place++] = total;
      }
      row.decay = 1;
    }
  }

  /// The same for the whole team.
  [[nodiscard]] Bool is_sound() const {
    Bool holds = true;
    for (int r = 0; r < teams_.rows; ++r) {
      const Row& row = rows_[r];
      holds &= (row.maximum > lowest_maximum) | cube_.sees_nothing(first_row_ + r);
      for (int k = 0; std::cmp_less(k, 4 * row.sums.size()); ++k)
        holds &= is_storable(row.sums[k / 4][k % 4], type_);
    }
    U32 in_team = cast<U32>(holds);
    for (int distance = 1; distance < teams_.units; distance *= 2)
      in_team &= plane_shuffle_xor(in_team, distance);
    return in_team != 0;
  }

  void store() const {
    for (int r = 0; r < teams_.rows; ++r) {
      const Row& row = rows_[r];
      for (int k = 0; std::cmp_less(k, 4 * row.sums.size()); ++k)
        cube_.store(way_, first_row_ + r, column(k), row.sums[k / 4][k % 4]);
      if_ (member_ == 0) cube_.store_total(way_, first_row_ + r, row.maximum, row.total.value());
    }
  }

  /// Of this unit's `k`th feature.
  [[nodiscard]] Index column(int k) const {
    return (member_ * 4) + ((k / 4 * 4 * teams_.units) + (k % 4));
  }

  template <class Visit>
  void for_each_vector(const StagedTile& tile, const Index& line, const Visit& visit) const {
    const auto vectors = tile.from(line, member_ * 4).as<Four>();
    for (int key = 0; key < teams_.keys; ++key) {
      for (int k = 0; k < tile.length / 4 / teams_.units; ++k) {
        const Four vector = vectors[(key * tile.stride() / 4) + (k * teams_.units)];
        visit(key, k, vector);
      }
    }
  }

  /// For each row, a lane for each key.
  [[nodiscard]] std::vector<Vec<F32>> score(const StagedTile& keys, const Index& line) const {
    std::vector scores(teams_.rows, Vec<F32>(type_of<F32>.with_width(teams_.keys), 0));
    for_each_vector(keys, line, [&](int key, int k, const Four& features) {
      for (int r = 0; r < teams_.rows; ++r) {
        F32 sum = scores[r][key];
        for (int lane = 0; lane < 4; ++lane)
          sum = multiply_add(rows_[r].query[k][lane], features[lane], sum);
        scores[r][key] = sum;
      }
    });
    for (Vec<F32>& row : scores) {
      for (int distance = 1; distance < teams_.units; distance *= 2)
        row += plane_shuffle_xor(row, distance);
    }
    return scores;
  }

  /// A step of the online softmax: turns scores into weights, and rescales the accumulators.
  static void weigh(Row& row, Vec<F32>& scores) {
    F32 highest = masked_score;
    for (int key = 0; key < scores.width(); ++key) highest = max(highest, scores[key]);
    const F32 decay = raise_maximum_lazily(row.maximum, highest);
    for (int key = 0; key < scores.width(); ++key)
      scores[key] = weight_of(scores[key], row.maximum);
    row.total.scale(decay);
    row.total.block += lane_sum(scores);
    row.decay *= decay;
    for (Four& sum : row.sums) sum *= decay;
  }

  const FlashCube& cube_;
  const FlashTiling& tiling_;
  Teams teams_;
  Index member_;
  Index way_;
  Index first_row_;
  Index step_;
  std::vector<Row> rows_;
  Type type_;
  std::optional<SpilledTotals<Four>> spilled_;
};

void attention_teams(FlashArguments arguments, Comptime<Teams> teams) {
  start_early();
  const OwnCode own_code;
  const FlashCube cube(arguments);
  if_ (cube.is_idle()) return;
  Team team(cube, arguments, teams);
  cube.stream_keys([&](const Index& first_key, const StagedTile& keys, const StagedTile& values) {
    team.absorb(first_key, keys, values);
  });
  team.finish();
}

}  // namespace

void add_team_candidates(const AttentionProblem& problem, const DeviceProperties& device,
                         AttentionCandidates& candidates) {
  constexpr std::uint64_t features_each = 16;
  const Target& target = device.target;
  const std::uint64_t head = std::max(problem.size, problem.value_size);
  const std::uint64_t widest = target.supports.planes ? std::min(target.plane_size, 32) : 1;
  const auto team =
      static_cast<int>(std::min(std::bit_ceil(divide_up(head, features_each)), widest));
  if (head > 4 * features_each * team ||
      ((has_matrix_products(target, problem.type) || planes_are_registers(target)) &&
       !candidates.empty()))
    return;
  const int head_step = std::max(4 * team, problem.has_narrow_cache() ? 16 : 8);
  const int units = device.is_gpu ? 128 : 32;
  const int teams = units / team;
  const std::uint64_t rows = bucket(problem.queries) * problem.group();
  const bool decodes = rows <= 4;

  for (const int rows_each : {4, 2, 1}) {
    const bool suits = decodes ? bucket(rows) == static_cast<std::uint64_t>(rows_each)
                               : device.is_gpu || rows_each == 1;
    if (!decodes && std::cmp_greater(rows_each * features_each, most_accumulators(device)))
      continue;
    if (!suits || (!decodes && rows_each > 1 && head > features_each * team)) continue;
    const int ways = decodes ? std::min(teams, 16) : 1;
    FlashTiling tiling{.rows = teams / ways * rows_each,
                       .keys = decodes ? 2 * ways : 16,
                       .stages = 2,
                       .size = padded_head(problem.size, head_step),
                       .value_size = padded_head(problem.value_size, head_step),
                       .held = Element::f32,
                       .ways = ways,
                       .occupancy = 3};
    if (tiling.shared_bytes() > target.max_shared_bytes) tiling.stages = 1;
    while (tiling.shared_bytes() > target.max_shared_bytes && tiling.keys > ways) tiling.keys /= 2;
    if (tiling.shared_bytes() > target.max_shared_bytes || units > target.max_units) continue;

    const Teams shape{team, rows_each, std::min(tiling.keys / ways, device.is_gpu ? 8 : 2)};
    candidates.push_back(flash_candidate<attention_teams>("teams", tiling, units, shape));
  }
}

}  // namespace cubist::kernels
