// A multi-pass reduction: each task reduces its chunk of a row, and further launches reduce the
// chunks' results. It uses no atomics, so the order depends only on the tensors' layouts.

#include "cubist/kernels/reduce.hpp"

#include <numeric>
#include <ranges>

#include "cubist/kernels/cube.hpp"
#include "cubist/kernels/map.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/counts.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/numerics/limits.hpp"
#include "kernels/rows/combiner.hpp"
#include "kernels/rows/tasks.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

/// For a mean, each chunk's sum is divided, by at least its length unless it is the whole row. That
/// is finite for finite elements, so a chunk whose sum overflows is added again, scaled down.
void reduce_chunks(const Tasks& tasks, const Source& input, const Destination& output,
                   const Combiner& combine, Comptime<int> block_tiles,
                   const std::optional<Number>& divisor) {
  const Task task(tasks, input);
  const Sweep sweep(task, input, combine.type);
  const auto total_of = [&](const std::function<Number(const Number&)>& lift) {
    return cube_reduce(sweep.total(combine, block_tiles, lift), combine, {task.tiling.group});
  };
  const Number total = total_of({});
  Number result = divisor ? total / *divisor : total;
  if (divisor) {
    if_ (for_any_group(!isfinite(total), task.tiling.group)) {
      constexpr double damping = 0x1p-32;  // a chunk has far fewer than 2^32 elements
      const Number damped = total_of([&](const Number& x) { return x * damping; });
      const Number mean = damped / (*divisor * damping);
      // The sum's rounding may carry a mean of the largest values past them.
      const double largest = largest_float(combine.type);
      if_ (!isfinite(total))
        result = select(isfinite(damped), clamp(mean, -largest, largest), mean);
    }
  }
  output.store(task.row, task.result(), join({result}));
}

struct Candidate {
  Number value;
  Index position;
};

Candidate better(const Candidate& a, const Candidate& b, Reduction reduction) {
  const Bool is_earlier = a.position < b.position;
  Bool wins = (reduction == Reduction::argmin ? a.value < b.value : a.value > b.value) |
              ((a.value == b.value) & is_earlier);
  if (a.value.type().is_float()) wins |= isnan(a.value) & (is_earlier | !isnan(b.value));
  return {select(wins, a.value, b.value), select(wins, a.position, b.position)};
}

/// From a position in a row, which runs in the order of memory, to the one that the caller counts.
struct Numbering {
  std::vector<Divisor> shape;
  std::vector<Index> steps;  ///< Empty if the two orders are the same.
  Index end;

  Index operator()(const Index& position) const {
    if (steps.empty()) return position;
    const Coordinates at = unflatten(position, shape);
    Index number = 0;
    for (std::size_t axis = 0; axis < steps.size(); ++axis) number += at[axis] * steps[axis];
    return number;
  }
};

/// After the first round the input holds the chunks' winners, and `origins` where they came from.
void find_in_chunks(const Tasks& tasks, const Source& input, const std::optional<Source>& origins,
                    const Numbering& numbering, const std::optional<Destination>& values,
                    const Destination& positions, const Combiner& combine) {
  const Task task(tasks, input);
  const auto pick = [&](const Candidate& a, const Candidate& b) {
    return better(a, b, combine.reduction);
  };
  // If chunks are in the caller's order, the first of equal winners is still the first, and only
  // its origin is needed.
  const bool compares_origins = origins && !numbering.steps.empty();
  const auto lift = [&](const Number& x, const Piece& place) {
    return Candidate{x, compares_origins ? cast<Index>(origins->load(task.row, place)[0])
                                         : numbering(place.slot)};
  };
  const Candidate own = Sweep(task, input, combine.type)
                            .fold(Candidate{combine.identity(), numbering.end}, lift, pick);
  const Candidate best = cube_reduce(own, pick, {task.tiling.group});

  const Piece result = task.result();
  if (values) values->store(task.row, result, join({best.value}));
  const Piece winner = Piece::single(best.position, result.present);
  positions.store(task.row, result,
                  origins && !compares_origins ? origins->load(task.row, winner)
                                               : join({cast<Number>(best.position)}));
}

