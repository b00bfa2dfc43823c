// The gradients of softmax and the norms. A group of units finds a few sums over its row, and then
// goes over it again for the results.

#include "cubist/kernels/cube.hpp"
#include "cubist/kernels/map.hpp"
#include "cubist/kernels/normalize.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/normalize/broadcast_row.hpp"
#include "kernels/normalize/summary.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/positions.hpp"

namespace cubist::kernels {
namespace {

using Kind = Normalization;

/// A row's values beside their gradients, which are multiplied by the weight if there is one.
class Pairs {
 public:
  using Visit = std::function<void(const Piece&, const Numbers& values, const Numbers& gradients)>;

  Pairs(const Task& task, const Source& values, const Source& gradients,
        const std::optional<BroadcastRow>& weight, Type type)
      : sweep(task, values, type),
        task_(task),
        gradients_(gradients),
        weight_(weight),
        type_(type) {
    if (task.tiling.is_resident) sweep([&](const Tile& tile) { resident_ = beside(tile); });
  }

  void operator()(const Visit& visit) const {
    sweep([&](const Tile& tile) { visit_tile(tile, visit); });
  }

  /// The sums over the row of `count` terms, which `terms` gives for each piece.
  [[nodiscard]] Numbers sums(
      int count,
      const std::function<std::vector<Numbers>(const Numbers&, const Numbers&)>& terms) const {
    Accumulator running(Numbers(type_.with_width(count), 0));
    const auto add = [&](const Piece& piece, const Numbers& values, const Numbers& gradients) {
      const std::vector<Numbers> each = terms(values, gradients);
      for (int k = 0; k < count; ++k)
        running.block[k] += select(piece.present, lane_sum(each[k]), 0);
    };
    sweep.in_blocks(
        2, [&](const Tile& tile) { visit_tile(tile, add); }, [&] { running.end_block(); });
    return cube_sum(running.value(), {task_.tiling.group});
  }

  Sweep sweep;

 private:
  [[nodiscard]] std::vector<Numbers> beside(const Tile& tile) const {
    std::vector<Numbers> stored;
    for (const Loaded& item : tile) stored.push_back(task_.load(gradients_, item.piece));
    std::vector<Numbers> all;
    for (const Loaded& item : tile) {
      Numbers& own = all.emplace_back(cast(type_, stored[all.size()]));
      if (weight_) own *= cast(type_, weight_->load(task_, item.piece));
    }
    return all;
  }
  void visit_tile(const Tile& tile, const Visit& visit) const {
    const std::vector<Numbers> gradients = task_.tiling.is_resident ? resident_ : beside(tile);
    for (std::size_t k = 0; k < tile.size(); ++k)
      visit(tile[k].piece, tile[k].values, gradients[k]);
  }

