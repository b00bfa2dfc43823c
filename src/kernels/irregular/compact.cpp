// Stream compaction: each cube counts what it keeps, a scan of those counts says where it goes, and
// the cubes then write it.

#include "cubist/kernels/cube.hpp"
#include "cubist/kernels/irregular.hpp"
#include "cubist/kernels/map.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/checks.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

constexpr int units = 128;
constexpr int items = 8;

/// A kernel's parameter: which elements stay.
struct Selection {
  /// A unit's items lie a cube apart.
  [[nodiscard]] static Index position_of(int item) {
    return (cube_pos() * (units * items)) + unit_pos() + (item * units);
  }

  [[nodiscard]] Bool keeps(const Index& k) const {
    const Number own = tested[k];
    if (!starts_runs) return own != 0;
    Number before = tested[sub_sat(k, 1)];
    if (earlier) before = select(k == 0, Number((*earlier)[0]), before);
    Bool repeats = own == before;
    if (own.type().is_float()) repeats |= isnan(own) & isnan(before);
    return earlier ? !repeats : (k == 0) | !repeats;
  }
  /// A byte for each item, so that one scan serves four.
  [[nodiscard]] Vec<U32, items / 4> flags() const {
    Vec<U32, items / 4> packed;
    for (int item = 0; item < items; ++item) {
      Bool is_kept = false;
      if_ (position_of(item) < tested.size()) is_kept = keeps(position_of(item));
      packed[item / 4] |= cast<U32>(is_kept) << (item % 4 * 8);
    }
    return packed;
  }

  Tensor<const Number> tested;
  Comptime<bool> starts_runs;                   ///< Or else `tested` holds flags.
  std::optional<Tensor<const Number>> earlier;  ///< The element before, if this is a later piece.
};

U32 byte_of(const Vec<U32, items / 4>& packed, int item) {
  return (packed[item / 4] >> (item % 4 * 8)) & 0xFF;
}

void count_kept(Selection selection, Slice<Int> counts) {
  const U32 count = cube_sum(lane_sum(popcount(selection.flags())));
  if_ (unit_pos() == 0) counts[cube_pos()] = cast<Int>(counts.element_type(), count);
}

struct Move {
  Tensor<const Number> from;
  Tensor<Number> to;
};

/// Where a launch's pieces of the input and the output lie in the whole.
struct Pieces {
  Index first_cube;
  Index first_output;
  Index outputs;
};

/// `ends` are the inclusive sums of the counts.
void write_kept(Selection selection, Slice<const Int> ends, std::optional<Move> move,
                std::optional<Tensor<Int>> positions, Tensor<Int> count, Index room, Pieces pieces,
                Comptime<std::string> function) {
  const Vec<U32, items / 4> flags = selection.flags();
  const Scanned<Vec<U32, items / 4>> before = cube_prefix_sums(flags);
  Index next = 0;
  const Index cube = pieces.first_cube + cube_pos();
  if_ (cube != 0) next = cast<Index>(ends[cube - 1]);
  for (int item = 0; item < items; ++item) {
    const Index from = Selection::position_of(item);
    const Index to = next + byte_of(before.exclusive, item) - pieces.first_output;
    if_ ((byte_of(flags, item) != 0) & (to < pieces.outputs)) {
      if (move) move->to[to] = move->from[from];
      if (positions)
        (*positions)[to] =
            cast<Int>(positions->element_type(), (pieces.first_cube * (units * items)) + from);
    }
    next += byte_of(before.total, item);
  }
  if_ ((cube_pos() + 1 != cube_count()) | (unit_pos() != 0)) return;
  count[0] = cast<Int>(count.element_type(), min(next, room));
  device_assert(next <= room, "{}: {} elements are kept, but the output has room for {}", *function,
                next, room);
}

struct Outputs {
  std::optional<AnyTensor> values;
  std::optional<AnyTensor> positions;
  AnyTensor count;
};

