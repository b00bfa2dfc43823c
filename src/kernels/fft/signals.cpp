// Lines of any length: the four-step method for those that are too long for a cube, and Bluestein's
// for those with a large prime factor.

#include "kernels/fft/signals.hpp"

#include <cmath>

#include "kernels/fft/butterflies.hpp"
#include "kernels/hardware/properties.hpp"

namespace cubist::kernels {
namespace {

/// With `n = rows x columns`, the columns are transformed and twisted, and then the rows, whose
/// results go out transposed.
void transform_in_four_steps(const Stream& stream, const Signals& from, const Signals& to,
                             const Ends& ends, const FftPlan& plan, std::uint64_t rows) {
  const std::uint64_t length = from.line.extent;
  const std::uint64_t columns = length / rows;
  const auto split = [&](Signals signals, Signals::Axis other, Signals::Axis own) {
    signals.batch.push_back({other.extent, other.stride * signals.line.stride});
    signals.line = {own.extent, own.stride * signals.line.stride};
    return signals;
  };
  const Signals middle = from.scratch(stream, length);
  transform_in_cubes(stream, split(from, {columns, 1}, {rows, columns}),
                     split(middle, {columns, 1}, {rows, columns}),
                     {.conjugates_input = ends.conjugates_input}, plan, length);
  transform(stream, split(middle, {rows, columns}, {columns, 1}),
            split(to, {rows, 1}, {columns, rows}),
            {.conjugates_output = ends.conjugates_output, .scale = ends.scale}, plan);
}

/// The factor that is nearest to an equal share of as few passes as can be.
std::uint64_t first_factor(std::uint64_t length, std::uint64_t longest) {
  const double logarithm = std::log(static_cast<double>(length));
  const double ideal =
      logarithm / std::ceil((logarithm / std::log(static_cast<double>(longest))) - 1e-9);
  const auto cost = [&](std::uint64_t factor) {
    const double excess = std::log(static_cast<double>(factor)) - ideal;
    return excess < -1e-9 ? 10 - excess : excess;
  };
  std::uint64_t best = 1;
  for (std::uint64_t factor = 2; factor <= longest; ++factor) {
    if (length % factor == 0 && (best == 1 || cost(factor) < cost(best))) best = factor;
  }
  return best;
}

/// A kernel's parameter: `exp(-pi i k^2 / n)`.
struct Chirp {
  [[nodiscard]] Pair at(const Index& k) const {
    // The square modulo 2 n, a bit at a time, since it would overflow.
    Index square = 0;
    const auto reduced = [&](const Index& x) { return select(x >= period, x - period, x); };
    for (const U32 bit : range(bits)) {
      square = reduced(square + square);
      square = reduced(square + (((k >> cast<Index>(bits - 1 - bit)) & 1) * k));
    }
    return root_of_unity(square, period, inverse);
  }

