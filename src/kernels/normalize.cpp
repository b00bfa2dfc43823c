// Softmax and the norms each measure a row, then rescale it. A row that fits one task takes one
// launch. So does one that fits a cluster. A longer one is measured in chunks, whose summaries are
// merged before the rescaling.

#include "cubist/kernels/normalize.hpp"

#include "axes.hpp"
#include "checks.hpp"
#include "combiner.hpp"
#include "cubist/kernels/cube.hpp"
#include "cubist/lang/cluster.hpp"
#include "factors.hpp"
#include "hardware.hpp"
#include "tasks.hpp"

namespace cubist::kernels {

namespace {

enum class Kind { softmax, log_softmax, layer_norm, rms_norm };

/// Of some elements of a row.
struct Summary {
  Number count;
  Number centre;  ///< The largest element for softmax, the mean for layer norm, and else 0.
  Number spread;  ///< The sum of `Method::term` over the elements less the centre.
};

struct Method {
  Kind kind;
  Type type;

  [[nodiscard]] bool is_softmax() const {
    return kind == Kind::softmax || kind == Kind::log_softmax;
  }

  [[nodiscard]] Number term(const Number& x) const {
    if (!is_softmax()) return x * x;
    const FastMath scope(approximations());
    return exp(x);
  }

  /// What each element is multiplied by; or for logarithms, what is taken from it.
  [[nodiscard]] Number scale(const Summary& row, const Number& length,
                             const Number& epsilon) const {
    if (kind == Kind::log_softmax) return log(row.spread);
    const FastMath scope(approximations());
    return kind == Kind::softmax ? 1 / row.spread : rsqrt(row.spread / length + epsilon);
  }

  [[nodiscard]] FastMathRules approximations() const {
    return {.reassociate = false,
            .assume_finite = false,
            .ignore_zero_sign = false,
            .reciprocal = false,
            .approximate = type.element == Element::f32};
  }

  /// The centre of softmax is finite, so that elements that are all -infinity have terms of 0.
  [[nodiscard]] Summary of_nothing() const {
    const double lowest = type.element == Element::f64 ? std::numeric_limits<double>::lowest()
                                                       : std::numeric_limits<float>::lowest();
    return {{type, 0}, {type, is_softmax() ? lowest : 0}, {type, 0}};
  }

  /// Without a `count`, it finds that too.
  [[nodiscard]] Summary measure(const Task& task, const Sweep& sweep,
                                const std::optional<Number>& count) const {
    const auto over_chunk = [&](const Number& start, const auto& lift, const auto& combine) {
      const auto of_value = [&](const Number& x, const Index&) { return lift(x); };
      return cube_reduce(sweep.fold(start, of_value, combine), combine, {task.tiling.group});
    };
    const auto sum = [&](const auto& lift) {
      return over_chunk({type, 0}, lift, std::plus<Number>());
    };
    Summary summary = of_nothing();
    if (kind == Kind::layer_norm) {
      summary.count = count ? *count : sum([&](const Number&) { return Number(type, 1); });
      summary.centre = sum(std::identity()) / max(summary.count, 1);
      // A CPU's unit adds up thousands of elements, and the mean's rounding could exceed the
      // spread.
      if (planes_are_registers(target())) {
        summary.centre +=
            sum([&](const Number& x) { return x - summary.centre; }) / max(summary.count, 1);
      }
    } else if (is_softmax()) {
      // A NaN reaches the result through the sum.
      summary.centre = over_chunk(summary.centre, std::identity(),
                                  [](const Number& a, const Number& b) { return fmax(a, b); });
    }
    summary.spread = sum([&](const Number& x) { return term(x - summary.centre); });
    return summary;
  }

