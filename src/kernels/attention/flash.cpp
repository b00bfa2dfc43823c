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

/// The reduction of flash decoding: an online softmax over the parts. A cube takes some columns of
/// one row. Its units share out the parts, and then one merges their results.
void merge_parts(Slice<const F32> results, Slice<const Vec<F32, 2>> totals, Tensor<Number> out,
                 std::vector<Divisor> grid, Tensor<const Number> q, Tensor<const Number> k,
                 Tensor<const Number> v, F32 scale, Comptime<bool> causal) {
  start_early();
  const Extent units = cube_shape();
  Coordinates at = unflatten(cube_pos(), grid);
  const Index row = cube_pos() / grid[3];
  const Index rows = cube_count() / grid[3];
  const Index parts = totals.size() / rows;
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
    out[at] = cast(out.element_type(), result);
  } else {
    DirectAttention{q, k, v, out, scale, causal}.attend({at[0], at[1], at[2]}, column, 1);
  }
}

}  // namespace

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
  const std::uint64_t wanted =
      std::max<std::uint64_t>(processors_of(device) * tiling.occupancy / cubes, 1);
  std::uint64_t keys_each =
      divide_up(std::max(divide_up(problem.keys, wanted), fewest_keys), tiling.keys) * tiling.keys;
  if (tiling.most_keys != 0) keys_each = std::min<std::uint64_t>(keys_each, tiling.most_keys);
  const std::uint64_t runs = divide_up(problem.keys, keys_each);

  FlashArguments arguments{.q = problem.q,
                           .k = with_aligned_rows(stream, problem.k),
                           .v = with_aligned_rows(stream, problem.v),
                           .out = problem.out,
                           .totals = std::nullopt,
                           .grid = divisors({problem.batches, problem.key_heads, runs, row_tiles}),
                           .group = problem.group(),
                           .keys_each = keys_each,
                           .spill = tiling.held == Element::f32
                                        ? Spill::for_length(keys_each / tiling.ways)
                                        : std::nullopt,
                           .scale = problem.binary_scale(),
                           .plain_scale = problem.scale,
                           .causal = problem.causal,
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

  const Extent units{16, std::min(device.target.max_units / 16, parts > 2 * parts_at_once ? 8 : 2)};
  Dimensions grid = problem.out.shape();
  grid[3] = divide_up(problem.value_size, units.x);
  launch_unchecked<merge_parts>(stream, {.cubes = rows * grid[3], .units = units}, results,
                                totals.vectorized(2), problem.out, divisors(grid), problem.q,
                                problem.k, problem.v, problem.scale, problem.causal);
}

// Under a causal mask the last rows see the most keys, so their cubes start first.
FlashCube::FlashCube(const FlashArguments& arguments)
    : arguments_(arguments),
      at_(unflatten(cube_pos(), arguments.grid)),
      first_row_((arguments.grid[3].value() - 1 - at_[3]) * arguments.tiling->rows),
      first_key_(at_[2] * arguments.keys_each) {}

void FlashCube::stream_keys(
    const std::function<void(const Index&, const StagedTile&, const StagedTile&)>& work) const {
  const FlashTiling& tiling = arguments_.tiling;
  const Index count = count_of_keys();
  const auto stream_of = [&](const Tensor<const Number>& cache, int length) {
    const Index start = cache.layout().offset({at_[0], at_[1], first_key_, 0});
    return TileStream({cache.data(), start, cache.stride(2), count, cache.shape(3)},
                      options_for(tiling, length));
  };
  TileStream keys = stream_of(arguments_.k.tensor(), tiling.size);
  TileStream values = stream_of(arguments_.v.tensor(), tiling.value_size);
  const Index steps = (count + (tiling.keys - 1)) / tiling.keys;
  TilePipeline{keys, values}.run(steps, [&](const Index& step, const Index& stage) {
    work(first_key_ + (step * tiling.keys), keys.tile(stage), values.tile(stage));
  });
}

Index FlashCube::count_of_key_tiles() const {
  return (count_of_keys() + (arguments_.tiling->keys - 1)) / arguments_.tiling->keys;
}

