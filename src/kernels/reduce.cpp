// Each task reduces its chunk of a row, and the chunks' results are reduced in turn. The order
// depends only on the tensors' layouts.

#include "cubist/kernels/reduce.hpp"

#include "axes.hpp"
#include "combiner.hpp"
#include "cubist/kernels/cube.hpp"
#include "cubist/kernels/map.hpp"
#include "hardware.hpp"
#include "tasks.hpp"

namespace cubist::kernels {
namespace {

void reduce_chunks(const Tasks& tasks, const Source& input, const Destination& output,
                   const Combiner& combine, const std::optional<Number>& divisor) {
  const Task task(tasks, input);
  const Number own =
      Sweep(task, input, combine.type)
          .fold(combine.identity(), [](const Number& x, const Index&) { return x; }, combine);
  const Number total = cube_reduce(own, combine, {task.tiling.group});
  output.store(task.row, task.result(), join({divisor ? total / *divisor : total}));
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

/// After the first round the input holds the chunks' winners, and `origins` where they came from.
/// Chunks are in order, so the first of equal winners is still the first.
void find_in_chunks(const Tasks& tasks, const Source& input, const std::optional<Source>& origins,
                    const std::optional<Destination>& values, const Destination& positions,
                    const Combiner& combine) {
  const Task task(tasks, input);
  const auto pick = [&](const Candidate& a, const Candidate& b) {
    return better(a, b, combine.reduction);
  };
  const auto lift = [](const Number& x, const Index& position) { return Candidate{x, position}; };
  const Candidate own = Sweep(task, input, combine.type)
                            .fold(Candidate{combine.identity(), tasks.length}, lift, pick);
  const Candidate best = cube_reduce(own, pick, {task.tiling.group});

  const Piece result = task.result();
  if (values) values->store(task.row, result, join({best.value}));
  const Piece winner = Piece::single(best.position, result.present);
  positions.store(task.row, result,
                  origins ? origins->load(task.row, winner) : join({cast<Number>(best.position)}));
}

/// For merged tensors. The rows of the output have one element.
void reduce_rows(const Stream& stream, AnyTensor input, const AnyTensor& output,
                 const Combiner& combine) {
  const std::uint64_t length = last_extent(input);
  const Wishes wishes{.values = combine.values_in(32), .whole_tiles = 8, .chunk_tiles = 8};
  std::optional<Source> origins;
  for (bool is_last = false; !is_last;) {
    const Plan plan(target_of(stream), {input}, wishes);
    is_last = plan.chunks == 1;
    const AnyTensor values = is_last ? output : plan.for_each_chunk(stream, combine.type);
    if (combine.finds_position()) {
      const AnyTensor positions =
          is_last ? output : plan.for_each_chunk(stream, counter_type(length));
      launch_unchecked<find_in_chunks>(
          stream, plan.grid(), plan.tasks(), plan.source(input), origins,
          is_last ? std::nullopt : std::optional(Destination::of(values)),
          Destination::of(positions), combine);
      origins.emplace(Source::of(positions));
    } else {
      std::optional<Number> divisor;
      if (is_last && *combine.reduction == Reduction::mean) divisor.emplace(*combine.type, length);
      launch_combining<reduce_chunks>(combine, stream, plan.grid(), plan.tasks(),
                                      plan.source(input), Destination::of(values), combine,
                                      divisor);
    }
    input = values;
  }
}

/// The input with the other axes in front, and the reduced ones as one row.
AnyTensor as_rows(const Stream& stream, const AnyTensor& input, std::vector<int> order,
                  std::vector<int> reduced, bool keeps_order) {
  if (!keeps_order) sort_by_stride(reduced, input);
  Dimensions shape;
  Dimensions strides;
  for (const int axis : order) {
    shape.push_back(input.shape()[axis]);
    strides.push_back(input.strides()[axis]);
  }
  std::uint64_t length = 1;
  std::uint64_t stride = 1;
  bool is_one_row = true;
  for (const int axis : reduced) {
    if (input.shape()[axis] == 1) continue;
    is_one_row &= length == 1 || stride == input.strides()[axis] * input.shape()[axis];
    length *= input.shape()[axis];
    stride = input.strides()[axis];
  }
  shape.push_back(length);
  strides.push_back(stride);
  if (is_one_row) return {input.buffer(), shape, strides};
  order.insert(order.end(), reduced.begin(), reduced.end());
  return permute(stream, input, order).reshape(shape);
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
  const AnyTensor rows =
      as_rows(stream, apart_from(stream, input, output), kept, reduced, combine.finds_position());
  const std::vector<AnyTensor> merged = merge_axes({rows, results}, 1);
  reduce_rows(stream, merged[0], merged[1], combine);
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
  run(check, stream, input, output, Combiner::of(check, reduction, input), options);
}

}  // namespace cubist::kernels