/// For merged tensors. The rows of the output have one element.
void reduce_rows(const Stream& stream, AnyTensor input, std::optional<Segments> segments,
                 const Numbering& numbering, const AnyTensor& output, const Combiner& combine) {
  const std::uint64_t length = (segments ? segments->tensor : input).size() / output.size();
  const Preferences preferences{
      .values = combine.values_in(32), .whole_tiles = 8, .chunk_tiles = 8};
  std::optional<Source> origins;
  // The first round has nearly all the work, and a GPU's chunk fits such a block, so that it spends
  // no register on compensation. The later rounds make up for its roundings with blocks of one.
  int block_tiles = combine.custom ? combine.block_length() : 16;
  auto count = static_cast<double>(length);  // what a mean has yet to be divided by
  for (bool is_last = false; !is_last;) {
    const Plan plan(target_of(stream), {input}, preferences, std::exchange(segments, std::nullopt));
    is_last = plan.chunks == 1;
    const AnyTensor values = is_last ? output : plan.for_each_chunk(stream, combine.type);
    if (combine.finds_position()) {
      const AnyTensor positions =
          is_last ? output : plan.for_each_chunk(stream, counter_type(length));
      launch_unchecked<find_in_chunks>(
          stream, plan.grid(), plan.tasks(), plan.source(input), origins, numbering,
          is_last ? std::nullopt : std::optional(Destination::of(values)),
          Destination::of(positions), combine);
      origins.emplace(Source::of(positions));
    } else {
      std::optional<Number> divisor;
      if (*combine.reduction == Reduction::mean) {
        // Powers of two divide exactly.
        const double part =
            is_last ? count : static_cast<double>(std::bit_ceil(plan.longest_chunk()));
        divisor.emplace(*combine.type, part);
        count /= part;
      }
      launch_combining<reduce_chunks>(combine, stream, plan.grid(), plan.tasks(),
                                      plan.source(input), Destination::of(values), combine,
                                      block_tiles, divisor);
      if (!combine.custom) block_tiles = 1;
    }
    input = values;
  }
}

struct Axes {
  Dimensions shape;
  Dimensions strides;

  void add(std::uint64_t extent, std::uint64_t stride) {
    shape.push_back(extent);
    strides.push_back(stride);
  }
};

/// Some axes in this order, as few as their strides allow, and at least one.
Axes merged(const std::vector<int>& order, const Dimensions& shape, const Dimensions& strides) {
  Axes axes;
  for (const int axis : order) {
    const int last = axes.shape.rank() - 1;
    if (shape[axis] == 1) continue;
    if (last >= 0 && axes.strides[last] == strides[axis] * shape[axis]) {
      axes.shape[last] *= shape[axis];
      axes.strides[last] = strides[axis];
    } else {
      axes.add(shape[axis], strides[axis]);
    }
  }
  if (axes.shape.rank() == 0) axes.add(1, 1);
  return axes;
}

Numbering numbering_of(const Dimensions& shape, const std::vector<int>& reduced,
                       const std::vector<int>& order) {
  Dimensions steps = shape;
  std::uint64_t length = 1;
  for (const int axis : std::views::reverse(reduced))
    steps[axis] = std::exchange(length, length * shape[axis]);
  const Axes axes = merged(order, shape, steps);
  if (axes.shape.rank() == 1) return {{}, {}, length};
  return {divisors(axes.shape), {axes.strides.begin(), axes.strides.end()}, length};
}

/// The reduced axes make a row in the order of memory, in segments if they do not merge.
void reduce_fitting(const Stream& stream, const AnyTensor& input, const std::vector<int>& kept,
                    const std::vector<int>& reduced, const AnyTensor& results,
                    const Combiner& combine) {
  std::vector<int> order = reduced;
  sort_by_stride(order, input);
  // Broadcast axes go outside, where they do not keep a segment from being vectors.
  const auto repeats = [&](int axis) { return input.strides()[axis] == 0; };
  std::ranges::rotate(order, std::ranges::find_if(order, repeats));
  const Axes row = merged(order, input.shape(), input.strides());
  const int outer = row.shape.rank() - 1;

  Axes first;
  for (const int axis : kept) first.add(input.shape()[axis], input.strides()[axis]);
  first.add(row.shape[outer], row.strides[outer]);
  const std::vector<AnyTensor> rows =
      merge_axes({{input.buffer(), first.shape, first.strides}, results}, 1);

  std::optional<Segments> segments;
  if (outer > 0) {
    Axes all;
    for (int axis = 0; axis < outer; ++axis) all.add(row.shape[axis], row.strides[axis]);
    // A single row needs no axis, and there may be no room for one.
    for (int axis = results.size() == 1 ? 1 : 0; axis < rows[0].rank(); ++axis)
      all.add(rows[0].shape()[axis], rows[0].strides()[axis]);
    segments = Segments{{input.buffer(), all.shape, all.strides}, outer};
  }
  reduce_rows(stream, rows[0], segments, numbering_of(input.shape(), reduced, order), rows[1],
              combine);
}

struct DivideBy {
  Number count;

  Number operator()(const Number& sum) const { return sum / count; }
};

