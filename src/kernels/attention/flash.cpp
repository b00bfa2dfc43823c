#include "kernels/attention/flash.hpp"

#include "cubist/lang/cube_shape.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

TileStreamOptions options_for(const FlashTiling& tiling, int length) {
  return {
      .lines = tiling.keys, .length = length, .stages = tiling.stages, .held = Type{tiling.held}};
}

/// One element of the output over some of the keys, with weights that are relative to `maximum`.
struct Partial {
  F32 maximum = lowest_maximum;
  F32 total;
  F32 sum;
};

Partial merged(const std::vector<Partial>& partials, const F32& maximum) {
  Partial all{maximum, 0, 0};
  for (const Partial& one : partials) {
    const F32 weight = weight_of(one.maximum, maximum);
    all.total += one.total * weight;
    all.sum += one.sum * weight;
  }
  return all;
}

F32 highest_of(const std::vector<Partial>& partials) {
  F32 highest = lowest_maximum;
  for (const Partial& one : partials) highest = max(highest, one.maximum);
  return highest;
}

/// A unit loads so many parts before it uses any, so that it pays the latency of memory once.
constexpr std::uint64_t parts_at_once = 8;

/// How the keys are split.
struct Runs {
  Divisor keys_each;
  Index ways;
};

/// The reduction of flash decoding: an online softmax over the parts. A cube takes some columns of
/// one row. Its units share out the parts, and then one merges their results.
void merge_parts(Slice<const F32> results, Slice<const Vec<F32, 2>> totals, Tensor<Number> out,
                 std::vector<Divisor> grid, Tensor<const Number> q, Tensor<const Number> k,
                 Tensor<const Number> v, AttentionRules rules, Runs runs) {
  start_early();
  const Extent units = cube_shape();
  Coordinates at = unflatten(cube_pos(), grid);
  const Index row = cube_pos() / grid[3];
  const Index rows = cube_count() / grid[3];
  const Sequence sequence(rules, at[0]);
  const Index parts = ((sub_sat(sequence.keys, 1) / runs.keys_each) + 1) * runs.ways;
  at[3] = (at[3] * units.x) + unit_pos_x();
  const Index column = min(at[3], out.shape(3) - 1);

  F32 maximum = lowest_maximum;
  Accumulator running(Vec<F32, 2>(0));  // the total and the sum
  for (const Index first : range(unit_pos_y(), parts, parts_at_once * units.y)) {
    std::vector<Partial> partials;
    for (std::uint64_t step = 0; step < parts_at_once; ++step) {
      const Index part = first + (step * units.y);
      const Index line = (min(part, parts - 1) * rows) + row;
      const Vec<F32, 2> state = totals[line];
      partials.push_back(
          {state[0], select(part < parts, state[1], 0),
           select(part < parts, results[(line * out.shape(3)) + column] * state[1], 0)});
    }
    running.scale(raise_maximum_lazily(maximum, highest_of(partials)));
    const Partial block = merged(partials, maximum);
    running.block += Vec<F32, 2>(block.total, block.sum);
    running.end_block();
  }

  const Vec<F32, 2> own = running.value();
  const auto states = shared<Vec<F32, 4>>(units.volume());
  states[unit_pos()] = Vec<F32, 4>(maximum, own[0], own[1], 0);
  sync_cube();
  if_ ((unit_pos_y() != 0) | (at[3] != column)) return;
  std::vector<Partial> partials{{maximum, own[0], own[1]}};
  for (std::uint64_t other = 1; other < units.y; ++other) {
    const Vec<F32, 4> state = states[unit_pos_x() + (other * units.x)];
    partials.push_back({state[0], state[1], state[2]});
  }
  const Partial all = merged(partials, highest_of(partials));
  const F32 result = all.sum * normaliser_of(all.total);
  if_ (is_storable(result, out.element_type()) & (all.maximum > lowest_maximum)) {
    out[at] = cast(out.element_type(), sequence.or_zero(result, at[2]));
    if (!rules.log_sum_exp) return;
    if_ (column == 0)
      sequence.store_log_sum_exp(at[1], at[2], log_sum_exp_of(all.maximum, all.total));
  } else {
    DirectAttention{q, k, v, out, rules}.attend({at[0], at[1], at[2]}, column, 1);
  }
}

}  // namespace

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

std::string FlashTiling::name() const {
  return std::to_string(rows) + "x" + std::to_string(keys) + "/" + std::to_string(stages);
}

