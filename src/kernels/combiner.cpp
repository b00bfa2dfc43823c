#include "combiner.hpp"

namespace cubist::kernels {
namespace {

Type at_least_a_word(Type type) {
  if (type.bytes() >= 4) return type;
  return {type.is_float() ? Element::f32 : type.is_signed_integer() ? Element::i32 : Element::u32};
}

/// The largest or the least value of a type.
Number extreme(Type type, bool is_largest) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (type.is_float()) return {type, is_largest ? infinity : -infinity};
  const std::size_t unused_bits = 64 - (8 * type.bytes());
  if (!type.is_signed_integer()) return {type, is_largest ? UINT64_MAX >> unused_bits : 0};
  const auto largest = static_cast<std::int64_t>(UINT64_MAX >> (unused_bits + 1));
  return {type, is_largest ? largest : -largest - 1};
}

}  // namespace

Type float_type_for(const AnyTensor& input, const AnyTensor& output) {
  const Type wide{Element::f64};
  return input.element_type() == wide || output.element_type() == wide ? wide : Type{Element::f32};
}

Combiner Combiner::of(const Checker& check, Reduction reduction, const AnyTensor& input,
                      const AnyTensor& output) {
  const Type from = input.element_type();
  const Type to = output.element_type();
  Combiner combiner{from, reduction, {}};
  switch (reduction) {
    case Reduction::mean: check.floats("the output", output); [[fallthrough]];
    case Reduction::sum:
    case Reduction::product:
      combiner.type = from.is_float() || to.is_float()
                          ? float_type_for(input, output)
                          : at_least_a_word(to.bytes() > from.bytes() ? to : from);
      return combiner;
    case Reduction::argmin:
    case Reduction::argmax: check.integers("the output", output); [[fallthrough]];
    case Reduction::min:
    case Reduction::max:
      // An integer keeps its own type, whose ends are the results for no elements.
      combiner.type = from.is_float()  ? at_least_a_word(from)
                      : from.is_bool() ? Type{Element::u8}
                                       : from;
      return combiner;
  }
  check.refuse("there is no Reduction " + std::to_string(static_cast<int>(reduction)));
}

Combiner Combiner::of(const Checker& check, const Operator& custom, const AnyTensor& input) {
  if (!custom.combine) check.refuse("the operator's function is empty");
  const Type type = custom.identity.type();
  const Type from = input.element_type();
  const auto refuse = [&](const std::string& advice) {
    check.refuse("the input is " + describe(input) + ", but would be combined as " + type.name() +
                 ", the type of the identity: write " + advice);
  };
  if (from.is_float() && !type.is_float()) refuse("a float, such as 0.0f");
  if (from.is_integer() && type.is_integer() && type.bytes() < from.bytes())
    refuse("a wider integer, such as std::int64_t{0}");
  return {type, Reduction::sum, custom};
}

Number Combiner::identity() const {
  if (custom) return custom->identity;
  switch (*reduction) {
    case Reduction::product: return {*type, 1};
    case Reduction::min:
    case Reduction::argmin: return extreme(type, true);
    case Reduction::max:
    case Reduction::argmax: return extreme(type, false);
    default: return {*type, 0};
  }
}

Number Combiner::operator()(const Number& a, const Number& b) const {
  if (custom) return cast(*type, custom->combine(a, b));
  switch (*reduction) {
    case Reduction::product: return a * b;
    case Reduction::min: return min(a, b);
    case Reduction::max: return max(a, b);
    default: return a + b;
  }
}

}  // namespace cubist::kernels
