#include "trace/host_operands.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <string>

#include "cubist/detail/operand.hpp"
#include "trace/numbers.hpp"
#include "trace/record/hints.hpp"
#include "trace/typing.hpp"

namespace cubist::trace {
namespace {

using detail::Operand;
using Result = std::optional<Handle>;

/// One host operand of an operation.
struct Meeting {
  Op op;
  Type type;
  const Operand& host;
  const Operand& other;  ///< Of a binary operation.
  bool host_is_first;

  [[nodiscard]] double real() const { return std::bit_cast<double>(host.handle.bits); }
  [[nodiscard]] std::string name() const { return type.lane().name(); }
  [[nodiscard]] Operand number(auto value) const { return detail::operand(value, host.where); }
  [[nodiscard]] Operand use(Handle value) const { return {value, host.where, other.broadcasts}; }
  [[nodiscard]] Operand apply(Op step, const Operand& a, const Operand& b) const {
    return use(detail::apply(step, {a, b}));
  }
  void reject(const std::string& message) const { detail::reject(host.where, message); }
};

bool is_ordering(Op op) { return op >= Op::lt && op <= Op::ge; }

/// No value lies between the number and 0, so only the answer for 0 itself is open.
Handle compare_with_tiny(const Meeting& m) {
  const bool tests_below = (m.op == Op::lt || m.op == Op::le) != m.host_is_first;
  const bool zero_is_below = m.real() > 0;
  const Op below = zero_is_below ? Op::le : Op::lt;
  const Op above = zero_is_below ? Op::gt : Op::ge;
  return m.apply(tests_below ? below : above, m.other, m.number(0.0)).handle;
}

/// The product may well be in range, and the far weights of a filter must not be refused.
Handle multiply_by_tiny(const Meeting& m) {
  if (!has_short_range(m.type.element)) {
    constexpr double step = std::numeric_limits<float>::min();
    const Operand part = m.apply(Op::mul, m.other, m.number(m.real() / step));
    return m.apply(Op::mul, part, m.number(step)).handle;
  }
  const Operand wide = m.use(detail::convert(Op::cast, m.type.with_element(Element::f32), m.other));
  return detail::convert(Op::cast, m.type, m.apply(Op::mul, wide, m.host));
}

/// Whether the number is a negative term of a type that has an infinity.
bool is_mask(const Meeting& m) {
  if ((m.op != Op::add && m.op != Op::sub) || detail::format_of(m.type.element).saturates)
    return false;
  return (m.op == Op::sub && !m.host_is_first ? -m.real() : m.real()) < 0;
}

/// A large operand brings a mask that only just overflows back into range. A quarter of each fits.
Handle add_mask_in_quarters(const Meeting& m) {
  const Operand mask = m.number(m.real() / 4);
  const Operand other = m.apply(Op::mul, m.other, m.number(0.25));
  const Operand sum = m.host_is_first ? m.apply(m.op, mask, other) : m.apply(m.op, other, mask);
  return m.apply(Op::mul, sum, m.number(4.0)).handle;
}

/// Whether infinity serves as well as the number: as a bound, or as a mask that is added.
bool may_overflow(const Meeting& m) {
  switch (m.op) {
    case Op::min:
    case Op::max:
    case Op::fmin:
    case Op::fmax:
    case Op::eq:
    case Op::ne: return true;
    case Op::copysign: return !m.host_is_first;
    default: return is_ordering(m.op) || is_mask(m);
  }
}

Result meet_float(const Meeting& m) {
  const Element element = m.type.element;
  if (vanishes(m.host.handle, element) && m.other.handle.origin != detail::Origin::number) {
    if (is_ordering(m.op)) return compare_with_tiny(m);
    if (m.op == Op::mul) return multiply_by_tiny(m);
  }
  if (!overflows(m.host.handle, element)) return std::nullopt;
  if (is_mask(m) && std::abs(m.real()) < 4 * largest_float(element)) return add_mask_in_quarters(m);
  if (!may_overflow(m)) {
    m.reject(spell_number(m.host.handle) + " overflows " + m.name() + ", whose largest value is " +
             spell_number(detail::number(largest_float(element))) + advise_wider_float(element));
  }
  return std::nullopt;
}

Result shift_by_host_count(const Meeting& m, std::uint64_t bits) {
  const std::uint64_t count = m.host.handle.bits;
  if (count < bits) return std::nullopt;
  const auto in_two_steps = [&](std::uint64_t total) {
    return m.apply(m.op, m.apply(m.op, m.other, m.number(bits - 1)), m.number(total - (bits - 1)));
  };
  // A narrow Index shifts as a wide one would.
  if (m.type.element == Element::index && bits == 32 && count % 64 >= bits)
    return in_two_steps(count % 64).handle;
  if (bits >= 32) return std::nullopt;
  // A rotation by 0 has this shift, and no bit that C++ keeps is lost in it.
  if (m.op == Op::shr && count == bits) return in_two_steps(count).handle;
  m.reject("this " + m.name() + " is shifted by " + spell_number(m.host.handle) +
           ", but has only " + std::to_string(bits) + " bits and is not promoted: cast it to " +
           (m.type.is_signed_integer() ? "I32" : "U32") + " first");
  return std::nullopt;
}

/// The host's number is wider than the count, so a count of the width or more shifts it out.
Handle shift_host_number(const Meeting& m, std::uint64_t bits) {
  Recorder& recorder = recorder_at(m.host.where);
  const std::array operands{coerce(recorder, m.host, m.type), coerce(recorder, m.other, m.type)};
  const bool may_lose_bits = m.op == Op::shl && !is_cubists_own(m.host.where);
  const std::uint64_t hints = may_lose_bits ? hint::narrows_host_number : hint::trusted;
  const Handle shifted = recorder.emit(m.op, m.type, operands, hints, m.host.where);
  const Operand excess = m.apply(Op::shr, m.other, m.number(std::countr_zero(bits)));
  const bool is_negative = m.host.handle.element == Element::i64 && m.host.handle.bits >> 63U != 0;
  return detail::select(m.apply(Op::eq, excess, m.number(0)), m.use(shifted),
                        m.number(m.op == Op::shr && is_negative ? -1 : 0));
}

Result meet_integer(const Meeting& m) {
  const std::uint64_t bits = 8 * m.type.lane().bytes();
  const bool is_shift = m.op == Op::shl || m.op == Op::shr;
  if (is_shift && !m.host_is_first) return shift_by_host_count(m, bits);

  // An Index counts as narrow at either width, so that no other argument decides the error.
  const bool is_wider =
      m.host.spelling.has_64_bits && (bits < 64 || m.type.element == Element::index);
  if (is_wider && m.host.handle.bits != 0 &&
      (m.op == Op::shl || (m.op == Op::mul && m.host.spelling.is_long_long))) {
    m.reject("the host's " + spell_number(m.host.handle) + " has 64 bits, but this " +
             (m.op == Op::shl ? "shift" : "product") + " has the type of its " + m.name() +
             " operand: cast that to " + (m.host.handle.element == Element::i64 ? "I64" : "U64") +
             " first");
  } else if (is_shift && (bits < 32 || (bits == 32 && is_wider))) {
    return shift_host_number(m, bits);
  }
  return std::nullopt;
}

}  // namespace

Result meet_host_operands(Op op, Type type, std::span<const Operand> operands) {
  if (type.is_bool()) return std::nullopt;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (operands[k].handle.origin != detail::Origin::number) continue;
    const Meeting meeting{op, type, operands[k], k == 0 ? operands.back() : operands[0], k == 0};
    if (const Result exact = type.is_float() ? meet_float(meeting) : meet_integer(meeting))
      return exact;
  }
  return std::nullopt;
}

}  // namespace cubist::trace