void FlashCube::for_key_tiles(
    const Index& first, const Index& count,
    const std::function<void(const Index&, const Tile&, const Tile&)>& work) const {
  const FlashTiling& tiling = arguments_.tiling;
  const auto tiles_of = [&](const TiledTensor<const Number>& cache, int length) {
    return tiles_down(cache.matrix({at_[0], at_[1]}), {tiling.keys, length},
                      {(first_key_ / tiling.keys) + first, 0});
  };
  for_tiles({tiles_of(arguments_.k, tiling.size), tiles_of(arguments_.v, tiling.value_size)}, count,
            [&](const Index& step, const Tile& keys, const Tile& values) {
              work(first_key_ + ((first + step) * tiling.keys), keys, values);
            });
}

Tile FlashCube::load_queries() const {
  const TileSize size{arguments_.tiling->rows, arguments_.tiling->size};
  if (!arguments_.is_grouped)
    return load(arguments_.q.matrix({at_[0], at_[1]}), size, {first_row_ / size.rows, 0});
  const auto element = [&](const Index& row, const Index& column) { return query(row, column); };
  return load({arguments_.q.element_type(), {size.rows, size.columns}, element}, size, {0, 0});
}

void FlashCube::store_results(const Tile& results) const {
  const TileSize size = results.size();
  if (!arguments_.is_grouped)
    return cubist::store(arguments_.out.matrix({batch_of(0), at_[1]}), {first_row_ / size.rows, 0},
                         results);
  const auto element = [&](const F32& result, const Index& row, const Index& column) {
    store(0, row, column, result);
  };
  cubist::store({type_of<F32>, {size.rows, size.columns}, element}, {0, 0}, results);
}

void FlashCube::store_totals(const Tile& maxima, const Tile& totals) const {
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

Index FlashCube::count_of_keys() const {
  return max(end_of_keys(arguments_.tiling->rows - 1), first_key_) - first_key_;
}

Bool FlashCube::exists(const Index& row) const {
  return first_row_ + row < arguments_.q.shape(2) * arguments_.group.value();
}

Coordinates FlashCube::position(const Index& batch, const Index& row) const {
  const Divisor& group = arguments_.group;
  return {batch, (at_[1] * group.value()) + ((first_row_ + row) % group),
          (first_row_ + row) / group};
}

Index FlashCube::batch_of(const Index& way) const {
  return (((at_[2] * arguments_.tiling->ways) + way) * arguments_.q.shape(0)) + at_[0];
}

Number FlashCube::query(const Index& row, const Index& column) const {
  const Tensor<const Number>& q = arguments_.q.tensor();
  const Index last_row = (q.shape(2) * arguments_.group.value()) - 1 - first_row_;
  Coordinates at = position(at_[0], min(row, last_row));
  at.push_back(arguments_.is_padded ? min(column, q.shape(3) - 1) : column);
  return arguments_.is_padded ? select(column < q.shape(3), q[at], 0) : q[at];
}

Index FlashCube::end_of_keys(const Index& row) const {
  const Index queries = arguments_.q.shape(2);
  const Index query = min((first_row_ + row) / arguments_.group, queries - 1);
  return min(visible_keys(query, queries, arguments_.k.shape(2), arguments_.causal),
             first_key_ + arguments_.keys_each);
}

void FlashCube::redo(const Index& first, int rows, const Index& member, int units) const {
  const FlashArguments& given = arguments_;
  const Index all_rows = (given.q.shape(2) * given.group.value()) - first_row_;
  DirectAttention{given.q.tensor(),   given.k.tensor(),  given.v.tensor(),
                  given.out.tensor(), given.plain_scale, given.causal}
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
    out.data()[offset] = cast(out.element_type(), result);
}

void FlashCube::store_total(const Index& way, const Index& row, const F32& maximum,
                            const F32& total) const {
  if (is_whole()) return;
  Coordinates at = position(batch_of(way), row);
  at.emplace_back();
  const Index place = arguments_.totals->layout().offset(at) / 2;
  if_ (exists(row))
    arguments_.totals->data().as<Vec<F32, 2>>()[place] = Vec<F32, 2>(maximum, total);
}

}  // namespace cubist::kernels
