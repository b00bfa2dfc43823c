// `for_tiles`: the software pipeline that brings tiles into shared memory ahead of their use.

#include <algorithm>
#include <deque>

#include "cubist/lang/box_copy.hpp"
#include "cubist/lang/control.hpp"
#include "cubist/lang/copy_async.hpp"
#include "cubist/lang/math.hpp"
#include "cubist/lang/sync.hpp"
#include "lang/tiles/movement.hpp"
#include "lang/tiles/window.hpp"
#include "trace/record/nesting.hpp"

namespace cubist {
namespace {

using namespace tiles;
using Sequences = std::span<const TileSequence>;

enum class Loads : std::uint8_t { tma, async_copies, through_registers, in_loops };

/// One sequence and its stages.
class Staging {
 public:
  Staging(Cube& cube, const TileSequence& sequence, int stages)
      : cube_(cube),
        sequence_(sequence),
        array_(cube, sequence.source.type, sequence.size, Window::is_transposed(sequence.source),
               stages),
        width_(Window::widest(sequence.source, sequence.size)) {}

  [[nodiscard]] Tile tile(const Index& step, const Index& stage) const {
    Data data{.type = sequence_.source.type,
              .size = sequence_.size,
              .array = array_.stage(stage),
              .is_view = true};
    if (!cube_.has_registers()) data.filled.emplace(window(step).filled());
    return detail::TileAccess::wrap(std::move(data));
  }
  [[nodiscard]] const Array& array() const { return array_; }
  [[nodiscard]] bool swizzled() const { return array_.swizzled(); }
  [[nodiscard]] std::size_t box_bytes() const { return array_.swizzled_tile().bytes(); }

  void load_box(const Index& step, const Index& stage, const TransactionBarrier& barrier) const {
    window(step).load_box(array_.stage(stage).swizzled_tile(), barrier);
  }

  /// Starts one of `parts` shares of a step's copies. A tensor's need no branch, so they can be
  /// scheduled among the matrix instructions. Gathered vectors all go with the first share, since
  /// locating each may take a load, and those should be in flight together.
  void copy_async(const Index& step, const Bool& exists, const Index& stage, int part,
                  int parts) const {
    if (sequence_.source.tensor && parts > 1) {
      copy_passes(window(step), exists, stage, passes() * part / parts,
                  passes() * (part + 1) / parts);
    } else if (part == 0) {
      if_ (exists) copy_passes(window(step), true, stage, 0, passes());
    }
  }

  /// A shader's mask is a branch around each load, so a whole tile goes without.
  void fetch(const Index& step) {
    const Type type = moved_type();
    for (int pass = static_cast<int>(fetched_.size()); pass < passes(); ++pass)
      fetched_.push_back(zero_of(type));
    const auto fetch_from = [&](const Window& from) {
      for (int pass = 0; pass < passes(); ++pass) {
        const Chunk chunk = chunk_of(pass);
        set(fetched_[pass], is_addressable(sequence_.source)
                                ? from.element(chunk.line, chunk.position, width_, chunk.mask, type)
                                : from.read_line(chunk.line, chunk.position, width_, chunk.mask));
      }
    };
    const Window from = window(step);
    if (!sequence_.source.tensor) return fetch_from(from);
    if_ (from.is_whole()) {
      fetch_from(from.unmasked());
    } else {
      fetch_from(from);
    }
  }

  void deposit(const Index& stage) const {
    const Array to = array_.stage(stage);
    const Type type = sequence_.source.type.with_width(width_);
    for (int pass = 0; pass < passes(); ++pass) {
      const Chunk chunk = chunk_of(pass);
      if (to.held().bytes() == sequence_.source.type.bytes() && !type.is_bool()) {
        set(to.element(chunk.line, chunk.position, width_, chunk.mask, moved_type()),
            fetched_[pass]);
      } else {
        const Handle elements = type == moved_type()
                                    ? fetched_[pass]
                                    : detail::convert(Op::bit_cast, type, use(fetched_[pass]));
        to.write_line(chunk.line, chunk.position, elements, chunk.mask);
      }
    }
  }

  void copy_in_loops(const Index& step) const { window(step).copy_in_loops(array_); }

