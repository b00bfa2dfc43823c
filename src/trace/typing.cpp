#include "trace/typing.hpp"

#include "trace/numbers.hpp"
#include "trace/verify_arithmetic.hpp"

namespace cubist::trace {
namespace {

using detail::Operand;
using detail::Origin;

bool element_converts(const Operand& value, Element element) {
  const Element given = value.handle.element;
  if (given == element || (given == Element::u32 && element == Element::index)) return true;
  detail::reject(value.where, "a value of type " + Type{given}.name() + " is used where " +
                                  Type{element}.name() + " is needed: convert it with cast");
  return false;
}

}  // namespace

Recorder& recorder_at(Location where) {
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr) {
    throw Error(ErrorKind::invalid_kernel,
                (where.file != nullptr ? to_string(where) + ": " : "") +
                    "device operations work only inside a kernel: run the function with launch");
  }
  return *recorder;
}

Type common_type(std::span<const Operand> operands, Type fallback) {
  std::optional<Element> element;
  std::optional<int> width;
  for (const Operand& operand : operands) {
    if (operand.handle.origin == Origin::number) continue;
    if (!element || (element == Element::u32 && operand.handle.element == Element::index)) {
      element = operand.handle.element;
    }
    if (!width && !operand.broadcasts) width = operand.handle.width;
  }
  return {element.value_or(fallback.element), width.value_or(1)};
}

bool has_overflowed(const Handle& value, Element element) {
  if (value.origin == Origin::constant)
    return (value.bits & overflow_mark) != 0 && has_short_range(value.element);
  return Type{element}.is_float() && overflows(value, element);
}

std::uint64_t host_bits(const Operand& value, Element element) {
  Handle number = value.handle;
  if (number.origin == Origin::constant) {
    if (!element_converts(value, element)) return 0;
    if (has_overflowed(number, element)) return number.bits & ~overflow_mark;
    if (element != Element::index) return number.bits;
    number.element = Element::u64;  // it was made without knowing the width
  }
  if (const auto bits = encode_number(number, element, current_index_bits())) return *bits;
  const bool is_negative =
      number.element == Element::i64 && static_cast<std::int64_t>(number.bits) < 0;
  const bool needs_sign = is_negative && !Type{element}.is_signed_integer();
  detail::reject(value.where,
                 spell_number(number) + " does not fit " + Type{element}.name() +
                     (needs_sign ? ", which is unsigned: use a signed type such as I32" : ""));
  return 0;
}

bool has_short_range(Element element) {
  return Type{element}.is_float() && detail::format_of(element).exponent_bits < 8;
}

std::string advise_wider_float(Element element) {
  return std::string(": compute in ") + (has_short_range(element) ? "F32" : "F64");
}

void refuse_if_vanishing(const Operand& value, Element element) {
  if (!vanishes(value.handle, element)) return;
  detail::reject(value.where, spell_number(value.handle) + " is too small for " +
                                  Type{element}.name() + " and would become 0" +
                                  advise_wider_float(element));
}

Handle coerce(Recorder& recorder, const Operand& value, Type type) {
  if (value.handle.origin != Origin::recorded) {
    refuse_if_vanishing(value, type.element);
    const Handle constant =
        recorder.emit(Op::constant, type, {}, host_bits(value, type.element), value.where);
    if (!has_overflowed(value.handle, type.element)) return constant;
    return recorder.emit(Op::copy, type, {{constant}}, overflowed_number, value.where);
  }
  Handle result = value.handle;
  if (result.element != type.element && element_converts(value, type.element)) {
    result = recorder.emit(Op::cast, result.type().with_element(type.element), {{result}}, 0,
                           value.where);
  }
  if (result.width == type.width) return result;
  if (!value.broadcasts) {
    detail::reject(value.where, "vector widths differ: a vector of width " +
                                    std::to_string(result.width) + " is used where width " +
                                    std::to_string(type.width) + " is needed");
  }
  return recorder.emit(Op::splat, type, {{result}}, 0, value.where);
}

}  // namespace cubist::trace
