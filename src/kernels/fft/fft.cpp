// The dispatchers of the transforms, which go axis by axis. A real line of even length is read as a
// complex one of half that, and the spectra of its even and odd elements are then told apart by
// their symmetry.

#include "cubist/kernels/fft.hpp"

#include <cmath>

#include "base/stack.hpp"
#include "cubist/kernels/map.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/candidates.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/fft/butterflies.hpp"
#include "kernels/fft/signals.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

constexpr std::array<FftPlan, 4> plans{
    {{64, 32 << 10}, {32, 64 << 10}, {128, 32 << 10}, {64, 128 << 10}}};

/// A unit for each position `k` up to a quarter of `n`, and for its mirror image. Forwards it takes
/// the packed line's spectrum to the real line's, and backwards the other way.
void untangle(LinesIn from, LinesOut to, std::vector<Divisor> shape, Index count, Index half,
              Number inverse, Comptime<bool> goes_back) {
  start_early();
  if_ (absolute_pos() >= count) return;
  const Coordinates at = unflatten(absolute_pos(), shape);
  const Index& k = at.back();
  Pair own = Pair::of(from.at(at, k));
  Pair mirror =
      Pair::of(from.at(at, goes_back ? half - k : select(k == 0, 0, half - k))).conjugate();
  const Pair root = root_of_unity(k, 2 * half, inverse).times_minus_i();
  if (goes_back) {
    own.im = select(k == 0, 0, own.im);
    mirror.im = select(k == 0, 0, mirror.im);
  }
  const double scale = goes_back ? 1 : 0.5;
  const Pair even = (own + mirror).scaled(scale);
  const Pair odd = (own - mirror).scaled(scale) * (goes_back ? root.conjugate() : root);
  to.at(at, k) = (even + odd).lanes();
  if_ ((2 * k != half) & (Bool(!goes_back) | (k != 0)))
    to.at(at, half - k) = (even - odd).conjugate().lanes();
}

/// The whole spectrum of a real line of odd length, from its first half.
void mirror_spectrum(LinesIn from, LinesOut to, std::vector<Divisor> shape, Index count) {
  if_ (absolute_pos() >= count) return;
  const Coordinates at = unflatten(absolute_pos(), shape);
  const Index& k = at.back();
  const Index other = shape.back().value() - k;
  const Pair z = Pair::of(from.at(at, min(k, other)));
  to.at(at, k) = Pair{z.re, select(k == 0, 0, select(k < other, z.im, -z.im))}.lanes();
}

bool has_aligned_pairs(const AnyTensor& tensor) { return aligned_width(tensor, 2) == 2; }

Dimensions with_pairs(Dimensions shape) {
  shape.push_back(2);
  return shape;
}

/// One call, on tensors that have aligned pairs.
struct Transform {
  void along(const AnyTensor& from, const AnyTensor& to, int axis, double by = 1) const {
    transform(stream, Signals::of(from, axis), Signals::of(to, axis), {is_inverse, is_inverse, by},
              plan);
  }
  /// The transformed axes but the last.
  void along_others(const AnyTensor& from, const AnyTensor& to) const {
    for (int k = 1; k < dimensions; ++k) along(k == 1 ? from : to, to, from.rank() - 2 - k);
  }
  void launch_untangle(const AnyTensor& from, const AnyTensor& to, std::uint64_t half) const {
    const Signals in = Signals::of(from, from.rank() - 2);
    const std::uint64_t each = (half / 2) + 1;
    launch_unchecked<untangle>(stream, cover(in.lines() * each), LinesIn::of(in),
                               LinesOut::of(Signals::of(to, to.rank() - 2)), divisors_of(in, each),
                               in.lines() * each, half,
                               real_number(in.type(), 0.5 / static_cast<double>(half)), is_inverse);
  }

  void complex(const AnyTensor& from, const AnyTensor& to) const {
    along(from, to, from.rank() - 2, scale);
    along_others(to, to);
  }