void run(const Checker& check, const Stream& stream, const AnyTensor& tested, bool starts_runs,
         const AnyTensor& values, const Outputs& to) {
  const AnyTensor& output = to.values ? *to.values : to.positions.value();
  check.one_axis("the output", output);
  if (to.values) check.type("the output", output, values.element_type());
  if (to.positions) {
    check.integers("the output for positions", *to.positions);
    check.counts_to("the output for positions", *to.positions,
                    std::max(tested.size(), 1UL) - (starts_runs ? 0 : 1));
  }
  check.integers("the count", to.count);
  if (to.count.size() != 1)
    check.refuse("the count is " + describe(to.count) + ", but must have one element");
  check.counts_to("the count", to.count, std::min(tested.size(), output.size()));
  check.apart({{"the output", to.values},
               {"the output for positions", to.positions},
               {"the count", to.count}},
              {});
  const LibraryCall call(stream, check.function, {values});
  const auto readable = [&](AnyTensor input) {
    for (const std::optional<AnyTensor>& written :
         {to.values, to.positions, std::optional(to.count)}) {
      if (written) input = apart_from(stream, input, *written);
    }
    return exceeds_binding(stream, input) ? contiguous(stream, input) : input;
  };
  const AnyTensor source = readable(values);
  const AnyTensor flags = starts_runs ? source : readable(tested);
  if (starts_runs && to.positions)
    fill(stream, *to.positions, Number(to.positions->element_type(), tested.size()));
  if (tested.size() == 0) return fill(stream, to.count, 0);

  constexpr std::uint64_t tile = std::uint64_t{units} * items;
  const auto for_selections = [&](const auto& each) {
    for_runs_that_fit(
        stream, {flags, source}, tile, [&](std::uint64_t first, std::uint64_t length) {
          const auto part = [&](std::uint64_t from, std::uint64_t size) {
            return as_numbers(flags.slice(0, from, size));
          };
          each(Selection{part(first, length), starts_runs,
                         starts_runs && first != 0 ? std::optional(part(first - 1, 1))
                                                   : std::nullopt},
               Grid{divide_up(length, tile), units}, source.slice(0, first, length), first / tile);
        });
  };
  const AnyTensor ends =
      empty(stream, counter_type(tested.size()), {divide_up(tested.size(), tile)});
  for_selections([&](const Selection& selection, const Grid& grid, const AnyTensor& /*from*/,
                     std::uint64_t cube) {
    launch_unchecked<count_kept>(stream, grid, selection,
                                 ends.slice(0, cube, grid.cubes.x).buffer());
  });
  scan(stream, ends, ends);
  const AnyTensor places = to.positions ? to.positions->slice(0, 0, output.size()) : output;
  for_selections([&](const Selection& selection, const Grid& grid, const AnyTensor& from,
                     std::uint64_t cube) {
    for_runs_that_fit(stream, {output, places}, 1, [&](std::uint64_t first, std::uint64_t length) {
      launch_unchecked<write_kept>(
          stream, grid, selection, ends.buffer(),
          to.values ? std::optional(Move{as_bits(from), as_bits(output.slice(0, first, length))})
                    : std::nullopt,
          to.positions ? std::optional(places.slice(0, first, length)) : std::nullopt,
          to.count.reshape({1}), output.size(), Pieces{cube, first, length},
          std::string(check.function));
    });
  });
}

}  // namespace

void compact(const Stream& stream, const AnyTensor& values, const AnyTensor& flags,
             const AnyTensor& output, const AnyTensor& count) {
  const Checker check{"compact"};
  check.one_axis("the tensor of values", values);
  check.shape("the tensor of flags", flags, values.shape());
  run(check, stream, flags, false, values, {output, {}, count});
}

void nonzero(const Stream& stream, const AnyTensor& flags, const AnyTensor& positions,
             const AnyTensor& count) {
  const Checker check{"nonzero"};
  check.one_axis("the tensor of flags", flags);
  run(check, stream, flags, false, flags, {{}, positions, count});
}

void unique(const Stream& stream, const AnyTensor& keys, const AnyTensor& output,
            const AnyTensor& count, const UniqueOptions& options) {
  const Checker check{"unique"};
  check.one_axis("the tensor of keys", keys);
  if (options.offsets) check.shape("the tensor of offsets", *options.offsets, {output.size() + 1});
  run(check, stream, keys, true, keys, {output, options.offsets, count});
}

}  // namespace cubist::kernels
