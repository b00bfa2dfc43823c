// Softmax and the norms each find a row's statistics, and then rescale it. A row that fits one task
// takes one fused launch, as does one that fits a cluster, whose cubes exchange statistics through
// distributed shared memory. A longer row takes three: the chunks' statistics, their merge, and the
// rescaling.

#include "cubist/kernels/normalize.hpp"

#include "cubist/lang/cluster.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/checks.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/normalize/broadcast_row.hpp"
#include "kernels/normalize/summary.hpp"
#include "kernels/rows/combiner.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {

namespace {

using Kind = Normalization;

void measure_chunks(const Tasks& tasks, const Source& input, const Destination& aligned,
                    const Summaries& of_chunks, const Number& root_epsilon,
                    Comptime<Method> method) {
  const Task task(tasks, aligned);
  const Sweep sweep(task, input, method->type);
  const Summary summary = method->measure(elements_of(task, sweep, method->type), false,
                                          cast(method->type, tasks.length), root_epsilon);
  if_ (task.result().present) of_chunks.store(method, task.number, summary);
}

void merge_chunks(const Summaries& of_chunks, const Summaries& of_rows, Index chunks, Index length,
                  const Number& root_epsilon, Comptime<Method> method, Comptime<int> group) {
  const Index row = absolute_pos() / group;
  const Bool exists = row < of_rows.count;
  const Samples samples =
      chunks_of(of_chunks, method, row, of_rows.count, select(exists, chunks, 0), group);
  const Summary merged = method->measure(samples, true, cast(method->type, length), root_epsilon);
  if_ (exists & (unit_pos() % group == 0)) of_rows.store(method, row, merged);
}

struct Affine {
  Number root_epsilon;
  std::optional<BroadcastRow> weight;
  std::optional<BroadcastRow> bias;
};

/// An all-gather through distributed shared memory.
Samples share_in_cluster(const Cluster& cluster, const Summary& own, const Method& method) {
  const auto fields = method.fields();
  const Summaries all{shared<Number>(method.type, fields.size() * cluster.size()), cluster.size()};
  if_ (unit_pos() < cluster.size()) {
    for (std::size_t k = 0; k < fields.size(); ++k)
      cluster.store(all.numbers[cluster.rank() + (k * cluster.size())], unit_pos(), own.*fields[k]);
  }
  cluster.sync();
  return chunks_of(all, method, 0, 1, cluster.size(), cluster.size());
}

void normalize_chunks(const Tasks& tasks, const Source& input, const Destination& output,
                      const Affine& affine, const std::optional<Summaries>& of_rows, Index rows,
                      Comptime<Method> method) {
  start_early();
  const Type type = method->type;
  const int together = tasks.tiling->cluster;
  // The chunks that were measured last are the likeliest to be still in the cache.
  const Task task(tasks, output,
                  of_rows ? cube_count() - 1 - cube_pos()
                          : cube_pos() % together * rows + cube_pos() / together);
  const Sweep sweep(task, input, type);
  const Number length = cast(type, tasks.length);
  // The slow path of a norm reloads a resident chunk piece by piece. The kernel's registers and
  // the arithmetic on each element are then those of the fast path alone.
  const bool has_slow_path = !method->is_softmax() && task.tiling.is_resident;
  const Sweep slow_sweep = has_slow_path ? sweep.rolled() : sweep;
  if (together > 1) Cluster(together).sync();
  const Summary own =
      of_rows ? of_rows->load(method, task.number - task.chunk * rows)
              : method->measure(elements_of(task, sweep, type), together == 1, length,
                                affine.root_epsilon, elements_of(task, slow_sweep, type));
  const Summary whole = together > 1
                            ? method->measure(share_in_cluster(Cluster(together), own, method),
                                              true, length, affine.root_epsilon)
                            : own;

  Number scale = method->scale(whole, length, affine.root_epsilon);
  // Softmax has its terms already, about the chunk's own centre.
  if (together > 1 && method->kind == Kind::softmax)
    scale *= method->term(own.centre - whole.centre);
  const auto store = [&](const Sweep& over, const std::function<Number(const Number&)>& rescale) {
    over([&](const Tile& tile) {
      for (const auto& [piece, values] : tile) {
        std::vector<Number> lanes;
        for (int lane = 0; lane < piece.width; ++lane) lanes.push_back(rescale(values[lane]));
        Numbers results = join(lanes);
        if (affine.weight) results *= cast(type, affine.weight->load(task, piece));
        if (affine.bias) results += cast(type, affine.bias->load(task, piece));
        output.store(task.row, piece, results);
      }
    });
  };
  const auto plainly = [&](const Number& x) {
    switch (method->kind) {
      case Kind::softmax: return method->term(x - own.centre) * scale;
      case Kind::log_softmax: return x - whole.centre - scale;
      case Kind::layer_norm: return (x - whole.centre) * scale;
      default: return x * scale;
    }
  };
  if (method->is_softmax()) return store(sweep, plainly);

  const Number shift = -whole.residue * scale;
  const auto carefully = [&](const Number& x) {
    if (method->kind == Kind::rms_norm) return x * whole.prescale * scale;
    return (((x * whole.prescale) - whole.centre) * scale) + shift;
  };
  if (!has_slow_path) return store(sweep, carefully);
  if_ ((whole.prescale == 1) & (whole.residue == 0)) {
    store(sweep, plainly);
  } else {
    store(slow_sweep, carefully);
  }
}

Summaries measure_rows(const Stream& stream, const Plan& plan, const Source& input,
                       const Destination& output, const Number& root_epsilon,
                       const Method& method) {
  const auto summaries = [&](std::uint64_t count) {
    return Summaries{stream.empty(method.type, method.fields().size() * count), count};
  };
  const Summaries of_chunks = summaries(plan.rows * plan.chunks);
  const Summaries of_rows = summaries(plan.rows);
  launch_unchecked<measure_chunks>(stream, plan.grid(), plan.tasks(), input, output, of_chunks,
                                   root_epsilon, method);
  // A CPU would have to gather the summaries of one row.
  const int group = planes_are_registers(target_of(stream)) ? 1
                    : plan.chunks <= 256                    ? 8
                                                            : usual_units(target_of(stream));
  launch_unchecked<merge_chunks>(stream, cover_in_usual_cubes(stream, plan.rows * group), of_chunks,
                                 of_rows, plan.chunks, plan.length, root_epsilon, method, group);
  return of_rows;
}

/// The output, the input, and the weight and the bias if there are any.
void normalize_rows(const Stream& stream, const std::vector<AnyTensor>& tensors, Kind kind,
                    const NormOptions& options) {
  const AnyTensor& input = tensors[1];
  const Method method{kind, float_type_for(input, tensors[0])};
  Plan plan(target_of(stream), tensors,
            {.values = method.type.bytes() == 8 ? 16 : 32,
             .max_group = 1024,
             .whole_tiles = 1,
             .chunk_tiles = 1,
             .takes_clusters = true,
             .rereads = true});
  if (plan.tiling.cluster > 1 && !plan.tiling.is_resident) {
    plan.stage(target_of(stream), input.element_type(), std::bit_ceil(plan.tiles_per_chunk));
  }
  const Source source = plan.source(tensors[1]);
  const Destination destination = plan.destination(tensors[0]);
  Affine affine{root_of(options.epsilon, method.type), {}, {}};
  if (options.weight) affine.weight.emplace(BroadcastRow::of(stream, plan, tensors[2]));
  if (options.bias) affine.bias.emplace(BroadcastRow::of(stream, plan, tensors.back()));
  std::optional<Summaries> of_rows;
  if (plan.chunks > 1 && plan.tiling.cluster == 1)
    of_rows.emplace(measure_rows(stream, plan, source, destination, affine.root_epsilon, method));
  launch_unchecked<normalize_chunks>(stream, plan.grid(), plan.tasks(), source, destination, affine,
                                     of_rows, plan.rows, method);
}

void run(const Checker& check, const Stream& stream, const AnyTensor& input,
         const AnyTensor& output, Kind kind, const NormOptions& options) {
  const int axis = check.axis(input, options.axis);
  check.floats("the input", input);
  check.floats("the output", output);
  check.shape("the output", output, input.shape());
  check.writable("the output", output);
  check_epsilon(check, options.epsilon);
  const LibraryCall call(stream, check.function, {input});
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
  for_rows_in_pieces(stream, tensors, 1, [&](const std::vector<AnyTensor>& rows) {
    normalize_rows(stream, rows, kind, options);
  });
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