  /// `real` is a real tensor of odd length, or else that as a complex one.
  void from_real(const AnyTensor& real, const AnyTensor& to) const {
    const int last = to.rank() - 2;
    const std::uint64_t kept = to.shape()[last];
    if (real.rank() == to.rank()) {
      const AnyTensor packed = to.slice(last, 0, kept - 1);
      along(real, packed, last, scale);
      launch_untangle(to, to, kept - 1);
    } else {
      const AnyTensor whole(stream.zeros(to.element_type(), 2 * real.size()),
                            with_pairs(real.shape()));
      copy(stream, real, whole.fix(-1, 0));
      along(whole, whole, last, scale);
      copy(stream, whole.slice(last, 0, kept), to);
    }
    along_others(to, to);
  }

  void to_real(const AnyTensor& from, const AnyTensor& real) const {
    const int last = from.rank() - 2;
    const AnyTensor lines =
        dimensions == 1 ? from : empty(stream, from.element_type(), from.shape());
    along_others(from, lines);
    if (real.rank() == from.rank()) {
      launch_untangle(lines, real, real.shape()[last]);
      return along(real, real, last, scale);
    }
    const AnyTensor whole = empty(stream, from.element_type(), with_pairs(real.shape()));
    const Signals all = Signals::of(whole, last);
    launch_unchecked<mirror_spectrum>(stream, cover(real.size()),
                                      LinesIn::of(Signals::of(lines, last)), LinesOut::of(all),
                                      divisors_of(all, all.line.extent), real.size());
    along(whole, whole, last, scale);
    copy(stream, whole.fix(-1, 0), real);
  }

  const Stream& stream;
  const FftPlan& plan;
  int dimensions;
  bool is_inverse;
  double scale;
};

struct Kind {
  Checker check;
  bool is_inverse;
  bool is_real;
};

/// The shape of the signal, without an axis of pairs.
Dimensions checked_shape(const Kind& kind, const AnyTensor& input, const AnyTensor& output,
                         const FftOptions& options) {
  const Checker& check = kind.check;
  const bool output_is_real = kind.is_real && kind.is_inverse;
  const AnyTensor& signal = output_is_real ? output : input;
  const std::string name = output_is_real ? "the output" : "the input";
  const int axes = signal.rank() - (kind.is_real ? 0 : 1);
  if (options.dimensions < 1 || options.dimensions > 3)
    check.refuse("dimensions is " + std::to_string(options.dimensions) + ", but must be 1, 2 or 3");
  if (axes < options.dimensions || axes >= max_rank ||
      (!kind.is_real && last_extent(signal) != 2) ||
      (signal.element_type() != type_of<F32> && signal.element_type() != type_of<F64>)) {
    check.refuse(name + " is " + describe(signal) + ", but must hold F32 or F64, with " +
                 std::to_string(options.dimensions) + " to 7 axes" +
                 (kind.is_real ? "" : " and then one of 2"));
  }
  const Dimensions shape = std::span(signal.shape().begin(), axes);
  if (kind.is_real && shape[-1] == 0)
    check.refuse(name + " is " + describe(signal) + ", but its last axis must not be empty");
  const AnyTensor& other = output_is_real ? input : output;
  const std::string other_name = output_is_real ? "the input" : "the output";
  check.type(other_name, other, signal.element_type());
  check.shape(other_name, other,
              with_pairs(kind.is_real ? with_axis(shape, -1, (shape[-1] / 2) + 1) : shape));
  check.writable("the output", output);
  return shape;
}

/// A real tensor of even length as a complex one.
AnyTensor paired(const AnyTensor& real) {
  return last_extent(real) % 2 == 0 ? split_axis(real, real.rank() - 1, last_extent(real) / 2)
                                    : real;
}

