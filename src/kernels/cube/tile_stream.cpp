#include "cubist/kernels/tile_stream.hpp"

#include "cubist/lang/copy_async.hpp"
#include "cubist/lang/cube_shape.hpp"

namespace cubist::kernels {
namespace {

using Chunk = Vec<U32, 4>;
constexpr int chunk_bytes = 16;

int per_chunk(Type element) { return chunk_bytes / static_cast<int>(element.bytes()); }

/// Where a line starts in a tile, in chunks.
template <class Line>
Line start_of(const Line& line, int chunks_per_line, int padding_period) {
  return (line * chunks_per_line) + (line / padding_period);
}

int chunks_per_stage(const TileStreamOptions& options, Type held) {
  return start_of(options.lines, options.length / per_chunk(held), options.padding_period);
}

/// After a rejection the run goes on, so it gives harmless options.
TileStreamOptions checked(const TileStreamOptions& options, Type element, Location where) {
  const Type held = options.held.value_or(element);
  if (std::min({options.lines, options.length, options.stages, options.padding_period}) > 0 &&
      held.width == 1 && held.bytes() >= element.bytes() &&
      options.length % per_chunk(element) == 0) {
    return options;
  }
  detail::reject(where, "a TileStream of " + element.name() + " cannot hold " +
                            std::to_string(options.stages) + " tiles of " +
                            std::to_string(options.lines) + " lines of " +
                            std::to_string(options.length) + " " + held.name() +
                            ": it needs positive numbers, lines of a multiple of 16 bytes, and a "
                            "scalar type that is at least as wide");
  return {.lines = 1, .length = chunk_bytes};
}

}  // namespace

std::size_t TileStreamOptions::shared_bytes(Type element) const {
  return std::size_t{chunk_bytes} * stages * chunks_per_stage(*this, held.value_or(element));
}

int StagedTile::stride() const { return length + per_chunk(data.element_type()); }

Slice<const Number> StagedTile::from(const Index& line, const Index& place) const {
  const int width = per_chunk(data.element_type());
  return data.subslice((start_of(line, length / width, padding_period) * width) + place,
                       data.size());
}

/// The 16-byte chunk of a tile that this unit moves in one pass. What depends on the unit is kept
/// apart from what depends on the pass, so that the latter becomes an instruction's immediate
/// offset.
struct TileStream::Part {
  Index own_line;
  Index chunk;
  int lines_before;
  Index destination;  ///< In chunks, from the start of a stage.
  Bool exists;
};

TileStream::TileStream(const Lines& source, const TileStreamOptions& options, Location where)
    : source_(source), options_(checked(options, source.data.element_type(), where)), stages_([&] {
        const Type held = options_.held.value_or(source.data.element_type());
        return shared<Number>(held, {options_.shared_bytes(held) / held.bytes(), where});
      }()) {
  const int chunks = options_.lines * options_.length / per_chunk(source.data.element_type());
  const auto units = static_cast<int>(cube_shape().volume());
  fetched_.resize((chunks + units - 1) / units);
}

StagedTile TileStream::tile(const Index& stage) const {
  const Type held = stages_.element_type();
  const int size = chunks_per_stage(options_, held) * per_chunk(held);
  return {stages_.subslice(stage * size, size), options_.length, options_.padding_period};
}

bool TileStream::can_copy_asynchronously() const {
  return target().has(Feature::async_copy) && options_.stages > 1 &&
         stages_.element_type() == source_.data.element_type();
}

TileStream::Part TileStream::part_at(const Index& number, int lines_before) const {
  const int per_line = options_.length / per_chunk(source_.data.element_type());
  const int held_per_line = options_.length / per_chunk(stages_.element_type());
  const int period = options_.padding_period;
  const Index line = number / per_line;
  const Index chunk = number % per_line;
  return {line, chunk, lines_before,
          start_of(line, held_per_line, period) + (chunk * (held_per_line / per_line)) +
              start_of(lines_before, held_per_line, period),
          true};
}

TileStream::Part TileStream::part(int pass) const {
  const auto units = static_cast<int>(cube_shape().volume());
  const int per_line = options_.length / per_chunk(source_.data.element_type());
  const bool repeats = units % (per_line * options_.padding_period) == 0;
  Part own = repeats ? part_at(unit_pos(), pass * units / per_line)
                     : part_at(unit_pos() + (pass * units), 0);
  if ((pass + 1) * units > options_.lines * per_line)
    own.exists = own.own_line + own.lines_before < options_.lines;
  return own;
}

Bool TileStream::contains(const Part& part, const Index& step) const {
  const Index line = part.own_line + part.lines_before;
  const Index place = part.chunk * per_chunk(source_.data.element_type());
  if (options_.along_lines)
    return (line < source_.count) & (place + (step * options_.length) < source_.length);
  return (line + (step * options_.lines) < source_.count) & (place < source_.length);
}

const Chunk& TileStream::source_of(const Part& part, const Index& step) const {
  const int width = per_chunk(source_.data.element_type());
  if (source_.locate) {
    const Index line = part.own_line + part.lines_before;
    const Index begin = options_.along_lines ? source_.locate(line) + (step * options_.length)
                                             : source_.locate(line + (step * options_.lines));
    return source_.data.as<Chunk>()[((source_.start + begin) / width) + part.chunk];
  }
  const Index stride = source_.stride / width;
  const Index advance =
      options_.along_lines ? Index(options_.length / width) : stride * options_.lines;
  const Index own = (source_.start / width) + (part.own_line * stride) + part.chunk;
  return source_.data.as<Chunk>()[own + (step * advance) + (stride * part.lines_before)];
}

Bool TileStream::is_whole(const Index& step) const {
  const Index across = options_.along_lines ? step + 1 : Index(1);
  const Index down = options_.along_lines ? Index(1) : step + 1;
  return (down * options_.lines <= source_.count) & (across * options_.length <= source_.length);
}

void TileStream::copy(const Index& step, const Index& stage) const {
  const Index first = stage * chunks_per_stage(options_, stages_.element_type());
  const auto chunks = stages_.as<Chunk>();
  if_ (is_whole(step)) {
    // Locating a line may take a load, and those should all be in flight together.
    std::vector<std::reference_wrapper<const Chunk>> sources;
    for (int pass = 0; std::cmp_less(pass, fetched_.size()); ++pass)
      sources.emplace_back(source_of(part(pass), step));
    for (int pass = 0; std::cmp_less(pass, fetched_.size()); ++pass) {
      const Part own = part(pass);
      if_ (own.exists) copy_async(chunks[first + own.destination], sources[pass].get());
    }
  } else {
    // Few tiles are at an edge, and a loop compiles faster.
    const int count = options_.lines * options_.length / per_chunk(stages_.element_type());
    for (const Index chunk : range(unit_pos(), count, cube_shape().volume())) {
      const Part own = part_at(chunk, 0);
      if_ (contains(own, step)) {
        copy_async(chunks[first + own.destination], source_of(own, step));
      } else {
        chunks[first + own.destination] = 0;
      }
    }
  }
}

void TileStream::fetch(const Index& step) {
  for (int pass = 0; std::cmp_less(pass, fetched_.size()); ++pass) {
    const Part own = part(pass);
    // Outside the branch, so that the passes share the arithmetic of their addresses.
    const Chunk& source = source_of(own, step);
    fetched_[pass] = 0;
    if_ (own.exists & contains(own, step)) fetched_[pass] = source;
  }
}

void TileStream::deposit(const Index& stage) const {
  const Type element = source_.data.element_type();
  const Type held = stages_.element_type();
  const Index first = stage * chunks_per_stage(options_, held);
  const auto chunks = stages_.as<Vec<Number>>(held.with_width(per_chunk(held)));
  for (int pass = 0; std::cmp_less(pass, fetched_.size()); ++pass) {
    const Part own = part(pass);
    if_ (own.exists) {
      if (held == element) {
        stages_.as<Chunk>()[first + own.destination] = fetched_[pass];
      } else {
        const Vec<Number> wide = cast(held, bit_cast(element, fetched_[pass]));
        Vec<Number> piece(chunks.element_type(), 0);
        for (int k = 0; k < wide.width() / piece.width(); ++k) {
          for (int lane = 0; lane < piece.width(); ++lane)
            piece[lane] = wide[(k * piece.width()) + lane];
          chunks[first + own.destination + k] = piece;
        }
      }
    }
  }
}

void TilePipeline::run(const Index& steps,
                       const std::function<void(const Index&, const Index&)>& work,
                       Location where) const {
  const int stages = streams_.empty() ? 1 : streams_.front().get().options_.stages;
  bool is_asynchronous = !streams_.empty();
  for (const TileStream& stream : streams_) {
    if (stream.options_.stages != stages)
      detail::reject(where, "the streams of a TilePipeline must have as many stages");
    is_asynchronous &= stream.can_copy_asynchronously();
  }
  const auto copy = [&](const Index& step) {
    if_ (step < steps) {
      for (const TileStream& stream : streams_) stream.copy(step, step % stages);
    }
    commit_copies(where);
  };
  const auto fetch = [&](const Index& step) {
    for (TileStream& stream : streams_) stream.fetch(step);
  };

  // A multistage `cp.async` pipeline; or else a prefetch of the next tile into registers.
  if (is_asynchronous) {
    for (const Index step : range(stages - 1)) copy(step);
    for (const Index step : range(steps, where)) {
      wait_copies(stages - 2, where);
      sync_cube(where);  // also: every unit has left the stage that is filled next
      copy(step + (stages - 1));
      work(step, step % stages);
    }
    wait_copies(0, where);
  } else {
    fetch(0);
    for (const Index step : range(steps, where)) {
      for (const TileStream& stream : streams_) stream.deposit(step % stages);
      sync_cube(where);
      fetch(step + 1);
      work(step, step % stages);
      if (stages == 1) sync_cube(where);
    }
  }
  sync_cube(where);
}

}  // namespace cubist::kernels
