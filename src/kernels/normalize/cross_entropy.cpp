// Cross-entropy with its gradient. The probabilities are never stored.

#include "cubist/kernels/map.hpp"
#include "cubist/kernels/normalize.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/caller.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/normalize/summary.hpp"
#include "kernels/numerics/limits.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/indices.hpp"

namespace cubist::kernels {
namespace {

constexpr Checker check{"cross_entropy"};

struct Targets {
  Source classes;
  std::optional<Number> ignored;
  std::optional<Number> smoothing;
  Caller caller;
};

struct Gradient {
  Destination logits;
  Number scale;
};

void cross_entropy_rows(const Tasks& tasks, const Source& logits, const Targets& targets,
                        const Destination& losses, const std::optional<Gradient>& gradient,
                        Comptime<Method> method) {
  const Type type = method->type;
  const Task task = gradient ? Task(tasks, gradient->logits) : Task(tasks, logits);
  const Number given = targets.classes.load(task.row, Piece::single(0, task.exists))[0];
  const Index target = saturated(cast<Int>(given));
  const Bool is_ignored = targets.ignored ? given == *targets.ignored : Bool(false);
  const Bool is_class = target < tasks.length;
  device_assert(
      targets.caller.requires_that(is_class | is_ignored),
      "cross_entropy: the target {} is none of the {} classes, and is not the ignored one", given,
      tasks.length);
  const Number chosen =
      cast(type, logits.load(task.row, Piece::single(target, task.exists & is_class))[0]);

  const Sweep sweep(task, logits, type);
  const Samples samples = elements_of(task, sweep, type);
  const Number length = cast(type, tasks.length);
  const Summary row = method->measure(samples, true, length, Number(type, 0));
  Number expected = chosen - row.centre;
  Number even(type, 0);
  Number own(type, 1);
  if (targets.smoothing) {
    even = *targets.smoothing / length;
    own -= *targets.smoothing;
    expected = (expected * own) +
               samples.sum([&](const Sample& x) { return (x.value - row.centre) * even; });
  }
  const Bool counts = is_class & !is_ignored;
  losses.store(task.row, task.result(), join({select(counts, log(row.spread) - expected, 0)}));
  if (!gradient) return;
  sync_storage();  // the gradient may replace the target's logit, which all have read
  const Number inverse = 1 / row.spread;
  sweep([&](const Tile& tile) {
    for (const auto& [piece, values] : tile) {
      std::vector<Number> lanes;
      for (int lane = 0; lane < piece.width; ++lane) {
        const Number wanted = select(piece.position() + lane == target, own + even, even);
        lanes.push_back(select(
            counts,
            ((method->term(values[lane] - row.centre) * inverse) - wanted) * gradient->scale, 0));
      }
      gradient->logits.store(task.row, piece, join(lanes));
    }
  });
}

/// Nothing if no target of that type can be it.
std::optional<Number> ignored_as(Type type, std::optional<std::int64_t> ignored) {
  if (!ignored) return std::nullopt;
  const bool fits = *ignored < 0 ? type.is_signed_integer() &&
                                       std::cmp_less_equal(-(*ignored + 1), largest_count(type))
                                 : std::cmp_less_equal(*ignored, largest_count(type));
  return fits ? std::optional(Number(type, *ignored)) : std::nullopt;
}

}  // namespace

void cross_entropy(const Stream& stream, const AnyTensor& logits, const AnyTensor& targets,
                   const AnyTensor& losses, const CrossEntropyOptions& options, Location where) {
  check.floats("the tensor of logits", logits);
  if (logits.rank() == 0 || last_extent(logits) == 0)
    check.refuse("the tensor of logits is " + describe(logits) +
                 ", but needs a last axis with classes");
  const Dimensions batch = leading_shape(logits);
  check.integers("the tensor of targets", targets);
  check.shape("the tensor of targets", targets, batch);
  check.floats("the tensor of losses", losses);
  check.shape("the tensor of losses", losses, batch);
  if (options.gradient) {
    check.floats("the gradient", *options.gradient);
    check.shape("the gradient", *options.gradient, logits.shape());
  }
  if (!(options.label_smoothing >= 0 && options.label_smoothing <= 1))
    check.refuse("label_smoothing is " + std::to_string(options.label_smoothing) +
                 ", but must be from 0 to 1");
  check.apart({{"the tensor of losses", losses}, {"the gradient", options.gradient}},
              {{"the targets", targets}});
  check.apart({{"the tensor of losses", losses}}, {{"the logits", logits}});
  if (losses.size() == 0) return;
  const LibraryCall call(stream, check.function, {logits});

  const Dimensions column = with_axis(logits.shape(), -1, 1);
  std::vector<AnyTensor> tensors{
      losses.reshape(column), targets.reshape(column),
      options.gradient ? in_place_or_apart(stream, logits, *options.gradient) : logits};
  if (options.gradient) tensors.insert(tensors.begin(), *options.gradient);
  const std::size_t outputs = tensors.size() - 2;
  const Method method{Normalization::log_softmax, float_type_for(logits, losses)};
  for_rows_in_pieces(
      stream, merge_axes(tensors, 1), outputs, [&](const std::vector<AnyTensor>& rows) {
        const Plan plan(target_of(stream), {options.gradient ? rows[0] : rows.back(), rows.back()},
                        {.values = method.type.bytes() == 8 ? 16 : 32,
                         .max_group = 512,
                         .whole_tiles = 1,
                         .chunk_tiles = 1,
                         .rereads = true,
                         .never_splits = true});
        Targets given{Source::of(rows[outputs]),
                      ignored_as(targets.element_type(), options.ignored),
                      {},
                      Caller::at(where)};
        if (options.label_smoothing != 0)
          given.smoothing.emplace(real_number(method.type, options.label_smoothing));
        std::optional<Gradient> gradient;
        if (options.gradient)
          gradient.emplace(Gradient{plan.destination(rows[0]),
                                    real_number(method.type, options.gradient_scale)});
        launch_unchecked<cross_entropy_rows>(stream, plan.grid(), plan.tasks(),
                                             plan.source(rows.back()), given,
                                             Destination::of(rows[outputs - 1]), gradient, method);
      });
}

}  // namespace cubist::kernels
