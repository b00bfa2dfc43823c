#include "kernels/rows/tasks.hpp"

#include <utility>

#include "cubist/kernels/cube.hpp"
#include "cubist/kernels/map.hpp"
#include "cubist/lang/copy_async.hpp"
#include "cubist/lang/cube_shape.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

constexpr int max_items = 16;
constexpr int max_cluster = 8;
constexpr std::uint64_t max_cluster_tiles = 4;  // in each cube

int power_of_two_for(std::uint64_t count, int limit) {
  return static_cast<int>(std::bit_ceil(std::clamp<std::uint64_t>(count, 1, limit)));
}

/// Whether each unit should take its own row, because consecutive rows are what coalesces.
bool goes_across(const AnyTensor& tensor, const std::optional<Segments>& segments) {
  constexpr std::uint64_t enough_rows = 16;
  constexpr std::uint64_t long_segment = 16;
  const int axis = tensor.rank() - 2;
  const std::uint64_t step = segments && last_extent(tensor) < long_segment
                                 ? segments->tensor.strides()[segments->axes - 1]
                                 : last_stride(tensor);
  return tensor.strides()[axis] != 0 && tensor.strides()[axis] < step &&
         tensor.shape()[axis] >= enough_rows;
}

Tiling one_unit_a_row(const Target& target, std::uint64_t length) {
  return {usual_units(target), 1, 1, power_of_two_for(length, max_items), {}, false, 1};
}

Tiling one_register_a_row(const Target& target) {
  const int plane = target.plane_size;
  return {plane, plane, plane, 4, {}, false, 1};
}

Tiling one_group_a_row(const Target& target, std::uint64_t length, Cut cut,
                       const Preferences& preferences) {
  constexpr int least_run = 8;  // of vectors, which then fill a cache line
  constexpr std::uint64_t shortest_ragged_row = 32;
  const int usual = usual_units(target);
  const int plane = usable_plane_size(target);
  // The scalar head and tail must fit one run.
  if (cut.ragged && (length < shortest_ragged_row * cut.width || plane < cut.width)) cut = {};

  const std::uint64_t pieces = length / cut.width;
  const int items = std::clamp(preferences.values / cut.width, 1, max_items);
  const int max_group =
      std::min(preferences.max_group, static_cast<int>(std::bit_floor(unsigned(target.max_units))));
  const std::uint64_t wanted = divide_up(pieces, items);
  const int least = std::max(power_of_two_for(pieces, least_run), cut.ragged ? 2 * cut.width : 1);
  const bool fits_cluster = preferences.takes_clusters && target.supports.clusters &&
                            wanted > 2UL * usual &&
                            wanted <= max_cluster * max_cluster_tiles * usual;
  const int group = fits_cluster || std::cmp_greater(wanted, max_group)
                        ? std::min(usual, max_group)
                        : std::max(power_of_two_for(wanted, max_group), least);
  const int cluster =
      fits_cluster ? power_of_two_for(divide_up(wanted, 2U * group), max_cluster) : 1;
  return {.units = group > plane ? group : usual,
          .group = group,
          .run = plane > 1 ? std::min(group, plane) : group,
          .items = power_of_two_for(divide_up(pieces, group), items),
          .cut = cut,
          .keeps_order = preferences.keeps_order,
          .cluster = cluster,
          .is_resident = false};
}

/// No piece may reach over the end of a segment.
Cut cut_of_segments(const Target& target, const AnyTensor& tensor) {
  int width = widest_cut(target, {tensor}).width;
  while (tensor.widest_vector(width) < width || elements_to_alignment(tensor, width) != 0)
    width /= 2;
  return {width};
}

/// As a balanced tree.
Number pairwise(std::vector<Number> terms, const Combiner& combine) {
  for (std::size_t gap = 1; gap < terms.size(); gap *= 2) {
    for (std::size_t k = 0; k + gap < terms.size(); k += 2 * gap)
      terms[k] = combine(terms[k], terms[k + gap]);
  }
  return terms.front();
}

}  // namespace