void run_fitting(const Kind& kind, const Stream& stream, const AnyTensor& input,
                 const AnyTensor& output, int dimensions, double scale, const FftPlan& plan) {
  const bool is_odd = kind.is_real && input.rank() != output.rank();
  const bool input_is_odd = is_odd && !kind.is_inverse;
  const bool output_is_odd = is_odd && kind.is_inverse;
  const AnyTensor from =
      input_is_odd || has_aligned_pairs(input) ? input : cast(stream, input, input.element_type());
  const bool writes_directly = output_is_odd || has_aligned_pairs(output);
  const AnyTensor to =
      writes_directly ? output : empty(stream, output.element_type(), output.shape());
  const Transform job{stream, plan, dimensions, kind.is_inverse, scale};
  (job.*(!kind.is_real     ? &Transform::complex
         : kind.is_inverse ? &Transform::to_real
                           : &Transform::from_real))(from, to);
  if (!writes_directly) copy(stream, to, output);
}

void run(const Kind& kind, const Stream& stream, const AnyTensor& input, const AnyTensor& output,
         const FftOptions& options) {
  const Dimensions shape = checked_shape(kind, input, output, options);
  if (output.size() == 0) return;
  const LibraryCall call(stream, kind.check.function, {input});
  const int batch_axes = shape.rank() - options.dimensions;
  std::array<std::uint64_t, 3> lengths{1, 1, 1};
  std::copy(shape.begin() + batch_axes, shape.end(), lengths.begin());
  const auto size = static_cast<double>(lengths[0] * lengths[1] * lengths[2]);
  const FftScaling divided = kind.is_inverse ? FftScaling::backward : FftScaling::forward;
  const double scale = options.scaling == FftScaling::ortho ? 1 / std::sqrt(size)
                       : options.scaling == divided         ? 1 / size
                                                            : 1;

  AnyTensor from =
      kind.is_real ? apart_from(stream, input, output) : in_place_or_apart(stream, input, output);
  AnyTensor to = output;
  if (kind.is_real) (kind.is_inverse ? to : from) = paired(kind.is_inverse ? to : from);
  const auto run_plan = [&](const Stream& queue, const FftPlan& plan) {
    if (!exceeds_binding(queue, from, to))
      return run_fitting(kind, queue, from, to, options.dimensions, scale, plan);
    in_pieces(queue, {{from, first_axes_bits(batch_axes)}, {to, first_axes_bits(batch_axes), true}},
              [&](const std::vector<AnyTensor>& pieces, const Dimensions& /*origin*/) {
                run_fitting(kind, queue, pieces[0], pieces[1], options.dimensions, scale, plan);
              });
  };
  const DeviceProperties& device = stream.device().properties();
  constexpr std::uint64_t short_line = 256;  // for which the plans hardly differ
  if (!device.is_gpu || std::ranges::max(lengths) <= short_line) return run_plan(stream, plans[0]);
  static const LazyTuner<FftPlan> tuner("fft");
  tuner.run(
      stream,
      {input.element_type(), kind.is_real, lengths[0], lengths[1], lengths[2],
       bucket(output.size()), input.is_contiguous(), output.is_contiguous()},
      [&] {
        LazyTuning<FftPlan> lazy{
            .tuning = {.outputs = {output}, .tolerance = 1e-3},
            .seconds = rough_seconds(
                {.bytes = 2.0 * static_cast<double>(output.buffer().size_bytes())}, device)};
        for (const FftPlan& plan : plans)
          lazy.tuning.candidates.push_back(
              {std::to_string(plan.segment_bytes) + " of " + std::to_string(plan.cube_bytes),
               plan});
        return lazy;
      },
      run_plan);
}

}  // namespace

void fft(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
         const FftOptions& options) {
  base::with_headroom([&] { run({{"fft"}, false, false}, stream, input, output, options); });
}

void ifft(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
          const FftOptions& options) {
  base::with_headroom([&] { run({{"ifft"}, true, false}, stream, input, output, options); });
}

void rfft(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
          const FftOptions& options) {
  base::with_headroom([&] { run({{"rfft"}, false, true}, stream, input, output, options); });
}

void irfft(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
           const FftOptions& options) {
  base::with_headroom([&] { run({{"irfft"}, true, true}, stream, input, output, options); });
}

}  // namespace cubist::kernels