  [[nodiscard]] Window window(const Index& step) const {
    const Coordinates& first = sequence_.first;
    const Index tile = sequence_.pick ? sequence_.pick(step) : step;
    return {sequence_.source, sequence_.size,
            sequence_.goes_down ? Coordinates{first[0] + tile, first[1]}
                                : Coordinates{first[0], first[1] + tile}};
  }

 private:
  /// The neighbours that this unit moves in one pass.
  struct Chunk {
    Coordinate line;
    Coordinate position;
    Mask mask{};
  };

  void copy_passes(const Window& from, const Bool& exists, const Index& stage, int first,
                   int end) const {
    const Array to = array_.stage(stage);
    std::vector<Handle> sources;
    for (int pass = first; pass < end; ++pass) {
      Chunk chunk = chunk_of(pass);
      // The passes then share one register for their masks.
      chunk.mask.add(chunk.line.fixed,
                     select(exists, from.lines_from(chunk.line.own, chunk.position.sum()), 0));
      sources.push_back(from.unmasked().element(chunk.line, chunk.position, width_, chunk.mask));
    }
    for (int pass = first; pass < end; ++pass) {
      const Chunk chunk = chunk_of(pass);
      const Handle place = to.element(chunk.line, chunk.position, width_, chunk.mask,
                                      sequence_.source.type.with_width(width_));
      detail::copy_async(use(place), use(sources[pass - first]));
    }
  }

  /// Narrow elements travel in words, since a shader gives each a register of its own.
  [[nodiscard]] Type moved_type() const {
    const Type chunk = sequence_.source.type.with_width(width_);
    return is_addressable(sequence_.source) && sequence_.source.type.bytes() < 4 &&
                   chunk.bytes() >= 4
               ? type_of<U32>.with_width(static_cast<int>(chunk.bytes() / 4))
               : chunk;
  }
  [[nodiscard]] int chunks() const { return array_.lines() * array_.length() / width_; }
  [[nodiscard]] int passes() const {
    return (chunks() + cube_.tiling.units - 1) / cube_.tiling.units;
  }

  [[nodiscard]] Chunk chunk_of(int pass) const {
    const int units = cube_.tiling.units;
    const int per_line = array_.length() / width_;
    constexpr int longest_padding_period = 4;
    const bool repeats = units % (per_line * longest_padding_period) == 0;
    const Index number = unit_pos() + (repeats ? 0 : pass * units);
    Chunk chunk{{number / per_line, repeats ? pass * units / per_line : 0},
                {number % per_line * width_}};
    if ((pass + 1) * units > chunks()) chunk.mask.add(chunk.line.sum(), array_.lines());
    return chunk;
  }

  Cube& cube_;
  const TileSequence& sequence_;
  Array array_;
  int width_;
  std::vector<Handle> fetched_;  ///< This unit's share of a tile that is on its way.
};

Loads best_loads(const Cube& cube, const TileSequence& sequence) {
  if (!cube.has_registers()) return Loads::in_loops;
  const TileSource& source = sequence.source;
  const int bytes = Window::widest(source, sequence.size) * static_cast<int>(source.type.bytes());
  const bool converts = Array::held_type(cube, source.type).bytes() != source.type.bytes();
  if (!is_addressable(source) || converts || bytes < 4 || !target().has(Feature::async_copy))
    return Loads::through_registers;
  const bool is_transposed = Window::is_transposed(source);
  constexpr int longest_box = 256;
  const bool fits_a_box =
      Array::is_swizzled(cube, source.type, sequence.size, is_transposed) &&
      (is_transposed ? sequence.size.columns : sequence.size.rows) <= longest_box;
  // TMA would need a proxy fence to see the kernel's own stores.
  return source.tensor && source.tensor->form.takes_tma && !may_change(source) && fits_a_box &&
                 target().supports.box_copies
             ? Loads::tma
             : Loads::async_copies;
}

class Pipeline {
 public:
  Pipeline(Cube& cube, Sequences sequences, const Index& steps, const detail::TileLoopBody& body,
           Location where)
      : cube_(cube), steps_(steps), body_(body), where_(where) {
    const bool is_wgmma = cube.tiling.method == TileMethod::warpgroups;
    constexpr std::size_t barrier_bytes = 2048;  // with the gaps that align swizzled tiles
    std::size_t reserved = is_wgmma ? barrier_bytes : 0;
    std::size_t stage_bytes = 0;
    for (const TileSequence& each : sequences) {
      loads_ = std::max(loads_, best_loads(cube, each));
      const bool is_transposed = Window::is_transposed(each.source);
      const std::size_t bytes =
          Array::stage_bytes(cube, each.source.type, each.size, is_transposed);
      stage_bytes += bytes;
      // wgmma takes a K-major copy of such a tile.
      if (is_wgmma && each.source.type.bytes() != 2 && each.goes_down != is_transposed)
        reserved += bytes;
    }
    const std::size_t room =
        target().max_shared_bytes - std::min<std::size_t>(reserved, target().max_shared_bytes);
    stages_ = std::clamp(static_cast<int>(room / stage_bytes), 1, cube.tiling.stages);
    if (stages_ == 1) loads_ = std::max(loads_, Loads::through_registers);
    if (loads_ == Loads::through_registers) stages_ = std::min(stages_, 2);
    if (loads_ == Loads::in_loops) stages_ = 1;
    for (const TileSequence& each : sequences) stagings_.emplace_back(cube, each, stages_);
  }

