// A unit for each result, or for a vector of its channels. A gradient is gathered too, by the
// transposed filter, and so needs no atomics.

#include "cubist/kernels/resample.hpp"

#include <numeric>

#include "cubist/kernels/map.hpp"
#include "cubist/kernels/reduce.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/dispatch/space.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/resample/filter.hpp"
#include "kernels/rows/combiner.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/positions.hpp"

namespace cubist::kernels {
namespace {

using Filters = std::vector<Filter>;
using Values = Vec<Number>;

/// The weighted sum of `term()` over the axes from `axis` on, whose positions it puts in `other`.
Values filtered(const Filters& filters, bool is_transposed, Type type, const Coordinates& own,
                Coordinates& other, std::size_t axis, const std::function<Values()>& term) {
  if (axis == filters.size()) return term();
  Values sum(type, 0);
  const auto add = [&](const Index& position, const Number& weight) {
    other[axis + 1] = position;
    const Values inner = filtered(filters, is_transposed, type, own, other, axis + 1, term);
    // An infinite neighbour must not reach an output that lies right on an input.
    sum += select(weight == 0, 0, inner * weight);
  };
  (filters[axis].*(is_transposed ? &Filter::for_each_output : &Filter::for_each_input))(
      own[axis + 1], type.lane(), add);
  return sum;
}

/// The tensors are `{batch, space..., channels}`.
void resample(Tensor<const Values> from, Tensor<Values> to, Positions positions, Filters filters,
              Comptime<bool> is_transposed, Comptime<Type> sum_type) {
  start_early();
  if_ (!positions.exists()) return;
  const Coordinates at = positions.own();
  Coordinates source = at;
  const Type type = sum_type->with_width(to.element_type().width);
  to[at] = cast(to.element_type(), filtered(filters, is_transposed, type, at, source, 0,
                                            [&] { return cast(type, from[source]); }));
}

Index place_in_image(const Filters& filters, const Coordinates& at) {
  Index place = 0;
  for (std::size_t axis = 0; axis < filters.size(); ++axis)
    place = (place * filters[axis].inputs) + at[axis + 1];
  return place;
}

void for_each_tap(const Filters& filters, const Coordinates& own, Coordinates& other,
                  std::size_t axis, const std::function<void()>& visit) {
  if (axis == filters.size()) return visit();
  filters[axis].for_each_input(own[axis + 1], type_of<F32>,
                               [&](const Index& position, const Number& /*weight*/) {
                                 other[axis + 1] = position;
                                 for_each_tap(filters, own, other, axis + 1, visit);
                               });
}

/// If `to` holds integers, it gets each maximum's place in its image.
void pool_maxima(Tensor<const Values> from, Tensor<Values> to, Positions positions, Filters filters,
                 Comptime<Type> sum_type) {
  start_early();
  if_ (!positions.exists()) return;
  const Coordinates at = positions.own();
  Coordinates source = at;
  const Type result = to.element_type();
  Values best(sum_type->with_width(result.width), -std::numeric_limits<double>::infinity());
  Values place(type_of<U32>.with_width(result.width), UINT32_MAX);
  for_each_tap(filters, at, source, 0, [&] {
    const Values x = cast(sum_type, from[source]);
    if (!result.is_float()) {
      place = select((x > best) | (isnan(x) & !isnan(best)) | (place == UINT32_MAX),
                     cast(type_of<U32>, place_in_image(filters, source)), place);
    }
    best = max(best, x);
  });
  to[at] = cast(result, result.is_float() ? best : place);
}

void route_to_maxima(Tensor<const Values> gradient, Tensor<const Values> places, Tensor<Values> to,
                     Positions positions, Filters filters, Comptime<Type> sum_type) {
  start_early();
  if_ (!positions.exists()) return;
  const Coordinates at = positions.own();
  const Number own = cast(type_of<U32>, place_in_image(filters, at));
  Coordinates source = at;
  Values sum(sum_type->with_width(to.element_type().width), 0);
  const std::function<void(std::size_t)> gather = [&](std::size_t axis) {
    if (axis == filters.size()) {
      sum += select(places[source] == own, cast(sum_type, gradient[source]), 0);
      return;
    }
    filters[axis].for_each_output(at[axis + 1], type_of<F32>,
                                  [&](const Index& output, const Number& /*weight*/) {
                                    source[axis + 1] = output;
                                    gather(axis + 1);
                                  });
  };
  gather(0);
  to[at] = cast(to.element_type(), sum);
}

/// Calls `run(vectors, positions, grid)`. The last tensor is the one that is written.
void for_images(const Stream& stream, const std::vector<AnyTensor>& tensors,
                const std::function<void(const std::vector<VectorizedTensor>&, const Positions&,
                                         const Grid&)>& run) {
  std::vector<Piecewise> all;
  for (const AnyTensor& tensor : tensors)
    all.push_back({tensor, first_axes_bits(2), all.size() + 1 == tensors.size()});
  in_pieces(stream, all, [&](const std::vector<AnyTensor>& pieces, const Dimensions& /*origin*/) {
    const Target& target = target_of(stream);
    int width = planes_are_registers(target)
                    ? 1
                    : vector_bytes / static_cast<int>(pieces[0].element_type().bytes());
    for (const AnyTensor& piece : pieces) width = aligned_width(axis_last(piece, 1), width);
    std::vector<VectorizedTensor> vectors;
    for (const AnyTensor& piece : pieces) vectors.push_back(axis_last(piece, 1).vectorized(width));
    const auto [positions, grid] = Positions::of(target, vectors.back().tensor, width);
    run(vectors, positions, grid);
  });
}

void apply(const Stream& stream, const AnyTensor& from, const AnyTensor& to, const Filters& filters,
           bool is_transposed) {
  if (from.size() == 0) return fill(stream, to, 0);
  for_images(stream, {from, to},
             [&](const auto& tensors, const Positions& positions, const Grid& grid) {
               launch_unchecked<resample>(stream, grid, tensors[0], tensors[1], positions, filters,
                                          is_transposed, float_type_for(from, to));
             });
}

void find_maxima(const Stream& stream, const AnyTensor& from, const AnyTensor& to,
                 const Filters& filters) {
  for_images(stream, {from, to},
             [&](const auto& tensors, const Positions& positions, const Grid& grid) {
               launch_unchecked<pool_maxima>(stream, grid, tensors[0], tensors[1], positions,
                                             filters, float_type_for(from, to));
             });
}

void check_images(const Checker& check, const Checker::Named& input, const Checker::Named& output) {
  const Dimensions& from = input.tensor->shape();
  const Dimensions& to = output.tensor->shape();
  check.floats(input.name, *input.tensor);
  check.floats(output.name, *output.tensor);
  bool fits = from.rank() >= 3 && from.rank() <= 5 && to.rank() == from.rank() &&
              from[0] == to[0] && from[1] == to[1];
  for (int axis = 2; fits && axis < from.rank(); ++axis)
    fits = from[axis] != 0 && std::max(from[axis], to[axis]) <= longest_space;
  if (!fits) {
    check.refuse(std::string(input.name) + " is " + describe(*input.tensor) + " and " +
                 std::string(output.name) + " is " + describe(*output.tensor) +
                 ", but they need the same batch and channels, and then 1 to 3 axes of space, each "
                 "of 1 to 2^30 in the input");
  }
}

/// `o * step / divisor`, in its lowest terms with the offset.
Filter scaling(FilterKind kind, std::uint64_t inputs, std::uint64_t outputs, std::uint64_t step,
               std::uint64_t offset, std::uint64_t divisor, std::uint64_t before = 0) {
  const std::uint64_t common =
      std::max<std::uint64_t>(std::gcd(std::gcd(step, offset), divisor), 1);
  return {.kind = kind,
          .inputs = inputs,
          .outputs = outputs,
          .step = step / common,
          .offset = offset / common,
          .divisor = std::max<std::uint64_t>(divisor / common, 1),
          .before = before,
          .reach = (((outputs + 1) * step) + offset + ((inputs + 4) * divisor)) / common};
}

Filters filters_for(const Checker& check, const AnyTensor& input, const AnyTensor& output,
                    const PoolOptions& options) {
  const int axes = input.rank() - 2;
  const Dimensions padding = for_each_axis(check, "padding", options.padding, axes, 0);
  const Dimensions dilation = for_each_axis(check, "dilation", options.dilation, axes, 1);
  Filters filters;
  if (!options.window) {
    for (int axis = 0; axis < axes; ++axis) {
      if (options.stride || padding[axis] != 0 || dilation[axis] != 1)
        check.refuse("a stride, a padding or a dilation needs a window");
      const std::uint64_t inputs = input.shape()[axis + 2];
      const std::uint64_t outputs = output.shape()[axis + 2];
      filters.push_back(scaling(FilterKind::adaptive, inputs, outputs, inputs, 0, outputs));
    }
    return filters;
  }
  const Dimensions window = for_each_axis(check, "window", *options.window, axes, 1);
  const Dimensions stride =
      for_each_axis(check, "stride", options.stride.value_or(window), axes, 1);
  Dimensions least = input.shape();
  Dimensions most = least;
  bool fits = true;
  for (int axis = 0; axis < axes; ++axis) {
    const std::uint64_t inputs = input.shape()[axis + 2];
    const std::uint64_t outputs = output.shape()[axis + 2];
    const std::uint64_t extent = ((window[axis] - 1) * dilation[axis]) + 1;
    const std::uint64_t padded = inputs + (2 * padding[axis]);
    if (2 * padding[axis] > extent || extent > padded) {
      check.refuse("the input is " + describe(input) + " and the window is " + window.to_string() +
                   ", but with its dilation it must fit the padded input, and be at least twice "
                   "the padding");
    }
    least[axis + 2] = ((padded - extent) / stride[axis]) + 1;
    // The last window starts before the far padding.
    most[axis + 2] =
        std::max(least[axis + 2], std::min(divide_up(padded - extent, stride[axis]) + 1,
                                           divide_up(inputs + padding[axis], stride[axis])));
    fits = fits && outputs >= least[axis + 2] && outputs <= most[axis + 2];
    filters.push_back({.kind = FilterKind::window,
                       .inputs = inputs,
                       .outputs = outputs,
                       .step = stride[axis],
                       .before = padding[axis],
                       .taps = window[axis],
                       .dilation = dilation[axis],
                       .counts_padding = options.counts_padding,
                       .reach = 2 * padded});
  }
  if (!fits) {
    check.refuse("the output is " + describe(output) + ", but must have the shape " +
                 least.to_string() + (most == least ? "" : ", or rounded up " + most.to_string()));
  }
  return filters;
}

Filters filters_for(const Checker& check, const AnyTensor& input, const AnyTensor& output,
                    const InterpolateOptions& options) {
  using enum Interpolation;
  const bool is_nearest = options.method == nearest || options.method == nearest_exact;
  if (is_nearest && options.align_corners)
    check.refuse("align_corners needs a linear or a cubic method");
  const FilterKind kind = is_nearest                 ? FilterKind::nearest
                          : options.method == linear ? FilterKind::linear
                                                     : FilterKind::cubic;
  Filters filters;
  for (int axis = 2; axis < input.rank(); ++axis) {
    const std::uint64_t in = input.shape()[axis];
    const std::uint64_t out = output.shape()[axis];
    filters.push_back(options.method == nearest ? scaling(kind, in, out, in, 0, out)
                      : is_nearest              ? scaling(kind, in, out, 2 * in, in, 2 * out)
                      : options.align_corners
                          ? scaling(kind, in, out, out > 1 ? in - 1 : 0, 0, std::max(out, 2UL) - 1)
                          : scaling(kind, in, out, 2 * in, in + out, 2 * out, 1));
  }
  return filters;
}

}  // namespace

void pool(const Stream& stream, const AnyTensor& input, const AnyTensor& output, Pooling pooling,
          const PoolOptions& options) {
  const Checker check{"pool"};
  check_images(check, {"the input", input}, {"the output", output});
  const Filters filters = filters_for(check, input, output, options);
  check.writable("the output", output);
  if (output.size() == 0) return;
  const LibraryCall call(stream, check.function, {input, output});
  if (!options.window && output.size() == output.shape()[0] * output.shape()[1]) {
    std::vector<int> space(filters.size());
    std::iota(space.begin(), space.end(), 2);
    return reduce(stream, input, output, pooling == Pooling::max ? Reduction::max : Reduction::mean,
                  {space});
  }
  if (pooling == Pooling::max)
    return find_maxima(stream, apart_from(stream, input, output), output, filters);
  apply(stream, apart_from(stream, input, output), output, filters, false);
}

void pool_backward(const Stream& stream, const AnyTensor& input, const AnyTensor& output_gradient,
                   const AnyTensor& input_gradient, Pooling pooling, const PoolOptions& options) {
  const Checker check{"pool_backward"};
  check_images(check, {"the input", input}, {"the gradient of the output", output_gradient});
  const Filters filters = filters_for(check, input, output_gradient, options);
  check.floats("the gradient of the input", input_gradient);
  check.shape("the gradient of the input", input_gradient, input.shape());
  check.writable("the gradient of the input", input_gradient);
  if (input.size() == 0) return;
  if (input.size() / input.shape()[0] / input.shape()[1] >= UINT32_MAX)
    check.refuse("the input is " + describe(input) +
                 ", but an image may have at most 2^32 - 2 pixels");
  const LibraryCall call(stream, check.function, {input, output_gradient});
  const AnyTensor gradient = apart_from(stream, output_gradient, input_gradient);
  if (pooling == Pooling::mean || gradient.size() == 0)
    return apply(stream, gradient, input_gradient, filters, true);
  const AnyTensor places = empty_like(stream, type_of<U32>, gradient);
  find_maxima(stream, input, places, filters);
  for_images(stream, {gradient, places, input_gradient},
             [&](const auto& tensors, const Positions& positions, const Grid& grid) {
               launch_unchecked<route_to_maxima>(stream, grid, tensors[0], tensors[1], tensors[2],
                                                 positions, filters,
                                                 float_type_for(gradient, input_gradient));
             });
}

void interpolate(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                 const InterpolateOptions& options) {
  const Checker check{"interpolate"};
  check_images(check, {"the input", input}, {"the output", output});
  const Filters filters = filters_for(check, input, output, options);
  check.writable("the output", output);
  if (output.size() == 0) return;
  const LibraryCall call(stream, check.function, {input, output});
  apply(stream, apart_from(stream, input, output), output, filters, false);
}

void interpolate_backward(const Stream& stream, const AnyTensor& output_gradient,
                          const AnyTensor& input_gradient, const InterpolateOptions& options) {
  const Checker check{"interpolate_backward"};
  check_images(check, {"the gradient of the input", input_gradient},
               {"the gradient of the output", output_gradient});
  const Filters filters = filters_for(check, input_gradient, output_gradient, options);
  check.writable("the gradient of the input", input_gradient);
  if (input_gradient.size() == 0) return;
  const LibraryCall call(stream, check.function, {output_gradient, input_gradient});
  apply(stream, apart_from(stream, output_gradient, input_gradient), input_gradient, filters, true);
}

}  // namespace cubist::kernels