  const Task& task_;
  const Source& gradients_;
  const std::optional<BroadcastRow>& weight_;
  Type type_;
  std::vector<Numbers> resident_;
};

void softmax_gradient(const Tasks& tasks, const Source& output, const Source& gradient,
                      const Destination& result, Comptime<Method> method) {
  const Task task(tasks, result);
  const std::optional<BroadcastRow> no_weight;
  const Pairs pairs(task, output, gradient, no_weight, method->type);
  const bool is_log = method->kind == Kind::log_softmax;
  const Number sum = pairs.sums(
      1, [&](const Numbers& y, const Numbers& g) { return std::vector{is_log ? g : y * g}; })[0];
  pairs([&](const Piece& piece, const Numbers& y, const Numbers& g) {
    result.store(task.row, piece, is_log ? g - (exp(y) * sum) : y * (g - sum));
  });
}

/// A row's prescale, centre, scale and shift.
Numbers normalised(const Numbers& x, const Numbers& frame) {
  return (((x * frame[0]) - frame[1]) * frame[2]) + frame[3];
}

void norm_gradient(const Tasks& tasks, const Source& input, const Source& gradient,
                   const Destination& result, const std::optional<BroadcastRow>& weight,
                   const std::optional<Slice<Numbers>>& frames, const Number& root_epsilon,
                   Comptime<Method> method) {
  const Type type = method->type;
  const Task task(tasks, result);
  const Pairs pairs(task, input, gradient, weight, type);
  const Number length = cast(type, tasks.length);
  const Sweep slow_sweep = task.tiling.is_resident ? pairs.sweep.rolled() : pairs.sweep;
  const Summary row = method->measure(elements_of(task, pairs.sweep, type), true, length,
                                      root_epsilon, elements_of(task, slow_sweep, type));
  const Number scale = method->scale(row, length, root_epsilon);
  const Numbers frame = join({row.prescale, row.centre, scale, -row.residue * scale});
  if (frames) {
    if_ (task.result().present) (*frames)[task.number] = frame;
  }
  const Numbers means = pairs.sums(2, [&](const Numbers& x, const Numbers& g) {
    return std::vector{g * normalised(x, frame), g};
  }) / length;
  pairs([&](const Piece& piece, const Numbers& x, const Numbers& g) {
    const Numbers centred = method->kind == Kind::layer_norm ? g - means[1] : g;
    result.store(task.row, piece,
                 (centred - (normalised(x, frame) * means[0])) * scale * row.prescale);
  });
}

/// Part `p` takes every so many rows from the `p`th.
void weight_gradient_parts(Tensor<const Numbers> input, Tensor<const Numbers> gradient,
                           Slice<const Numbers> frames, Tensor<Numbers> parts, Positions positions,
                           std::vector<Divisor> rows) {
  if_ (!positions.exists()) return;
  const Coordinates own = positions.own();
  const Type type = parts.element_type();
  Accumulator sum(Numbers(type, 0));
  for (const Index row : range(own[0], frames.size(), parts.shape(0)).unrolled(4)) {
    Coordinates at = unflatten(row, rows);
    at.push_back(own[1]);
    sum.block += cast(type, gradient[at]) * normalised(cast(type, input[at]), frames[row]);
    sum.end_block();
  }
  parts[own] = sum.value();
}

void find_weight_gradient(const Stream& stream, const AnyTensor& input, const AnyTensor& gradient,
                          const AnyBuffer& frames, const AnyTensor& result) {
  constexpr std::uint64_t enough_units = 1 << 18;
  const Target& target = target_of(stream);
  const int width =
      planes_are_registers(target) ? 1 : aligned_width(gradient, aligned_width(input, 4));
  const std::uint64_t length = last_extent(input);
  const std::uint64_t count = std::max<std::uint64_t>(
      std::min(enough_units * width / length, input.size() / length / 16), 1);
  const AnyTensor parts = empty(stream, frames.element_type(), {count, length});
  const auto [positions, grid] = Positions::of(target, parts, width);
  launch_unchecked<weight_gradient_parts>(
      stream, grid, input.vectorized(width), gradient.vectorized(width), frames.vectorized(4),
      parts.vectorized(width), positions, divisors(leading_shape(input)));
  reduce(stream, parts, result, Reduction::sum, {.axes = {0}});
}

Plan plan_for(const Stream& stream, const std::vector<AnyTensor>& tensors, Type type) {
  return {target_of(stream),
          tensors,
          {.values = type.bytes() == 8 ? 8 : 16,
           .max_group = 512,
           .whole_tiles = 1,
           .chunk_tiles = 1,
           .rereads = true,
           .never_splits = true}};
}

/// Gives the axis.
int check_gradients(const Checker& check, const Checker::Named& values, const AnyTensor& given,
                    const AnyTensor& result, int axis) {
  for (const auto [name, tensor] :
       {values, {"the gradient of the output", given}, {"the gradient of the input", result}}) {
    check.floats(name, *tensor);
    check.shape(name, *tensor, values.tensor->shape());
  }
  check.writable("the gradient of the input", result);
  return check.axis(result, axis);
}

void run_norm(const Checker& check, const Stream& stream, Kind kind, const AnyTensor& input,
              const NormGradients& gradients, const NormOptions& options) {
  const int axis =
      check_gradients(check, {"the input", input}, gradients.output, gradients.input, options.axis);
  check_epsilon(check, options.epsilon);
  const Checker::Named of_weight{"the gradient of the weight", gradients.weight};
  const Checker::Named of_bias{"the gradient of the bias", gradients.bias};
  for (const auto [name, tensor] : {{"the weight", options.weight}, of_weight, of_bias}) {
    if (tensor == nullptr) continue;
    check.floats(name, *tensor);
    check.shape(name, *tensor, {input.shape()[axis]});
  }
  check.apart({of_weight, of_bias}, {{"the input", input},
                                     {"the weight", options.weight},
                                     {"the gradient of the output", gradients.output},
                                     {"the gradient of the input", gradients.input}});
  const LibraryCall call(stream, check.function, {input});
  if (gradients.bias) {
    std::vector<int> others;
    for (int k = 0; k < input.rank(); ++k) {
      if (k != axis) others.push_back(k);
    }
    others.empty() ? copy(stream, gradients.output, *gradients.bias)
                   : reduce(stream, gradients.output, *gradients.bias, Reduction::sum, {others});
  }
  if (input.size() == 0) return gradients.weight ? fill(stream, *gradients.weight, 0) : void();

  // The weight's gradient reads both again afterwards.
  const auto readable = [&](const AnyTensor& tensor) {
    return axis_last(
        (gradients.weight ? apart_from : in_place_or_apart)(stream, tensor, gradients.input), axis);
  };
  std::vector<AnyTensor> tensors{axis_last(gradients.input, axis), readable(input),
                                 readable(gradients.output)};
  if (options.weight)
    tensors.push_back(
        apart_from(stream, *options.weight, gradients.input).broadcast(tensors[0].shape()));
  const Method method{kind, float_type_for(input, gradients.input)};
  const auto run = [&](const std::vector<AnyTensor>& rows,
                       const std::optional<AnyTensor>& weight_gradient) {
    const Plan plan = plan_for(stream, rows, method.type);
    const AnyBuffer frames =
        weight_gradient ? stream.empty(method.type, 4 * plan.rows) : AnyBuffer();
    launch_unchecked<norm_gradient>(
        stream, plan.grid(), plan.tasks(), plan.source(rows[1]), plan.source(rows[2]),
        plan.destination(rows[0]),
        options.weight ? std::optional(BroadcastRow::of(stream, plan, rows[3])) : std::nullopt,
        weight_gradient ? std::optional(frames.vectorized(4)) : std::nullopt,
        root_of(options.epsilon, method.type), method);
    if (weight_gradient) find_weight_gradient(stream, rows[1], rows[2], frames, *weight_gradient);
  };
  tensors = merge_axes(tensors, 1);
  if (!exceeds_binding(stream, tensors[0], tensors[1], tensors[2]))
    return run(tensors, gradients.weight);

  const auto zeros = [&] {
    return AnyTensor(stream.zeros(method.type, input.shape()[axis]), {input.shape()[axis]});
  };
  const AnyTensor total = zeros();
  const std::optional<AnyTensor> part = gradients.weight ? std::optional(zeros()) : std::nullopt;
  for_rows_in_pieces(stream, tensors, 1, [&](const std::vector<AnyTensor>& rows) {
    run(rows, part);
    if (part)
      map(stream, {total, *part}, total, [](const Number& a, const Number& b) { return a + b; });
  });
  if (gradients.weight) copy(stream, total, *gradients.weight);
}

}  // namespace

void softmax_backward(const Stream& stream, const AnyTensor& output,
                      const AnyTensor& output_gradient, const AnyTensor& input_gradient,
                      const SoftmaxOptions& options) {
  const Checker check{"softmax_backward"};
  const int axis =
      check_gradients(check, {"the output", output}, output_gradient, input_gradient, options.axis);
  if (output.size() == 0) return;
  const LibraryCall call(stream, check.function, {output});
  const auto readable = [&](const AnyTensor& tensor) {
    return axis_last(in_place_or_apart(stream, tensor, input_gradient), axis);
  };
  const Method method{options.logarithm ? Kind::log_softmax : Kind::softmax,
                      float_type_for(output, input_gradient)};
  for_rows_in_pieces(
      stream,
      merge_axes({axis_last(input_gradient, axis), readable(output), readable(output_gradient)}, 1),
      1, [&](const std::vector<AnyTensor>& rows) {
        const Plan plan = plan_for(stream, rows, method.type);
        launch_unchecked<softmax_gradient>(stream, plan.grid(), plan.tasks(), plan.source(rows[1]),
                                           plan.source(rows[2]), plan.destination(rows[0]), method);
      });
}

void layer_norm_backward(const Stream& stream, const AnyTensor& input,
                         const NormGradients& gradients, const NormOptions& options) {
  run_norm({"layer_norm_backward"}, stream, Kind::layer_norm, input, gradients, options);
}

void rms_norm_backward(const Stream& stream, const AnyTensor& input, const NormGradients& gradients,
                       const NormOptions& options) {
  run_norm({"rms_norm_backward"}, stream, Kind::rms_norm, input, gradients, options);
}

}  // namespace cubist::kernels