  void run() {
    switch (loads_) {
      case Loads::tma: return run_with_tma();
      case Loads::async_copies: return run_with_async_copies();
      case Loads::through_registers: return run_through_registers();
      case Loads::in_loops: return run_in_loops();
    }
  }

 private:
  void work(const Index& step, const Index& stage) const {
    std::vector<std::unique_ptr<const Tile>> owned;
    std::vector<const Tile*> tiles;
    for (const Staging& staging : stagings_) {
      // NOLINTNEXTLINE(modernize-make-unique): it would copy the stage
      tiles.push_back(owned.emplace_back(new Tile(staging.tile(step, stage))).get());
    }
    body_(step, tiles);
    note_line(where_);
  }

  /// Makes this unit's writes visible to the cube, and to wgmma.
  void publish() const {
    if (std::ranges::any_of(stagings_, &Staging::swizzled)) fence_async();
    sync_cube(where_);
  }

  /// The first unit is the producer, beside its other work. No barrier holds the whole cube, so its
  /// warpgroups drift apart, and one computes while another multiplies.
  void run_with_tma() const {
    const TransactionBarriers full(stages_, 1, where_);
    const TransactionBarriers free(stages_, cube_.tiling.units / target().plane_size, where_);
    sync_cube(where_);
    std::size_t bytes = 0;
    for (const Staging& staging : stagings_) bytes += staging.box_bytes();
    const auto barrier = [](const TransactionBarriers& all, const Index& stage) {
      const trace::BoundsScope in_bounds(trace::Bounds::proved);
      return all[stage];
    };
    const auto lap_of = [&](const Index& step) { return cast<U32>(step / stages_); };
    const auto produce = [&](const Index& step) {
      if_ ((unit_pos() == 0) & (step < steps_)) {
        const Index stage = step % stages_;
        barrier(free, stage).wait(lap_of(step) - 1);
        barrier(full, stage).arrive_expecting(bytes);
        for (const Staging& staging : stagings_)
          staging.load_box(step, stage, barrier(full, stage));
      }
    };
    // With a stage to spare, the producer refills that of the iteration before, and seldom waits.
    const bool refills_late = stages_ > 2;
    for (const Index step : range(stages_ - 1)) produce(step);
    for (const Index step : range(steps_, where_)) {
      const Index stage = step % stages_;
      if (!refills_late) produce(step + (stages_ - 1));
      barrier(full, stage).wait(lap_of(step));
      work(step, stage);
      sync_plane();
      if_ (unit_pos_plane() == 0) barrier(free, stage).arrive();
      if (refills_late) produce(step + (stages_ - 1));
    }
    sync_cube(where_);
  }

