#include "kernels/rows/combiner.hpp"

#include "kernels/numerics/limits.hpp"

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

/// Whether elements keep their values as that type. Integers may round, if the results do anyway.
bool can_hold(Type type, Type from, Type to) {
  const bool has_digits = digits_of(type) >= digits_of(from);
  if (from.is_float())
    return type.is_float() && has_digits && largest_float(type) >= largest_float(from);
  if (!type.is_float())
    return has_digits && (type.is_signed_integer() || !from.is_signed_integer());
  return has_digits || (to.is_float() && digits_of(to) <= digits_of(type) &&
                        largest_float(type) >= static_cast<double>(largest_count(from)));
}

Bool keeps_value(const Number& x, Type type) {
  const Number there = cast(type, x);
  const auto is_negative = [](const Number& number) {
    return number.type().is_float() || number.type().is_signed_integer() ? number < 0 : Bool(false);
  };
  return (cast(x.type(), there) == x) & (is_negative(there) == is_negative(x));
}

/// For an operator that casts its operands to integers of its `own`. A cast that changes a value
/// does no harm if it is undone, as after `&` or `+`, which shows in combining with the identity.
void require_unchanged(const Operator& custom, const Number& x, Type own) {
  const auto is_kept = [&](const Number& value) {
    return cast(x.type(), custom.combine(custom.identity, value)) == value;
  };
  // A `U8` may be the `Bool` of a logical operator, which turns a 2 into a 1 on purpose.
  const Bool is_logical = own.element == Element::u8 ? !is_kept({x.type(), 2}) : Bool(false);
  if_ ((!is_logical) & (!keeps_value(x, own))) {
    device_assert(is_kept(x),
                  "the operator of a reduce or scan computes in {}, which cannot hold {}: let it "
                  "take and give {}, the type of its identity",
                  own.name(), x, x.type().name());
  }
}

/// A host number of that type, as a user would write it.
std::string example_of(Type type) {
  if (type.is_float()) return type.bytes() == 8 ? "0.0" : "0.0f";
  return std::string(type.is_signed_integer() ? "std::int" : "std::uint") +
         std::to_string(8 * type.bytes()) + "_t{0}";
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

Combiner Combiner::of(const Checker& check, const Operator& custom, const AnyTensor& input,
                      const AnyTensor& output) {
  if (!custom.combine) check.refuse("the operator's function is empty");
  const Type type = custom.identity.type();
  const Type from = input.element_type();
  if (!can_hold(type, from, output.element_type())) {
    check.refuse("the input is " + describe(input) + ", but would be combined as " + type.name() +
                 ", the type of the identity, which cannot hold it: write the identity as in " +
                 example_of(from));
  }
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

void Combiner::end_block(Accumulator<Number>& running) const {
  if (adds() && rounds()) return running.end_block();
  running.total = (*this)(running.total, running.block);
  running.block = identity();
}

Number Combiner::operator()(const Number& a, const Number& b) const {
  if (custom) {
    const Number result = custom->combine(a, b);
    if (const Type own = result.type(); own.is_integer() && !can_hold(own, type, own)) {
      require_unchanged(*custom, a, own);
      require_unchanged(*custom, b, own);
    }
    return cast(*type, result);
  }
  switch (*reduction) {
    case Reduction::product: return a * b;
    case Reduction::min: return min(a, b);
    case Reduction::max: return max(a, b);
    default: return a + b;
  }
}

}  // namespace cubist::kernels