std::size_t FlashTiling::shared_bytes() const {
  return options_for(*this, size).shared_bytes({held}) +
         options_for(*this, value_size).shared_bytes({held});
}

void run_flash(const Stream& stream, const AttentionProblem& problem, const FlashTiling& tiling,
               const std::function<void(std::uint64_t, const FlashArguments&)>& launch_kernel) {
  constexpr std::uint64_t fewest_keys = 128;  // that are worth a cube
  const DeviceProperties& device = stream.device().properties();
  const std::uint64_t row_tiles = divide_up(problem.queries * problem.group(), tiling.rows);
  const std::uint64_t cubes = problem.batches * problem.key_heads * row_tiles;
  // Sequences of unknown lengths are balanced by cutting them finer.
  const std::uint64_t waves = problem.options.key_lengths && row_tiles == 1 ? 16 : 1;
  const std::uint64_t wanted =
      std::max<std::uint64_t>(waves * processors_of(device) * tiling.occupancy / cubes, 1);
  std::uint64_t keys_each =
      divide_up(std::max(divide_up(problem.keys, wanted), fewest_keys), tiling.keys) * tiling.keys;
  if (tiling.most_keys != 0) keys_each = std::min<std::uint64_t>(keys_each, tiling.most_keys);
  const std::uint64_t runs = divide_up(problem.keys, keys_each);

  const AnyTensor k = with_aligned_rows(stream, problem.k);
  const AnyTensor v = with_aligned_rows(stream, problem.v);
  FlashArguments arguments{
      .q = problem.q,
      .k = k,
      .v = v,
      .out = problem.out,
      .totals = std::nullopt,
      .grid = divisors({problem.batches, problem.key_heads, runs, row_tiles}),
      .group = problem.group(),
      .steps_each = keys_each / tiling.keys,
      .spill =
          tiling.held == Element::f32 ? Spill::for_length(keys_each / tiling.ways) : std::nullopt,
      .scale = problem.binary_scale(),
      .rules = AttentionRules::of(problem),
      .lists = list_blocks(stream, problem, {tiling.rows, tiling.keys, problem.group()}),
      .gather_width = gather_width(device.target, k, v),
      .is_grouped = problem.group() > 1,
      .is_padded = std::cmp_not_equal(problem.size, tiling.size) ||
                   std::cmp_not_equal(problem.value_size, tiling.value_size),
      .tiling = tiling};
  const std::uint64_t parts = runs * tiling.ways;
  if (parts == 1) return launch_kernel(cubes, arguments);

  const std::uint64_t rows = problem.out.size() / problem.value_size;
  const AnyBuffer results = stream.empty(type_of<F32>, parts * problem.out.size());
  const Buffer<float> totals = stream.empty<float>(2 * parts * rows);
  const std::uint64_t batches = parts * problem.batches;
  arguments.out = AnyTensor(results, {batches, problem.heads, problem.queries, problem.value_size});
  arguments.totals.emplace(totals, Dimensions{batches, problem.heads, problem.queries, 2});
  launch_kernel(cubes * runs, arguments);

  // Units share out the parts only if the rows are too few to fill the device.
  const Extent units =
      device.is_gpu && rows >= 4 * processors_of(device)
          ? Extent{problem.value_size > 64 ? 128 : 64, 1}
          : Extent{16, std::min(device.target.max_units / 16, parts > 2 * parts_at_once ? 8 : 2)};
  Dimensions grid = problem.out.shape();
  grid[3] = divide_up(problem.value_size, units.x);
  launch_with<merge_parts>(arguments.rules.takes_pairs(), {}, stream,
                           Grid{.cubes = rows * grid[3], .units = units}, results,
                           totals.vectorized(2), problem.out, divisors(grid), problem.q, problem.k,
                           problem.v, arguments.rules, Runs{keys_each, tiling.ways});
}

// Under a causal mask the last rows see the most keys, so their cubes start first.
FlashCube::FlashCube(const FlashArguments& arguments)
    : arguments_(arguments),
      at_(unflatten(cube_pos(), arguments.grid)),
      sequence_(arguments.rules, at_[0]),
      first_row_((arguments.grid[3].value() - 1 - at_[3]) * arguments.tiling->rows),
      first_step_(at_[2] * arguments.steps_each),
      blocks_(arguments.lists, {at_[0], at_[1], first_row_ / arguments.tiling->rows}, 0,
              (end_of_keys(arguments.tiling->rows - 1) + (arguments.tiling->keys - 1)) /
                  arguments.tiling->keys),
      steps_(min(sub_sat(blocks_.count, first_step_), arguments.steps_each)) {
  if (rules().query_lengths) steps_ = select(query_of(0) < sequence_.queries, steps_, 0);
}