  void run_with_async_copies() const {
    const auto copy = [&](const Index& step, int part, int parts) {
      for (const Staging& staging : stagings_)
        staging.copy_async(step, step < steps_, step % stages_, part, parts);
    };
    for (const Index step : range(stages_ - 1)) {
      copy(step, 0, 1);
      commit_copies(where_);
    }
    for (const Index step : range(steps_, where_)) {
      wait_copies(stages_ - 2, where_);
      publish();  // also: every unit has left the stage that is filled next
      const auto refill = [&](int part, int parts) {
        // With two stages the next step waits for these copies, so they all start early.
        if (stages_ == 2) parts = (parts + 1) / 2;
        if (part < parts) copy(step + (stages_ - 1), part, parts);
      };
      if (cube_.tiling.method != TileMethod::registers) {
        work_and(refill, step);
        commit_copies(where_);
      } else {
        refill(0, 1);
        commit_copies(where_);
        work(step, step % stages_);
      }
    }
    wait_copies(0, where_);
    sync_cube(where_);
  }

  /// Does `chore` once: beside the body's first product outside any branch, or else after the body.
  void work_and(const std::function<void(int part, int parts)>& chore, const Index& step) const {
    const int nesting = trace::nesting();
    bool is_placed = false;
    Bool is_done = false;  // the body may return early
    const auto outer = std::exchange(cube_.meanwhile, [&](int part, int parts) {
      if (trace::nesting() != nesting || is_placed) return;
      chore(part, parts);
      is_placed = part + 1 == parts;
      is_done = true;
    });
    work(step, step % stages_);
    cube_.meanwhile = outer;
    if_ (!is_done) chore(0, 1);
  }

  void run_through_registers() {
    for (Staging& staging : stagings_) staging.fetch(0);
    for (const Index step : range(steps_, where_)) {
      for (const Staging& staging : stagings_) staging.deposit(step % stages_);
      publish();
      for (Staging& staging : stagings_) staging.fetch(min(step + 1, steps_ - 1));
      work(step, step % stages_);
      if (stages_ == 1) sync_cube(where_);
    }
    sync_cube(where_);
  }

  /// The products in the body prefetch the next tiles, a little at a time. After the last step come
  /// the first tiles of the next matrix, which this thread's next cube is likely to take.
  void run_in_loops() const {
    for (const Index step : range(steps_, where_)) {
      std::vector<Window> next;
      for (const Staging& staging : stagings_) {
        staging.copy_in_loops(step);
        if (target().simd_registers == 0) continue;
        const Bool is_last = step + 1 == steps_;
        next.push_back(staging.window(select(is_last, 0, step + 1)).in_next_matrix(is_last));
      }
      const auto outer = std::exchange(cube_.look_ahead, [&](const Index& part, int parts) {
        for (const Window& window : next) window.prefetch(part, parts);
      });
      work(step, 0);
      cube_.look_ahead = outer;
    }
  }

  Cube& cube_;
  Index steps_;
  const detail::TileLoopBody& body_;
  Location where_;
  Loads loads_ = Loads::tma;
  int stages_ = 1;
  std::deque<Staging> stagings_;
};

}  // namespace

Array tiles::copied_to_shared(Cube& cube, const TileSequence& sequence) {
  Staging staging(cube, sequence, 1);
  staging.fetch(0);
  sync_cube();  // in a loop, other units may still be reading the last one
  staging.deposit(0);
  if (staging.swizzled()) fence_async();
  sync_cube();
  return staging.array();
}

TileSequence::TileSequence(const TileSource& source, TileSize size, const detail::At& first,
                           bool goes_down)
    : source(source),
      size(require_size(size, first.where) ? size : TileSize{8, 8}),
      first(tile_position(first)),
      goes_down(goes_down) {}

Index TileSequence::count() const {
  const int axis = goes_down ? 0 : 1;
  const int extent = goes_down ? size.rows : size.columns;
  return sub_sat((source.extents[axis] + (extent - 1)) / extent, first[axis]);
}

void detail::for_tiles(Sequences sequences, const Index& steps, const TileLoopBody& body,
                       Location where) {
  Cube& cube = Cube::at(where);
  const bool is_ordered = std::ranges::any_of(
      sequences, [](const TileSequence& each) { return may_change(each.source); });
  if (is_ordered) sync_storage(where);
  Pipeline(cube, sequences, steps, body, where).run();
  if (is_ordered) sync_storage(where);
}

}  // namespace cubist