Plan::Plan(const Target& target, const std::vector<AnyTensor>& tensors,
           const Preferences& preferences, std::optional<Segments> of_rows)
    : leader(tensors.front()),
      segments(std::move(of_rows)),
      rows(leader.size() / last_extent(leader)),
      length((segments ? segments->tensor : leader).size() / rows) {
  constexpr std::uint64_t units_to_fill_a_gpu = 1 << 18;
  const bool is_cpu = planes_are_registers(target);
  const bool is_across = goes_across(leader, segments) || (is_cpu && length < 8);
  const Cut cut = segments                    ? cut_of_segments(target, segments->tensor)
                  : preferences.takes_vectors ? widest_cut(target, tensors)
                                              : Cut{};
  tiling = is_across ? one_unit_a_row(target, length)
           : is_cpu  ? one_register_a_row(target)
                     : one_group_a_row(target, length, cut, preferences);
  // A scan writes as many streams as it reads, so half as many rows fill a CPU's prefetcher. Where
  // they are cached or lie close together, it gains more from fewer chunks.
  constexpr std::uint64_t cached_elements = 1 << 19;
  const bool scans_on_cpu = is_cpu && is_across && preferences.keeps_order;
  const bool is_prefetched =
      std::cmp_greater_equal(rows, tiling.units) && rows * length > cached_elements;
  if (scans_on_cpu && is_prefetched && length > max_items) tiling.items = max_items / 2;
  const auto tile = static_cast<std::uint64_t>(tiling.group) * tiling.items;
  tiles = divide_up(length / tiling.cut.width, tile);

  std::uint64_t whole = preferences.whole_tiles;
  std::uint64_t most = preferences.chunk_tiles;
  if (is_across) {
    // A CPU's prefetcher follows only so many rows at once.
    whole = is_cpu ? 4 : 16;
    most = !is_cpu ? 16 : scans_on_cpu && !is_prefetched ? 4 : 2;
  } else if (is_cpu) {
    // What is read twice must stay in the L2 cache.
    constexpr std::uint64_t longest_cached_row = 1 << 17;
    constexpr std::uint64_t cached_chunk = 1 << 14;
    whole = longest_cached_row / tile;
    most = cached_chunk / tile;
  }
  tiling.most_tiles =
      is_across && length <= max_items ? 1 : static_cast<int>(std::max(whole, most));
  if (tiling.cluster > 1) tiling.most_tiles = max_cluster_tiles;
  if (!is_cpu)
    most = std::clamp<std::uint64_t>(rows * tiles * tiling.group / units_to_fill_a_gpu, 1, most);
  chunks = tiling.cluster > 1 ? tiling.cluster : tiles <= whole ? 1 : divide_up(tiles, most);
  if (preferences.never_splits) {
    chunks = 1;
    tiling.most_tiles = tiles == 1 ? 1 : std::numeric_limits<int>::max();
  }
  tiles_per_chunk = divide_up(tiles, chunks);
  tiling.is_resident = preferences.rereads && !is_cpu && tiles_per_chunk == 1;
}

void Plan::stage(const Target& target, Type stored, std::uint64_t most_tiles) {
  const std::uint64_t bytes =
      stored.bytes() * tiling.cut.width * tiling.items * tiling.units * most_tiles;
  if (target.has(Feature::async_copy) && 3 * bytes <= target.max_shared_bytes) {
    tiling.staged_tiles = static_cast<int>(most_tiles);
  }
}

Grid Plan::grid() const {
  return {divide_up(rows * chunks, tiling.units / tiling.group), tiling.units};
}

std::uint64_t Plan::longest_chunk() const {
  const std::uint64_t edges = tiling.cut.ragged ? 2 : 0;
  return ((tiles_per_chunk * tiling.group * tiling.items) + edges) * tiling.cut.width;
}

Tasks Plan::tasks() const {
  std::vector<Divisor> shape{chunks};
  shape.insert(shape.end(), leader.shape().begin(), leader.shape().end() - 1);
  std::vector<Divisor> of_segments;
  if (segments) {
    const Dimensions& extents = segments->tensor.shape();
    of_segments.assign(extents.begin(), extents.begin() + segments->axes);
    of_segments.emplace_back(last_extent(leader) / tiling.cut.width);
  }
  return {tiling,          std::move(shape), std::move(of_segments), rows * chunks, length, tiles,
          tiles_per_chunk, 2 * length};
}