Bool FlashCube::is_idle() const {
  if (!rules().key_lengths || is_whole()) return false;
  return (first_step_ != 0) & (first_step_ * arguments_.tiling->keys >= sequence_.keys);
}

void FlashCube::stream_keys(
    const std::function<void(const Index&, const StagedTile&, const StagedTile&)>& work) const {
  const FlashTiling& tiling = arguments_.tiling;
  const auto first_key_of = [&](const Index& step) {
    return blocks_[first_step_ + step].number * tiling.keys;
  };
  const Index last = sub_sat(steps_, 1);
  const Index in_last = min(sub_sat(end_of_keys(tiling.rows - 1), first_key_of(last)), tiling.keys);
  const Index count = select(steps_ == 0, 0, (last * tiling.keys) + in_last);
  const auto stream_of = [&](const Tensor<const Number>& cache, int length) {
    const auto start_of = [this, &cache](const Index& key) {
      Coordinates at = sequence_.place_of(at_[1], key);
      at.emplace_back(0);
      return cache.layout().offset(at);
    };
    if (!rules().page_table && !arguments_.lists) {
      return TileStream(
          {cache.data(), start_of(first_key_of(0)), cache.stride(2), count, cache.shape(3)},
          options_for(tiling, length));
    }
    const auto locate = [&, start_of](const Index& line) {
      return start_of(arguments_.lists ? first_key_of(line / tiling.keys) + (line % tiling.keys)
                                       : first_key_of(0) + line);
    };
    return TileStream({cache.data(), 0, 0, count, cache.shape(3), locate},
                      options_for(tiling, length));
  };
  TileStream keys = stream_of(arguments_.k.tensor(), tiling.size);
  TileStream values = stream_of(arguments_.v.tensor(), tiling.value_size);
  TilePipeline{keys, values}.run(steps_, [&](const Index& step, const Index& stage) {
    work(first_key_of(step), keys.tile(stage), values.tile(stage));
  });
}

void FlashCube::for_key_tiles(
    const Index& first, const Index& count,
    const std::function<void(const Block&, const Tile&, const Tile&)>& work) const {
  const FlashTiling& tiling = arguments_.tiling;
  const auto block_of = [&](const Index& step) { return key_tile(first + step); };
  const auto tiles_of = [&](const TiledTensor<const Number>& tensor, int length) {
    return tiles_down(cache(tensor), {tiling.keys, length}, {0, 0}).picked([&](const Index& step) {
      return block_of(step).number;
    });
  };
  for_tiles({tiles_of(arguments_.k, tiling.size), tiles_of(arguments_.v, tiling.value_size)}, count,
            [&](const Index& step, const Tile& keys, const Tile& values) {
              work(block_of(step), keys, values);
            });
}

TileSource FlashCube::cache(const TiledTensor<const Number>& tensor) const {
  return sequence_.cache(tensor, at_[1], arguments_.q.element_type(), arguments_.gather_width);
}

TileSequence FlashCube::query_slices(int length) const {
  const TileSize size{arguments_.tiling->rows, length};
  if (!arguments_.is_grouped)
    return tiles_across(arguments_.q.matrix({at_[0], at_[1]}), size, {first_row_ / size.rows, 0});
  const auto element = [this](const Index& row, const Index& column) { return query(row, column); };
  return tiles_across({arguments_.q.element_type(), {size.rows, arguments_.tiling->size}, element},
                      size, {0, 0});
}

Tile FlashCube::load_queries() const {
  const TileSequence whole = query_slices(arguments_.tiling->size);
  return load(whole.source, whole.size, whole.first);
}

void FlashCube::store_results(const Tile& results) const {
  const TileSize size = results.size();
  if (!arguments_.is_grouped && !rules().query_lengths)
    return cubist::store(arguments_.out.matrix({batch_of(0), at_[1]}), {first_row_ / size.rows, 0},
                         results);
  const auto element = [&](const F32& result, const Index& row, const Index& column) {
    store(0, row, column, result);
  };
  cubist::store({type_of<F32>, {size.rows, size.columns}, element}, {0, 0}, results);
}