  Index period;
  U32 bits;
  Number inverse;
};

/// The chirp, and its conjugate wrapped around the padded line as a filter.
void make_chirp(Chirp chirp, Slice<Vec<Number>> plain, Slice<Vec<Number>> filter) {
  const Index k = absolute_pos();
  if_ (k >= filter.size()) return;
  const Index distance = min(k, filter.size() - k);
  filter[k] = 0;
  if_ (distance >= plain.size()) return;
  const Pair z = chirp.at(distance);
  filter[k] = z.conjugate().lanes();
  if_ (k == distance) plain[k] = z.lanes();
}

/// Each line times the factors, and zeros after those.
void multiply_lines(LinesIn from, LinesOut to, Slice<const Vec<Number>> factors,
                    std::vector<Divisor> shape, Index count, Number input_sign,
                    std::array<Number, 2> output_scales) {
  start_early();
  if_ (absolute_pos() >= count) return;
  const Coordinates at = unflatten(absolute_pos(), shape);
  Vec<Number> result(factors.element_type(), 0);
  if_ (at.back() < factors.size()) {
    const Pair x = Pair::of(from.at(at, at.back()));
    const Pair z = Pair{x.re, x.im * input_sign} * Pair::of(factors[at.back()]);
    result = Pair{z.re * output_scales[0], z.im * output_scales[1]}.lanes();
  }
  to.at(at, at.back()) = result;
}

/// As `2 j k = j^2 + k^2 - (k - j)^2`, the transform is a convolution with a chirp, which may be
/// padded.
void transform_by_chirps(const Stream& stream, const Signals& from, const Signals& to,
                         const Ends& ends, const FftPlan& plan) {
  const std::uint64_t length = from.line.extent;
  const std::uint64_t least = (2 * length) - 1;
  std::uint64_t padded = std::bit_ceil(least);
  for (const std::uint64_t eighths : {5, 6, 7}) {
    if (std::bit_ceil(least) / 8 * eighths >= least)
      padded = std::min(padded, std::bit_ceil(least) / 8 * eighths);
  }
  const Type type = from.type();
  const AnyBuffer chirp = stream.empty(type, 2 * length);
  const Signals filter{stream.empty(type, 2 * padded), {}, {padded, 1}};
  launch_unchecked<make_chirp>(
      stream, cover(padded),
      {2 * length, std::bit_width(length), real_number(type, 0.5 / static_cast<double>(length))},
      chirp.vectorized(2), filter.data.vectorized(2));
  transform(stream, filter, filter, {.scale = 1 / static_cast<double>(padded)}, plan);

  const auto multiply = [&](const Signals& in, const Signals& out, const AnyBuffer& factors,
                            const Ends& own) {
    const std::uint64_t count = out.lines() * out.line.extent;
    launch_unchecked<multiply_lines>(stream, cover(count), LinesIn::of(in), LinesOut::of(out),
                                     factors.vectorized(2), divisors_of(out, out.line.extent),
                                     count, own.input_sign(type), own.output_scales(type));
  };
  const Signals work = from.scratch(stream, padded);
  multiply(from, work, chirp, {.conjugates_input = ends.conjugates_input});
  transform(stream, work, work, {}, plan);
  multiply(work, work, filter.data, {});
  transform(stream, work, work, {true, true}, plan);
  multiply(work, to, chirp, {.conjugates_output = ends.conjugates_output, .scale = ends.scale});
}

}  // namespace

Signals Signals::of(const AnyTensor& tensor, int axis) {
  Signals signals{tensor.buffer(), {}, {}};
  for (int k = 0; k + 1 < tensor.rank(); ++k) {
    const Axis own{tensor.shape()[k], tensor.strides()[k] / 2};
    if (k == axis) {
      signals.line = own;
    } else {
      signals.batch.push_back(own);
    }
  }
  return signals;
}

Signals Signals::scratch(const Stream& stream, std::uint64_t length) const {
  Signals dense{stream.empty(type(), 2 * lines() * length), batch, {length, 1}};
  std::uint64_t stride = length;
  for (std::size_t k = batch.size(); k-- > 0;)
    dense.batch[k].stride = std::exchange(stride, stride * batch[k].extent);
  return dense;
}

std::uint64_t Signals::lines() const {
  std::uint64_t count = 1;
  for (const Axis& axis : batch) count *= axis.extent;
  return count;
}

std::vector<Divisor> divisors_of(const Signals& signals, std::optional<std::uint64_t> positions) {
  std::vector<Divisor> all;
  for (const Signals::Axis& axis : signals.batch) all.emplace_back(axis.extent);
  if (positions) all.emplace_back(*positions);
  return all;
}

void transform(const Stream& stream, const Signals& from, const Signals& to, const Ends& ends,
               const FftPlan& plan) {
  const std::uint64_t length = from.line.extent;
  if (!is_smooth(length)) return transform_by_chirps(stream, from, to, ends, plan);
  const auto longest = [&](bool is_strided) {
    return std::max<std::uint64_t>(
        longest_in_cube(target_of(stream), from.type(), is_strided, plan), largest_radix);
  };
  if (length <= longest(from.line.stride != 1 || to.line.stride != 1))
    return transform_in_cubes(stream, from, to, ends, plan);
  transform_in_four_steps(stream, from, to, ends, plan, first_factor(length, longest(true)));
}

}  // namespace cubist::kernels