  Summary operator()(const Summary& a, const Summary& b) const {
    const Number count = a.count + b.count;
    if (is_softmax()) {
      const Number centre = fmax(a.centre, b.centre);
      return {count, centre,
              a.spread * term(a.centre - centre) + b.spread * term(b.centre - centre)};
    }
    const Number gap = b.centre - a.centre;
    const Number share = b.count / max(count, 1);
    return {count, a.centre + gap * share, a.spread + b.spread + gap * share * a.count * gap};
  }
};

/// An array of them in a buffer.
struct Summaries {
  Slice<Number> numbers;

  [[nodiscard]] Summary load(const Index& place) const {
    return {numbers[3 * place], numbers[3 * place + 1], numbers[3 * place + 2]};
  }
  void store(const Index& place, const Summary& summary) const {
    numbers[3 * place] = summary.count;
    numbers[3 * place + 1] = summary.centre;
    numbers[3 * place + 2] = summary.spread;
  }
};

void measure_chunks(const Tasks& tasks, const Source& input, const Destination& aligned,
                    const Summaries& of_chunks, Comptime<Method> method) {
  const Task task(tasks, aligned);
  const Summary summary = method->measure(task, Sweep(task, input, method->type), {});
  if_ (task.result().present) of_chunks.store(task.number, summary);
}

void merge_chunks(const Summaries& of_chunks, const Summaries& of_rows, Index rows, Index chunks,
                  Comptime<Method> method, Comptime<int> group) {
  const Index row = absolute_pos() / group;
  const Index member = unit_pos() % group;
  Summary own = method->of_nothing();
  for (const Index chunk : range(member, select(row < rows, chunks, 0), Index(*group))) {
    own = (*method)(own, of_chunks.load(chunk * rows + row));
  }
  const Summary merged = cube_reduce(own, *method, {group});
  if_ ((row < rows) & (member == 0)) of_rows.store(row, merged);
}

struct Affine {
  Number epsilon;
  std::optional<Factors> weight;
  std::optional<Factors> bias;
};

/// Each cube gives its summary to all of them.
Summary merge_in_cluster(const Cluster& cluster, const Summary& own, const Method& method) {
  const Summaries all{shared<Number>(method.type, 3 * cluster.size())};
  const std::array parts{own.count, own.centre, own.spread};
  if_ (unit_pos() < cluster.size()) {
    for (int k = 0; k < 3; ++k)
      cluster.store(all.numbers[3 * cluster.rank() + k], unit_pos(), parts[k]);
  }
  cluster.sync();
  return cube_reduce(all.load(unit_pos() % cluster.size()), method, {cluster.size()});
}

void normalize_chunks(const Tasks& tasks, const Source& input, const Destination& output,
                      const Affine& affine, const std::optional<Summaries>& of_rows, Index rows,
                      Comptime<Method> method) {
  const Type type = method->type;
  const int together = tasks.tiling->cluster;
  // The chunks that were measured last are the likeliest to be still in the cache.
  const Task task(tasks, output,
                  of_rows ? cube_count() - 1 - cube_pos()
                          : cube_pos() % together * rows + cube_pos() / together);
  const Sweep sweep(task, input, type);
  const Number length = cast(type, tasks.length);
  if (together > 1) Cluster(together).sync();
  const Summary own =
      of_rows ? of_rows->load(task.number - task.chunk * rows)
              : method->measure(task, sweep, together > 1 ? std::nullopt : std::optional(length));
  const Summary whole = together > 1 ? merge_in_cluster(Cluster(together), own, method) : own;

  Number scale = method->scale(whole, length, affine.epsilon);
  // Softmax has its terms already, about the chunk's own centre.
  if (together > 1 && method->kind == Kind::softmax)
    scale *= method->term(own.centre - whole.centre);
  const auto rescale = [&](const Number& x) {
    return method->kind == Kind::softmax       ? method->term(x - own.centre) * scale
           : method->kind == Kind::log_softmax ? x - whole.centre - scale
                                               : (x - whole.centre) * scale;
  };
  sweep([&](const Tile& tile) {
    for (const auto& [piece, values] : tile) {
      std::vector<Number> lanes;
      for (int lane = 0; lane < piece.width; ++lane) lanes.push_back(rescale(values[lane]));
      Numbers results = join(lanes);
      if (affine.weight) results *= cast(type, affine.weight->load(task, piece));
      if (affine.bias) results += cast(type, affine.bias->load(task, piece));
      output.store(task.row, piece, results);
    }
  });
}

Summaries measure_rows(const Stream& stream, const Plan& plan, const Source& input,
                       const Destination& output, const Method& method) {
  const Summaries of_chunks{stream.empty(method.type, 3 * plan.rows * plan.chunks)};
  const Summaries of_rows{stream.empty(method.type, 3 * plan.rows)};
  launch_unchecked<measure_chunks>(stream, plan.grid(), plan.tasks(), input, output, of_chunks,
                                   method);
  const int group = plan.chunks <= 256 ? 8 : 256;
  launch_unchecked<merge_chunks>(stream, cover(plan.rows * group), of_chunks, of_rows, plan.rows,
                                 plan.chunks, method, group);
  return of_rows;
}

void run(const Checker& check, const Stream& stream, const AnyTensor& input,
         const AnyTensor& output, Kind kind, const NormOptions& options) {
  const int axis = check.axis(input, options.axis);
  check.floats("the input", input);
  check.floats("the output", output);
  check.shape("the output", output, input.shape());
  check.writable("the output", output);
  if (!(options.epsilon >= 0))
    check.refuse("epsilon is " + std::to_string(options.epsilon) + ", but must be 0 or more");
  std::vector<AnyTensor> tensors{axis_last(output, axis),
                                 axis_last(in_place_or_apart(stream, input, output), axis)};
  const auto add = [&](std::string_view name, const std::optional<AnyTensor>& factors) {
    if (!factors) return;
    check.floats(name, *factors);
    check.shape(name, *factors, {input.shape()[axis]});
    tensors.push_back(apart_from(stream, *factors, output).broadcast(tensors.front().shape()));
  };
  add("the weight", options.weight);
  add("the bias", options.bias);
  if (output.size() == 0) return;

  tensors = merge_axes(tensors, 1);
  const Method method{kind, float_type_for(input, output)};
  Plan plan(target_of(stream), tensors,
            {.values = method.type.bytes() == 8 ? 16 : 32,
             .max_group = 1024,
             .whole_tiles = 1,
             .chunk_tiles = 1,
             .takes_clusters = true,
             .rereads = true});
  if (plan.tiling.cluster > 1 && !plan.tiling.is_resident) {
    plan.park(target_of(stream), input.element_type(), std::bit_ceil(plan.tiles_per_chunk));
  }
  const Source source = plan.source(tensors[1]);
  const Destination destination = plan.destination(tensors[0]);
  Affine affine{{method.type, options.epsilon}, {}, {}};
  if (options.weight) affine.weight.emplace(Factors::of(stream, plan, tensors[2]));
  if (options.bias) affine.bias.emplace(Factors::of(stream, plan, tensors.back()));
  std::optional<Summaries> of_rows;
  if (plan.chunks > 1 && plan.tiling.cluster == 1)
    of_rows.emplace(measure_rows(stream, plan, source, destination, method));
  launch_unchecked<normalize_chunks>(stream, plan.grid(), plan.tasks(), source, destination, affine,
                                     of_rows, plan.rows, method);
}

}  // namespace

void softmax(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
             const SoftmaxOptions& options) {
  run({"softmax"}, stream, input, output, options.logarithm ? Kind::log_softmax : Kind::softmax,
      {.axis = options.axis});
}

void layer_norm(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                const NormOptions& options) {
  run({"layer_norm"}, stream, input, output, Kind::layer_norm, options);
}

void rms_norm(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
              const NormOptions& options) {
  run({"rms_norm"}, stream, input, output, Kind::rms_norm, options);
}

}  // namespace cubist::kernels