Source Plan::source(const AnyTensor& tensor) const {
  if (segments) return Source::of(segments->tensor, tiling.cut, segments->tensor);
  return Source::of(tensor, tiling.cut, leader);
}

Destination Plan::destination(const AnyTensor& tensor) const {
  return Destination::of(tensor, tiling.cut, leader);
}

AnyTensor Plan::for_each_chunk(const Stream& stream, Type type) const {
  if (tiling.group > 1) {
    return empty(stream, type, with_axis(leader.shape(), leader.rank() - 1, chunks));
  }
  Dimensions shape{chunks};
  for (int axis = 0; axis + 1 < leader.rank(); ++axis) shape.push_back(leader.shape()[axis]);
  return axis_last(empty(stream, type, shape), 0);
}

Task::Task(const Tasks& all, const Index& cube)
    : tasks(all),
      tiling(*all.tiling),
      member(unit_pos() % tiling.group),
      number(cube),
      exists(true) {
  if (const int groups = tiling.units / tiling.group; groups > 1) {
    number = cube * groups + unit_pos() / tiling.group;
    exists = number < tasks.count;
  }
  const Coordinates at = unflatten(number, tasks.shape);
  chunk = at.front();
  row.assign(at.begin() + 1, at.end());
}

std::vector<Piece> Task::pieces(const Index& tile_in_chunk) const {
  const int width = tiling.cut.width;
  const Index tile = chunk * tasks.tiles_per_chunk + tile_in_chunk;
  const Index vectors = vectors_in_row();
  const Index in_tile =
      tiling.run == tiling.group
          ? member
          : member / tiling.run * (tiling.run * tiling.items) + member % tiling.run;
  const Index first = tile * (tiling.group * tiling.items) + in_tile;

  std::vector<Piece> all;
  all.reserve(static_cast<std::size_t>(tiling.items) + 2);
  const Index tail = head + vectors * width;
  const Bool in_head = exists & (tile == 0) & (member < head);
  // The last units of the group take the tail. For the others this wraps.
  const Index from_tail = member + width - tiling.group;
  const Bool in_tail = exists & (tile == tasks.tiles - 1) & (from_tail < tasks.length - tail);
  if (tiling.cut.ragged && tiling.keeps_order) all.push_back(Piece::single(member, in_head));
  for (int item = 0; item < tiling.items; ++item) {
    const Index slot = first + (item * tiling.run);
    all.push_back({head, slot, width, slot < vectors});
  }
  if (tiling.cut.ragged) {
    all.push_back(tiling.keeps_order ? Piece::single(tail + from_tail, in_tail)
                                     : Piece::single(select(in_head, member, tail + from_tail),
                                                     in_head | in_tail));
  }
  return all;
}

Index Task::vectors_in_row() const {
  return select(exists, (tasks.length - head) / tiling.cut.width, 0);
}

Piece Task::after(const Piece& piece, const Index& items) const {
  const Index slot = piece.slot + (items * tiling.run);
  return {piece.start, slot, piece.width, slot < vectors_in_row()};
}

Numbers Task::load(const Source& source, const Piece& piece) const {
  if (tasks.segments.empty()) return source.load(row, piece);
  Coordinates at = unflatten(piece.slot, tasks.segments);
  const Piece in_segment{0, at.back(), piece.width, piece.present};
  at.pop_back();
  for (const Index& coordinate : row) at.push_back(coordinate);
  return source.load(at, in_segment);
}

Bool for_any_group(const Bool& condition, int group) {
  if (group == 1) return condition;
  if (group <= usable_plane_size(target())) return plane_any(condition);
  if (std::cmp_equal(group, cube_shape().volume())) return assume_uniform(condition);
  return assume_uniform(cube_sum(cast<U32>(condition)) != 0);
}

Piece Task::result() const { return Piece::single(chunk, exists & (member == 0)); }

Sweep::Sweep(const Task& task, const Source& source, Type type)
    : task_(task),
      source_(source),
      type_(type),
      staged_(stage()),
      resident_(task.tiling.is_resident ? load(0) : Tile()) {}

Sweep Sweep::rolled() const {
  Sweep copy = *this;
  copy.is_rolled_ = true;
  return copy;
}