void FlashCube::store_totals(const Tile& maxima, const Tile& totals) const {
  if (is_whole()) {
    if (!rules().log_sum_exp) return;
    const auto element = [&](const F32& value, const Index& row, const Index& /*column*/) {
      sequence_.store_log_sum_exp(position(0, row)[1], query_of(row), value);
    };
    return cubist::store({type_of<F32>, {totals.size().rows, 1}, element}, {0, 0},
                         map(log_sum_exp_of, maxima, totals));
  }
  for (const int which : {0, 1}) {
    const auto element = [&](const F32& value, const Index& row, const Index& /*column*/) {
      Coordinates at = position(batch_of(0), row);
      at.emplace_back(which);
      if_ (exists(row)) (*arguments_.totals)[at] = value;
    };
    cubist::store({type_of<F32>, {totals.size().rows, 1}, element}, {0, 0},
                  which == 0 ? maxima : totals);
  }
}

Index FlashCube::query_of(const Index& row) const {
  return arguments_.is_grouped ? (first_row_ + row) / arguments_.group : first_row_ + row;
}

Bool FlashCube::exists(const Index& row) const {
  return first_row_ + row < arguments_.q.shape(2) * arguments_.group.value();
}

Coordinates FlashCube::position(const Index& batch, const Index& row) const {
  if (!arguments_.is_grouped) return {batch, at_[1], query_of(row)};
  const Divisor& group = arguments_.group;
  return {batch, (at_[1] * group.value()) + ((first_row_ + row) % group),
          (first_row_ + row) / group};
}

Index FlashCube::batch_of(const Index& way) const {
  return (((at_[2] * arguments_.tiling->ways) + way) * arguments_.q.shape(0)) + at_[0];
}

Number FlashCube::query(const Index& row, const Index& column) const {
  const Tensor<const Number>& q = arguments_.q.tensor();
  Coordinates at = position(at_[0], row);
  at[2] = sequence_.clamped_query(at[2]);
  at.push_back(arguments_.is_padded ? min(column, q.shape(3) - 1) : column);
  return arguments_.is_padded ? select(column < q.shape(3), q[at], 0) : q[at];
}

Index FlashCube::end_of_keys(const Index& row) const {
  return sequence_.end_of_keys(query_of(row));
}

Bool FlashCube::sees_nothing(const Index& row) const {
  return sequence_.sees_nothing(query_of(row));
}

F32 FlashCube::ruled(const F32& score, const Index& row, const Index& key, bool may_hide) const {
  if (!rules().takes_pairs()) return select(key < end_of_keys(row), score, masked_score);
  const Index head = position(0, row)[1];
  const Index query = sequence_.clamped_query(query_of(row));
  const Index inside = may_hide ? sequence_.clamped_key(key) : key;
  F32 result = score;
  if (rules().changes_scores()) {
    result = sequence_.changed(score * std::numbers::ln2_v<float>, head, query, inside) *
             std::numbers::log2e_v<float>;
  }
  result = max(result, faintest_score);
  if (!may_hide) return result;
  return select((key < end_of_keys(row)) & sequence_.allows(head, query, inside), result,
                masked_score);
}

void FlashCube::redo(const Index& first, int rows, const Index& member, int units) const {
  const FlashArguments& given = arguments_;
  const Index all_rows = (given.q.shape(2) * given.group.value()) - first_row_;
  DirectAttention{given.q.tensor(), given.k.tensor(), given.v.tensor(), given.out.tensor(),
                  given.rules}
      .attend_rows(
          min(all_rows - min(first, all_rows), rows),
          [&](const Index& row) { return position(at_[0], first + row); }, member, units);
}

void FlashCube::store(const Index& way, const Index& row, const Index& column,
                      const F32& result) const {
  const Tensor<Number>& out = arguments_.out.tensor();
  Coordinates at = position(batch_of(way), row);
  at.push_back(column);
  const Index offset = out.layout().offset(at);
  if_ (arguments_.is_padded ? exists(row) & (column < out.shape(3)) : exists(row))
    out.data()[offset] = cast(out.element_type(), sequence_.or_zero(result, query_of(row)));
}

void FlashCube::store_total(const Index& way, const Index& row, const F32& maximum,
                            const F32& total) const {
  if (is_whole()) {
    if (!rules().log_sum_exp) return;
    return sequence_.store_log_sum_exp(position(0, row)[1], query_of(row),
                                       log_sum_exp_of(maximum, total));
  }
  Coordinates at = position(batch_of(way), row);
  at.emplace_back();
  const Index place = arguments_.totals->layout().offset(at) / 2;
  if_ (exists(row))
    arguments_.totals->data().as<Vec<F32, 2>>()[place] = Vec<F32, 2>(maximum, total);
}

}  // namespace cubist::kernels
