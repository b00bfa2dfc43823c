#include "trace/record/hints.hpp"

#include <algorithm>
#include <string_view>

namespace cubist::trace {
namespace {

using detail::Operand;

bool is_literal_zero(const Operand& value) {
  return value.spelling.is_literal && value.handle.bits == 0;
}

bool expects_sign(Op op, std::span<const Operand> operands) {
  switch (op) {
    case Op::abs: return true;
    case Op::max: return std::ranges::any_of(operands, is_literal_zero);
    case Op::lt:
    case Op::ge: return is_literal_zero(operands[1]);
    case Op::gt:
    case Op::le: return is_literal_zero(operands[0]);
    default: return false;
  }
}

/// Whether C++ would compute in the host number's 64 bits, and so might get another result.
bool would_widen(Op op, const Operand& value, std::size_t bytes) {
  if (!value.spelling.has_64_bits) return false;
  const std::uint64_t bits = value.handle.bits;
  if (op == Op::mul) return bits != 0;
  const bool is_negative = value.handle.element == Element::i64 && bits >> 63U != 0;
  return op == Op::add && (bits == 0 || (is_negative ? 0 - bits : bits) >> ((8 * bytes) - 2) != 0);
}

bool multiplies_or_divides(Op op) {
  return op == Op::mul || op == Op::div || op == Op::rem || op == Op::floor_mod || op == Op::shl ||
         op == Op::shr;
}

}  // namespace

bool is_cubists_own(Location where) {
  if (where.file == nullptr) return false;
  const std::string_view path = where.file;
  // The build gives the library's sources these names.
  return path.starts_with("cubist/lang/") || path.starts_with("cubist/kernels/") ||
         path.find("include/cubist/lang/") != std::string_view::npos;
}

std::uint64_t hints_for(Op op, Type type, std::span<const Operand> operands, Location where) {
  if (!type.is_integer()) return 0;
  const bool is_index = type.element == Element::index;
  const std::size_t bytes = is_index ? 8 : type.lane().bytes();
  std::uint64_t hints = 0;
  if (!type.is_signed_integer() && expects_sign(op, operands)) hints |= hint::expects_sign;
  const auto is_wider = [&](const Operand& value) { return would_widen(op, value, bytes); };
  if (bytes < 8 && std::ranges::any_of(operands, is_wider)) hints |= hint::narrows_host_number;
  const bool author_matters = hints != 0 || bytes < 4 || (is_index && multiplies_or_divides(op));
  return author_matters && is_cubists_own(where) ? hint::trusted : hints;
}

}  // namespace cubist::trace