/// An input that is too large for a binding goes in halves. Those along a reduced axis each have
/// their own results, which are then reduced.
void reduce_axes(const Stream& stream, const AnyTensor& input, const std::vector<int>& kept,
                 const std::vector<int>& reduced, const AnyTensor& results,
                 const Combiner& combine) {
  if (!exceeds_binding(stream, input, results))
    return reduce_fitting(stream, input, kept, reduced, results, combine);
  const int axis = exceeds_binding(stream, input) ? widest_axis(input) : kept[widest_axis(results)];
  const std::uint64_t extent = input.shape()[axis];
  if (const auto place = std::ranges::find(kept, axis); place != kept.end()) {
    return for_halves(extent, [&](std::uint64_t first, std::uint64_t count) {
      reduce_axes(stream, input.slice(axis, first, count), kept, reduced,
                  results.slice(static_cast<int>(place - kept.begin()), first, count), combine);
    });
  }
  if (combine.finds_position())
    return reduce_fitting(stream, input, kept, reduced, results, combine);
  const bool is_mean = !combine.custom && *combine.reduction == Reduction::mean;
  const Combiner plain{combine.type, is_mean ? Reduction::sum : *combine.reduction, combine.custom};
  const AnyTensor halves = empty(stream, combine.type, with_axis(results.shape(), -1, 2));
  for_halves(extent, [&](std::uint64_t first, std::uint64_t count) {
    reduce_axes(stream, input.slice(axis, first, count), kept, reduced,
                halves.slice(-1, first == 0 ? 0 : 1, 1), plain);
  });
  std::vector<int> rows(kept.size());
  std::iota(rows.begin(), rows.end(), 0);
  const AnyTensor totals = is_mean ? empty(stream, combine.type, results.shape()) : results;
  reduce_axes(stream, halves, rows, {halves.rank() - 1}, totals, plain);
  if (is_mean)
    map(stream, {totals}, results,
        DivideBy{real_number(combine.type, static_cast<double>(input.size()) /
                                               static_cast<double>(results.size()))});
}

/// The output as rows of one element.
AnyTensor as_results(const Checker& check, const AnyTensor& input, const AnyTensor& output,
                     const std::vector<int>& kept, const std::vector<int>& reduced) {
  Dimensions with_ones = input.shape();
  for (const int axis : reduced) with_ones[axis] = 1;
  Dimensions shape;
  for (const int axis : kept) shape.push_back(input.shape()[axis]);
  if (output.shape() != shape && output.shape() != with_ones) {
    check.refuse("the output is " + describe(output) + ", but for an input of shape " +
                 input.shape().to_string() + " must have the shape " + shape.to_string() + " or " +
                 with_ones.to_string());
  }
  Dimensions strides = output.strides();
  if (output.shape() != shape) {
    strides = {};
    for (const int axis : kept) strides.push_back(output.strides()[axis]);
  }
  shape.push_back(1);
  strides.push_back(1);
  return {output.buffer(), shape, strides};
}

struct ResultOfNothing {
  Combiner combine;

  Number operator()(const std::vector<Number>& /*none*/) const {
    if (*combine.reduction != Reduction::mean) return combine.identity();
    return {*combine.type, std::numeric_limits<double>::quiet_NaN()};
  }
};

void run(const Checker& check, const Stream& stream, const AnyTensor& input,
         const AnyTensor& output, const Combiner& combine, const ReduceOptions& options) {
  check.writable("the output", output);
  std::array<bool, max_rank> is_reduced{};
  if (options.axes.empty()) is_reduced.fill(true);
  for (const int axis : options.axes) {
    if (std::exchange(is_reduced[check.axis(input, axis)], true)) {
      check.refuse("axis " + std::to_string(axis) + " of the shape " + input.shape().to_string() +
                   " is given twice");
    }
  }
  std::vector<int> kept;
  std::vector<int> reduced;
  for (int axis = 0; axis < input.rank(); ++axis)
    (is_reduced[axis] ? reduced : kept).push_back(axis);
  const AnyTensor results = as_results(check, input, output, kept, reduced);
  if (output.size() == 0) return;
  const LibraryCall call(stream, check.function, {input, output});

  if (combine.finds_position()) {
    if (input.size() == 0) {
      check.refuse("the input is " + describe(input) + ", so there is no position to give");
    }
    check.counts_to("the output", output, (input.size() / output.size()) - 1);
  }
  if (input.size() == 0) {
    map_list(stream, {}, output, ResultOfNothing{combine});
    return;
  }
  const std::uint64_t length = input.size() / output.size();
  if (!combine.custom && *combine.reduction == Reduction::sum &&
      counts_may_overflow(input, output, length)) {
    const AnyTensor counts = empty(stream, counter_type(length), results.shape());
    reduce_axes(stream, input, kept, reduced, counts, {counts.element_type(), Reduction::sum, {}});
    store_counts(check, stream, counts, results, length);
  } else if (input.buffer().overlaps(output.buffer())) {
    const AnyTensor apart = empty(stream, output.element_type(), results.shape());
    reduce_axes(stream, input, kept, reduced, apart, combine);
    copy(stream, apart, results);
  } else {
    reduce_axes(stream, input, kept, reduced, results, combine);
  }
}

}  // namespace

void reduce(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
            Reduction reduction, const ReduceOptions& options) {
  const Checker check{"reduce"};
  run(check, stream, input, output, Combiner::of(check, reduction, input, output), options);
}

void reduce(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
            const Operator& reduction, const ReduceOptions& options) {
  const Checker check{"reduce"};
  run(check, stream, input, output, Combiner::of(check, reduction, input, output), options);
}

}  // namespace cubist::kernels
