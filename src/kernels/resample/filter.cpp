#include "kernels/resample/filter.hpp"

namespace cubist::kernels {
namespace {

using enum FilterKind;

Index divided_up(const Index& number, const Divisor& by) { return (number + by.value() - 1) / by; }

/// The inputs of a mean, which lie a dilation apart.
struct Span {
  Index first;
  Index count;
  Number weight;
};

Span span_of(const Filter& f, const Index& output, Type type) {
  const Index start = output * f.step.value();
  if (*f.kind == adaptive) {
    const Index first = start / f.divisor;
    const Index count = divided_up(start + f.step.value(), f.divisor) - first;
    return {first, count, 1 / cast(type, count)};
  }
  const auto taps_below = [&](const Index& end) {
    return min(divided_up(sub_sat(end, start), f.dilation), f.taps);
  };
  const Index skipped = taps_below(f.before);
  const Index count = taps_below(f.before + f.inputs) - skipped;
  const Index counted = select(f.counts_padding, taps_below((2 * f.before) + f.inputs), count);
  return {start + (skipped * f.dilation.value()) - f.before, count, 1 / cast(type, counted)};
}

/// Keys's kernel, at a distance of at most 1, or of 1 to 2.
Number cubic_weight(const Number& x, bool is_near) {
  constexpr double a = -0.75;
  return is_near ? (((a + 2) * x) - (a + 3)) * x * x + 1
                 : (((((a * x) - (5 * a)) * x) + (8 * a)) * x) - (4 * a);
}

}  // namespace

void Filter::for_each_input(const Index& output, Type type, const Visit& visit) const {
  if (*kind == window || *kind == adaptive) {
    const Span span = span_of(*this, output, type);
    for (const Index k : range(span.count)) visit(span.first + (k * dilation.value()), span.weight);
    return;
  }
  const Index numerator = (output * step.value()) + offset;
  const Index whole = numerator / divisor;
  const auto at = [&](int further) {
    return min(sub_sat(whole + (further + 1), before + 1), inputs - 1);
  };
  if (*kind == nearest) return visit(at(0), Number(type, 1));
  const Number t = cast(type, numerator % divisor) / cast(type, divisor.value());
  if (*kind == linear) {
    visit(at(0), 1 - t);
    return visit(at(1), t);
  }
  visit(at(-1), cubic_weight(1 + t, false));
  visit(at(0), cubic_weight(t, true));
  visit(at(1), cubic_weight(1 - t, true));
  visit(at(2), cubic_weight(2 - t, false));
}

// It tries each output that may be near enough.
void Filter::for_each_output(const Index& input, Type type, const Visit& visit) const {
  if (*kind == window) {
    const Index padded = input + before;
    const Index first = divided_up(sub_sat(padded, (taps - 1) * dilation.value()), step);
    for (const Index output : range(first, min((padded / step) + 1, outputs))) {
      if_ ((padded - (output * step.value())) % dilation == 0)
        visit(output, span_of(*this, output, type).weight);
    }
    return;
  }
  const int radius = *kind == cubic ? 2 : *kind == linear ? 1 : 0;
  const Bool stands_still = step.value() == 0;
  const Index first = sub_sat(sub_sat(input, radius) * divisor.value() / step, 1);
  const Index end = ((input + (radius + 1)) * divisor.value() / step) + 1;
  for (const Index output :
       range(select(stands_still, 0, first), select(stands_still, outputs, min(end, outputs)))) {
    Number total(type, 0);
    if (*kind == adaptive) {
      const Span span = span_of(*this, output, type);
      total = select(input - span.first < span.count, span.weight, 0);
    } else {
      for_each_input(output, type, [&](const Index& position, const Number& weight) {
        total += select(position == input, weight, 0);
      });
    }
    if_ (total != 0) visit(output, total);
  }
}

}  // namespace cubist::kernels
