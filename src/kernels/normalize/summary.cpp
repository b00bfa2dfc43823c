// A norm's variance takes two passes: the mean, and then the squares about it. A row for which that
// overflows, underflows or cancels goes to a slow path, which scales it by a power of two and
// refines the mean iteratively. Chunks merge as in the parallel variance of Chan, Golub and
// LeVeque, and for softmax as in online softmax.

#include "kernels/normalize/summary.hpp"

#include <cmath>

#include "cubist/kernels/cube.hpp"
#include "kernels/hardware/multiply_add.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/numerics/limits.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

using enum Normalization;

FastMathRules approximations(Type type) {
  return {.reassociate = false,
          .assume_finite = false,
          .ignore_zero_sign = false,
          .reciprocal = false,
          .approximate = type.element == Element::f32};
}

Number larger(const Number& a, const Number& b) { return fmax(a, b); }

/// A variance below this has lost bits to underflow.
double least_variance(Type type) {
  const detail::FloatFormat& format = detail::format_of(type.element);
  return std::ldexp(1, format.min_exponent() + format.digits() + 1);
}

/// The normal power of two that brings a magnitude nearest to [1, 2): for such a power, its
/// inverse.
Number inverse_power(const Number& magnitude) {
  const Type type = magnitude.type();
  const int fraction_bits = digits_of(type) - 1;
  const int twice_bias = 2 * detail::format_of(type.element).bias();
  const Number exponent = bit_cast(bits_type(type.bytes()), magnitude) >> fraction_bits;
  return bit_cast(type, (twice_bias - clamp(exponent, 1, twice_bias - 1)) << fraction_bits);
}

/// Samples are multiplied by the prescale, and taken from the centre, where there are such.
struct Frame {
  std::optional<Number> prescale;
  std::optional<Number> centre;

  [[nodiscard]] Number scaled(const Sample& sample, const Number& x) const {
    if (!sample.chunk) return prescale ? x * *prescale : x;
    const Number inverse = inverse_power(sample.chunk->prescale);
    return x * (prescale ? inverse * *prescale : inverse);
  }
  [[nodiscard]] Number offset(const Sample& sample) const {
    // As one operation, or a loop would keep the scaled elements in registers too.
    if (prescale && centre && !sample.chunk) return multiply_add(sample.value, *prescale, -*centre);
    Number x = scaled(sample, sample.value);
    if (centre) x -= *centre;
    return sample.chunk ? x + scaled(sample, sample.chunk->residue) : x;
  }

  [[nodiscard]] Number mean(const Samples& samples, const Number& count) const {
    const auto weighted = [&](const Sample& sample) {
      return sample.chunk ? offset(sample) * sample.chunk->count : offset(sample);
    };
    return samples.sum(weighted) / max(count, 1);
  }
  [[nodiscard]] Number squares(const Samples& samples) const {
    return samples.sum([&](const Sample& sample) {
      const Number x = offset(sample);
      if (!sample.chunk) return x * x;
      return (x * sample.chunk->count * x) + scaled(sample, scaled(sample, sample.chunk->spread));
    });
  }
};

Summary measure_carefully(const Method& method, const Samples& samples, const Number& count,
                          const Number& root_epsilon) {
  Summary summary = method.of_nothing();
  summary.count = count;
  summary.prescale = inverse_power(samples.peak(root_epsilon, [](const Sample& sample) {
    if (!sample.chunk) return abs(sample.value);
    const FastMath scope(approximations(sample.value.type()));
    return Frame{}.scaled(sample, larger(abs(sample.value), sqrt(sample.chunk->spread)));
  }));
  if (method.kind == rms_norm) {
    summary.spread = Frame{summary.prescale, {}}.squares(samples);
    return summary;
  }
  // For equal elements, the second round makes the mean exact, and the third its residue 0.
  for ([[maybe_unused]] const Index round : range(3)) {
    summary.residue = Frame{summary.prescale, summary.centre}.mean(samples, count);
    carry(summary.centre, summary.residue);
  }
  const Number squares = Frame{summary.prescale, summary.centre}.squares(samples);
  summary.spread = max(squares - (count * summary.residue * summary.residue), 0);
  return summary;
}

}  // namespace

Number Samples::sum(const Lift& lift) const { return cube_sum(own_sum(lift), {group}); }

Number Samples::peak(const Number& least, const Lift& lift) const {
  return cube_reduce(own_peak(least, lift), larger, {group});
}

std::vector<Number Summary::*> Method::fields() const {
  if (is_softmax()) return {&Summary::centre, &Summary::spread};
  if (kind == rms_norm) return {&Summary::prescale, &Summary::spread};
  return {&Summary::count, &Summary::prescale, &Summary::centre, &Summary::residue,
          &Summary::spread};
}

