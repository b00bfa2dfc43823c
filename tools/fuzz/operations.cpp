#include <algorithm>
#include <array>
#include <map>

#include "fuzz/expressions.hpp"
#include "fuzz/kernel.hpp"

namespace cubist::fuzz {
namespace {

using detail::Access;
using detail::Handle;
using Handles = std::span<const Handle>;

namespace gives {
constexpr std::optional<Element> same;
constexpr Element boolean = Element::boolean;
constexpr Element count = Element::u32;
}  // namespace gives

bool is_among(Op op, std::initializer_list<Op> ops) { return std::ranges::count(ops, op) != 0; }

Vec<Number> numbers(Handles operands) { return Access::wrap<Vec<Number>>(operands[0]); }
Vec<Bool> votes(Handles operands) { return Access::wrap<Vec<Bool>>(operands[0]); }
Bool vote(Handles operands) { return Access::wrap<Bool>(operands[0]); }
Int source(Handles operands) { return Access::wrap<Int>(operands[1]); }

/// Applies `change` to every node that has a float type, innermost first.
void change_floats(Block& nodes, void (*change)(Node&)) {
  for (Node& node : nodes) {
    for (Block* inner : {&node.operands, &node.body, &node.otherwise})
      change_floats(*inner, change);
    if (node.type.is_float()) change(node);
  }
}

/// The functions from `fmod` on may divide inside.
void remove_division(Node& node) {
  if (node.kind != Kind::lanewise) return;
  const auto op = static_cast<Op>(node.number);
  if (op != Op::div && op != Op::sqrt && op < Op::fmod) return;
  node.number = static_cast<std::uint64_t>(node.operands.size() == 1 ? Op::neg : Op::sub);
}

/// What an atomic finds in memory may be tiny, and nothing can take it for 0 first.
void remove_atomic_sum(Node& node) {
  using enum detail::Combine;
  auto mode = detail::AtomicMode::unpack(node.number);
  if (node.kind != Kind::atomic || (mode.combine != add && mode.combine != sub)) return;
  if (node.type.element == Element::f16) return;  // it is summed in F32
  mode.combine = exchange;
  node.number = mode.pack();
}

/// Nor can anything take a plane's partial products for 0. Those of whole numbers are never tiny.
void round_factor(Node& node) {
  if (node.kind != Kind::plane || !plane_operations()[node.number].name.ends_with("product"))
    return;
  node.operands[0] = lanewise(Op::ceil, {node.operands[0]});
}

/// Nor what a formula computes on the way, or finds in an image.
void remove_inexact_formula(Node& node) {
  if (node.kind != Kind::formula) return;
  const Node& first = node.operands[0];
  if (formulas()[node.number].needs == Formula::Needs::exact_floats ||
      (!first.is_value() && first.type.is_float())) {
    node = {Kind::constant, node.type, 0};
  }
}

std::size_t rounded_up(std::size_t number, std::size_t multiple) {
  return (number + multiple - 1) / multiple * multiple;
}

}  // namespace

int LanewiseOperation::arity() const {
  using enum Op;
  if (op == fma) return 3;
  if (is_among(op, {neg, abs, bit_not})) return 1;
  const bool is_binary =
      op <= sub_sat || (op >= eq && op <= ge) ||
      is_among(op, {copysign, fmin, fmax, fdim, fmod, remainder, hypot, rhypot, pow, atan2, ldexp});
  return is_binary ? 2 : 1;
}

std::string_view LanewiseOperation::symbol() const {
  using enum Op;
  static const std::map<Op, std::string_view> symbols{
      {add, "+"},     {sub, "-"},    {mul, "*"},     {div, "/"},     {rem, "%"},  {neg, "-"},
      {bit_and, "&"}, {bit_or, "|"}, {bit_xor, "^"}, {bit_not, "~"}, {shl, "<<"}, {shr, ">>"},
      {eq, "=="},     {ne, "!="},    {lt, "<"},      {le, "<="},     {gt, ">"},   {ge, ">="}};
  return symbols.contains(op) ? symbols.at(op) : "";
}

std::span<const LanewiseOperation> lanewise_operations() {
#define ROW(name, takes, result) \
  LanewiseOperation{Op::name, #name, detail::Family::takes, gives::result},
  static constexpr std::array table{CUBIST_LANEWISE_OPS(ROW)};
#undef ROW
  return table;
}

std::span<const PlaneOperation> plane_operations() {
#define ROW(name, form, ...)                                             \
  PlaneOperation {                                                       \
    #name, PlaneOperation::Form::form, []([[maybe_unused]] Handles in) { \
      const auto result = name(__VA_ARGS__);                             \
      return Access::handle(result);                                     \
    }                                                                    \
  }
  static const std::array table{ROW(plane_sum, number, numbers(in)),
                                ROW(plane_product, number, numbers(in)),
                                ROW(plane_min, number, numbers(in)),
                                ROW(plane_max, number, numbers(in)),
                                ROW(plane_inclusive_sum, number, numbers(in)),
                                ROW(plane_inclusive_product, number, numbers(in)),
                                ROW(plane_exclusive_sum, number, numbers(in)),
                                ROW(plane_exclusive_product, number, numbers(in)),
                                ROW(plane_any, vote, votes(in)),
                                ROW(plane_all, vote, votes(in)),
                                ROW(plane_ballot, ballot, vote(in)),
                                ROW(plane_elect, elect),
                                ROW(plane_broadcast, broadcast, numbers(in), source(in)),
                                ROW(plane_shuffle, shuffle, numbers(in), source(in)),
                                ROW(plane_shuffle_xor, shuffle, numbers(in), source(in)),
                                ROW(plane_shuffle_up, shuffle, numbers(in), source(in)),
                                ROW(plane_shuffle_down, shuffle, numbers(in), source(in))};
#undef ROW
  return table;
}

StridedWhile::StridedWhile(const Node& loop)
    : start(loop.operands[0]),
      comparison(static_cast<Op>(loop.operands[1].number)),
      end(loop.operands[1].operands[1]),
      step(loop.operands[1].operands[0]) {
  if (comparison == Op::ne) {
    const Node trips = lanewise(Op::bit_and, {end, {Kind::constant, end.type, 15}});
    end = lanewise(Op::add, {start, lanewise(Op::mul, {trips, step})});
    return;
  }
  // An `Index` has either width, which a long step shows.
  const unsigned bits = step.type.element != Element::index ? 8 * step.type.bytes()
                        : step.number >> 32U != 0           ? 64
                                                            : 32;
  const bool falls = step.number >> (bits - 1) != 0;
  const std::uint64_t lowest = step.type.is_signed_integer() ? std::uint64_t{1} << (bits - 1) : 0;
  // The end stays a step short of the type's, so that the counter cannot wrap.
  const std::uint64_t limit = ((falls ? lowest : lowest - 1) - step.number) & all_ones(bits);
  end = lanewise(falls ? Op::max : Op::min, {end, {Kind::constant, end.type, limit}});
  if (falls) comparison = comparison == Op::lt ? Op::gt : Op::ge;
}

StructLayout::StructLayout(const std::vector<Type>& types, std::size_t structs, bool is_by_member)
    : members(types), count(structs), has_columns(is_by_member) {
  std::uint32_t column = 0;
  for (const Type member : members) {
    const auto bytes = static_cast<std::uint32_t>(member.bytes());
    const auto offset = static_cast<std::uint32_t>(rounded_up(stride, member.lane().bytes()));
    places.push_back(has_columns ? detail::MemberPlace{column, bytes, 0}
                                 : detail::MemberPlace{0, 0, offset});
    alignment = std::max(alignment, member.lane().bytes());
    column += bytes;
    stride = offset + bytes;
  }
  stride = static_cast<std::uint32_t>(rounded_up(stride, alignment));
  if (has_columns) return;
  for (detail::MemberPlace& place : places) place.stride = stride;
}

Type StructLayout::word() const {
  return {detail::unsigned_element(std::min<std::size_t>(alignment, 4))};
}

std::size_t StructLayout::capacity() const {
  return has_columns ? rounded_up(count, detail::column_granule) : count;
}

Kernel within(const Guarantees& guarantees, Kernel kernel) {
  kernel.avoids_subnormals = !guarantees.f32_subnormals || !guarantees.f64_subnormals;
  if (kernel.avoids_subnormals) {
    change_floats(kernel.body, remove_atomic_sum);
    change_floats(kernel.body, round_factor);
  }
  if (!guarantees.exact_division) change_floats(kernel.body, remove_division);
  if (kernel.avoids_subnormals || !guarantees.exact_division)
    change_floats(kernel.body, remove_inexact_formula);
  return kernel;
}

bool hides_nan(const Node& node, std::size_t operand) {
  if (!node.operands[operand].type.is_float()) return false;
  // Structs in buffers are compared as bits. A variable that is stored in one was read from
  // another.
  if (node.kind == Kind::assign && node.operands[0].kind == Kind::field &&
      !node.operands[0].operands[0].is_structs())
    return operand == 1 && node.operands[1].kind != Kind::variable;
  // A complex root takes the sign of an operand.
  if (node.kind == Kind::formula)
    return formulas()[node.number].needs == Formula::Needs::exact_floats;
  if (node.kind != Kind::lanewise) return node.kind == Kind::bit_cast;
  const auto op = static_cast<Op>(node.number);
  // The language gives `ldexp` only integers as exponents.
  return op == Op::signbit || ((op == Op::copysign || op == Op::ldexp) && operand == 1);
}

bool hides_zero_sign(const Node& node) {
  if (!node.type.is_float()) return false;
  if (node.kind == Kind::plane) {
    const std::string_view name = plane_operations()[node.number].name;
    return name == "plane_min" || name == "plane_max";
  }
  return node.kind == Kind::lanewise &&
         is_among(static_cast<Op>(node.number), {Op::min, Op::max, Op::fmin, Op::fmax});
}

}  // namespace cubist::fuzz