void Sweep::operator()(const std::function<void(const Tile&)>& visit) const {
  if (is_rolled_) {
    const auto visit_piece = [&](const Piece& piece) {
      visit({{piece, cast(type_, task_.load(source_, piece))}});
    };
    for (const Index item : range(task_.tiling.items))
      visit_piece(task_.after(resident_.front().piece, item));
    if (task_.tiling.cut.ragged) visit_piece(resident_.back().piece);
  } else if (task_.tiling.is_resident) {
    visit(resident_);
  } else {
    for (const Index tile : range(task_.tasks.tiles_per_chunk)) visit(load(tile));
  }
}

void Sweep::in_blocks(int period, const std::function<void(const Tile&)>& visit,
                      const std::function<void()>& end_block) const {
  if (is_rolled_) {
    return (*this)([&](const Tile& piece) {
      visit(piece);
      end_block();
    });
  }
  if (task_.tiling.most_tiles <= period) return (*this)(visit);
  for (const Index tile : range(task_.tasks.tiles_per_chunk)) {
    visit(load(tile));
    if_ (tile % period == period - 1) end_block();
  }
}

Number Sweep::total(const Combiner& combine, int period,
                    const std::function<Number(const Number&)>& lift) const {
  const auto term = [&](const Number& x) { return lift ? lift(x) : x; };
  const Number identity = combine.identity();
  if (!combine.rounds())
    return fold(identity, [&](const Number& x, const Piece&) { return term(x); }, combine);

  const auto of_tile = [&](const Tile& tile) {
    std::vector<Number> parts;
    for (const auto& [piece, values] : tile) {
      std::vector<Number> lanes;
      for (int lane = 0; lane < piece.width; ++lane) lanes.push_back(term(values[lane]));
      const Number part = pairwise(lanes, combine);
      // An absent piece reads as 0.
      parts.push_back(combine.adds() && !lift ? part : select(piece.present, part, identity));
    }
    return pairwise(parts, combine);
  };
  if (task_.tiling.is_resident && !is_rolled_) return of_tile(resident_);
  Accumulator running(identity);
  in_blocks(
      period, [&](const Tile& tile) { running.block = combine(running.block, of_tile(tile)); },
      [&] { combine.end_block(running); });
  return combine(running.total, running.block);
}

Index Sweep::staged_place(const Index& tile_in_chunk, int item) const {
  return (tile_in_chunk * task_.tiling.items + item) * task_.tiling.units + unit_pos();
}

/// Each unit reads back only its own pieces, so it needs no barrier.
std::optional<Slice<Number>> Sweep::stage() const {
  const Tiling& tiling = task_.tiling;
  if (tiling.staged_tiles == 0) return std::nullopt;
  auto staged = shared<Number>(
      source_.type(), tiling.staged_tiles * tiling.items * tiling.units * tiling.cut.width);
  for (const Index tile : range(task_.tasks.tiles_per_chunk)) {
    int item = 0;
    for (const Piece& piece : task_.pieces(tile)) {
      if (piece.width == tiling.cut.width)
        source_.fetch(task_.row, piece, staged, staged_place(tile, item++));
    }
  }
  commit_copies();
  wait_copies();
  return staged;
}

Tile Sweep::load(const Index& tile_in_chunk) const {
  // A cast waits for its load, so all the loads come first.
  const std::vector<Piece> pieces = task_.pieces(tile_in_chunk);
  std::vector<Numbers> stored;
  stored.reserve(pieces.size());
  int item = 0;
  for (const Piece& piece : pieces) {
    if (staged_ && piece.width == task_.tiling.cut.width) {
      Numbers& values = stored.emplace_back(source_.type().with_width(piece.width), 0);
      const Index place = staged_place(tile_in_chunk, item++);
      if_ (piece.present) values = staged_->as<Numbers>(values.type())[place];
    } else {
      stored.push_back(task_.load(source_, piece));
    }
  }
  Tile tile;
  tile.reserve(pieces.size());
  for (const Piece& piece : pieces) tile.push_back({piece, cast(type_, stored[tile.size()])});
  return tile;
}

}  // namespace cubist::kernels