Summary Method::of_nothing() const {
  return {{type, 0}, {type, 1}, {type, 0}, {type, 0}, {type, 0}};
}

Number Method::term(const Number& x) const {
  const FastMath scope(approximations(type));
  return exp(x);
}

Summary Method::measure(const Samples& samples, bool is_whole_row, const Number& length,
                        const Number& root_epsilon, const std::optional<Samples>& again) const {
  Summary summary = of_nothing();
  if (is_softmax()) {
    // The centre is finite, so that elements that are all -infinity have terms of 0. A NaN reaches
    // the result through the sum.
    summary.centre = samples.peak({type, -largest_float(type)},
                                  [](const Sample& sample) { return sample.value; });
    summary.spread = samples.sum([&](const Sample& sample) {
      const Number weight = term(sample.value - summary.centre);
      return sample.chunk ? weight * sample.chunk->spread : weight;
    });
    return summary;
  }

  Frame frame;
  summary.count = length;
  if (kind == layer_norm) {
    if (!is_whole_row) summary.count = samples.sum([&](const Sample&) { return Number(type, 1); });
    summary.centre = frame.mean(samples, summary.count);
    frame.centre.emplace(summary.centre);
  }
  summary.spread = frame.squares(samples);

  const Number with_epsilon = summary.spread + (length * root_epsilon * root_epsilon);
  Bool is_doubtful = (!isfinite(with_epsilon)) | (with_epsilon < length * least_variance(type));
  if (kind == layer_norm) {
    // The mean's rounding errors show in the results, magnified by its ratio to the deviation.
    const Number least_deviation = summary.centre * 0x1p-6;
    is_doubtful |= (summary.centre != 0) &
                   (summary.spread <= summary.count * least_deviation * least_deviation);
  }
  if_ (for_any_group(is_doubtful, samples.group)) {
    const Summary careful =
        measure_carefully(*this, again.value_or(samples), summary.count, root_epsilon);
    if_ (is_doubtful) summary = careful;
  }
  return summary;
}

Number Method::scale(const Summary& row, const Number& length, const Number& root_epsilon) const {
  if (kind == log_softmax) return log(row.spread);
  const FastMath scope(approximations(type));
  if (kind == softmax) return 1 / row.spread;
  const Number root = root_epsilon * row.prescale;
  const Number variance = (row.spread / length) + (root * root);
  // Only a row with no spread at all is left with so little, and its results are 0.
  return select(variance < least_variance(type) / 2, 0, rsqrt(variance));
}

void check_epsilon(const Checker& check, double epsilon) {
  if (!(epsilon >= 0))
    check.refuse("epsilon is " + std::to_string(epsilon) + ", but must be 0 or more");
}

Number root_of(double epsilon, Type type) {
  return real_number(type, std::min(std::sqrt(epsilon), largest_float(type)));
}

Summary Summaries::load(const Method& method, const Index& place) const {
  Summary summary = method.of_nothing();
  int k = 0;
  for (const auto field : method.fields()) summary.*field = numbers[(count * k++) + place];
  return summary;
}

void Summaries::store(const Method& method, const Index& place, const Summary& summary) const {
  int k = 0;
  for (const auto field : method.fields()) numbers[(count * k++) + place] = summary.*field;
}

Samples elements_of(const Task& task, const Sweep& sweep, Type type) {
  const auto sum = [&sweep, type](const Samples::Lift& lift) {
    const Combiner add{type, Reduction::sum, {}};
    return sweep.total(add, add.block_length(), [&](const Number& x) { return lift({x, {}}); });
  };
  const auto peak = [&sweep](const Number& least, const Samples::Lift& lift) {
    return sweep.fold(least, [&](const Number& x, const Piece&) { return lift({x, {}}); }, larger);
  };
  return {task.tiling.group, sum, peak};
}

Samples chunks_of(const Summaries& summaries, const Method& method, const Index& first,
                  const Index& stride, const Index& chunks, int group) {
  const auto for_each = [=](const std::function<void(const Sample&)>& visit) {
    for (const Index chunk : range(unit_pos() % group, chunks, Index(group))) {
      const Summary summary = summaries.load(method, first + (chunk * stride));
      visit({summary.centre, summary});
    }
  };
  const auto sum = [=](const Samples::Lift& lift) {
    Accumulator<Number> own({method.type, 0});
    for_each([&](const Sample& sample) {
      own.block += lift(sample);
      own.end_block();
    });
    return own.value();
  };
  const auto peak = [=](const Number& least, const Samples::Lift& lift) {
    Number own = least;
    for_each([&](const Sample& sample) { own = larger(own, lift(sample)); });
    return own;
  };
  return {group, sum, peak};
}

}  // namespace cubist::kernels
