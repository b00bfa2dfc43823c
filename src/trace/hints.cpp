#include "trace/hints.hpp"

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

bool is_wide_factor(const Operand& value) {
  return value.spelling.has_64_bits && value.handle.bits > 1;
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
  if (op == Op::mul && bytes < 8 && std::ranges::any_of(operands, is_wide_factor))
    hints |= hint::narrows_factor;
  const bool author_matters = hints != 0 || bytes < 4 || (is_index && multiplies_or_divides(op));
  return author_matters && is_cubists_own(where) ? hint::trusted : hints;
}

}  // namespace cubist::trace
