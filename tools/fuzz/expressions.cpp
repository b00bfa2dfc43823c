#include "fuzz/expressions.hpp"

#include <array>
#include <cstdlib>
#include <utility>

namespace cubist::fuzz {
namespace {

using detail::Axis;
using detail::Position;
using enum Element;

// Flex32 is left out, because its results are the device's choice.
constexpr std::array all_elements{boolean, i8,   i16,  i32, i32,  i64,  u8,  u16, u32, u32,
                                  u64,     e4m3, e5m2, f16, bf16, tf32, f32, f32, f32, f64};

bool is_stored(Element element) {
  return element != boolean && element != Element::index && element != tf32;
}

}  // namespace

Node position(Position which, Axis axis) {
  return {Kind::position, index_type,
          (static_cast<std::uint64_t>(which) * 4) + static_cast<std::uint64_t>(axis)};
}

Node lanewise(Op op, std::vector<Node> operands) {
  const auto number = static_cast<std::size_t>(op);
  const Type type = operands[0].type;
  return {Kind::lanewise,
          type.with_element(lanewise_operations()[number].gives.value_or(type.element)), number,
          std::move(operands)};
}

Node converted(Node value, Type type) {
  if (value.type.width != 1 && value.type.width != type.width) {
    const Node last{Kind::constant, index_type, static_cast<std::uint64_t>(value.type.width - 1)};
    value = {Kind::lane, value.type.lane(), 0, {value, last}};
  }
  if (value.type.element != type.element) {
    value = {Kind::cast, value.type.with_element(type.element), 0, {value}};
  }
  return value.type == type ? value : Node{Kind::splat, type, 0, {value}};
}

Node element_of(const Array& array, Node index) {
  return {array.member ? Kind::field : Kind::element,
          array.memory.type,
          array.member.value_or(0),
          {array.memory, std::move(index)}};
}

Expressions::Expressions(Dice& dice, const Names& names, bool has_64_bits)
    : dice_(dice),
      names_(names),
      has_64_bits_(has_64_bits),
      index_bits_(dice.percent(20) && has_64_bits ? 64 : 32),
      index_share_(dice.pick({5, 5, 30, 85})),
      plane_share_(dice.pick({0, 0, 5, 25})),
      palette_{{dice.pick({i32, u32, Element::index})}},
      large_routines_left_(dice.percent(25) ? 1 : 0) {
  const int width = dice.percent(8) ? dice.pick({16, 16, 32, 64}) : dice.pick({1, 2, 4, 4, 8});
  for (int k = 0; k < 3; ++k) {
    palette_.push_back(
        {allowed(dice.pick(all_elements)), dice.percent(width > 8 ? 25 : 45) ? width : 1});
  }
  // Compilers pack and unpack the lanes of these, in and between registers.
  if (dice.percent_since(Edition::second, 15)) {
    const int lanes = dice.pick({2, 4, 4, 8, 16});
    palette_[1] = {dice.pick({e4m3, e5m2, f16, bf16}), lanes};
    palette_[2] = {dice.pick({e4m3, e5m2, f16, i8, u8, i16}), lanes};
  }
}

unsigned Expressions::bits_of(Element element) const {
  if (element == boolean) return 1;
  return element == Element::index ? index_bits_ : 8 * Type{element}.bytes();
}

Element Expressions::allowed(Element element) const {
  if (has_64_bits_) return element;
  switch (element) {
    case i64: return i32;
    case u64: return u32;
    case f64: return f32;
    default: return element;
  }
}

Type Expressions::any_type() {
  if (dice_.percent(index_share_ / 2))
    return {dice_.pick({palette_[0].element, palette_[0].element, i32, u8, i16, allowed(i64)})};
  const Type type = dice_.pick(palette_);
  return dice_.percent(88) ? type : type.with_element(allowed(dice_.pick(all_elements)));
}

Element Expressions::any_number() {
  const Element element = any_type().element;
  return element == boolean ? i32 : element;
}

Type Expressions::any_integer() {
  const Type type = any_type().lane();
  return type.is_integer() ? type : Type{dice_.pick({Element::index, i32, u32})};
}

Type Expressions::any_stored_type() {
  const Type type = any_type();
  return is_stored(type.element) ? type : type.with_element(dice_.pick({u32, i32, f32}));
}

std::uint64_t Expressions::any_bits(Element element) {
  return element == boolean ? dice_.below(2) : dice_.number(element, bits_of(element));
}

Node Expressions::any_constant(Type type) {
  if (type.element == tf32) return converted(any_constant(type.with_element(f32)), type);
  return {Kind::constant, type, any_bits(type.element)};
}

Node Expressions::constant(Type type, std::int64_t number) const {
  return {Kind::constant, type,
          static_cast<std::uint64_t>(number) & all_ones(bits_of(type.element))};
}

Node Expressions::any_position(bool uniform) {
  using enum Position;
  const Position which =
      uniform || dice_.percent(20)
          ? dice_.pick({cube_pos, cube_pos, cube_pos, cube_dim, cube_count, plane_dim, plane_count})
          : dice_.pick({absolute_pos, absolute_pos, unit_pos, unit_pos, plane_pos, unit_pos_plane});
  const bool has_axes = which < plane_pos && dice_.percent(35);
  return position(which, has_axes ? dice_.pick({Axis::x, Axis::y, Axis::z}) : Axis::flat);
}

std::optional<Node> Expressions::recent_integer(bool uniform) {
  for (std::size_t k = names_.variables.size(); k-- > 0;) {
    const Variable& variable = names_.variables[k];
    const Type type = variable.value.type;
    if (type.is_integer() && type.width == 1 && (variable.is_uniform || !uniform) &&
        dice_.percent(50)) {
      return variable.value;
    }
  }
  return std::nullopt;
}

Node Expressions::index_arithmetic(Wanted wanted) {
  const Type type = wanted.type;
  if (wanted.depth <= 0 || dice_.percent(15)) {
    const std::optional<Node> known =
        dice_.percent(55) ? recent_integer(wanted.uniform) : std::nullopt;
    return converted(known ? *known : any_position(wanted.uniform), type);
  }
  if (dice_.percent(12)) return converted(index_arithmetic(wanted.operand(any_integer())), type);
  using enum Op;
  const Op op = dice_.pick(
      {add, add, add, sub, sub, mul, mul, div, rem, shl, shr, bit_and, bit_or, bit_xor, min, max});
  Node first = index_arithmetic(wanted.operand(type));
  if (dice_.percent(25))
    return lanewise(op, {std::move(first), index_arithmetic(wanted.operand(type))});
  const std::int64_t number = op == shl || op == shr ? dice_.pick({1, 2, 3, 4, 5, 6, 7, 30})
                              : op == bit_and ? dice_.pick({1, 3, 7, 15, 31, 63, 127, -16})
                                              : dice_.pick({1, 1, 2, 2, 3, 4, 8, 16, 16, 32, 48, 64,
                                                            100, 128, -1, -8, -32, INT32_MAX - 7});
  std::vector<Node> operands{std::move(first), this->constant(type, number)};
  if (dice_.percent(12)) std::swap(operands[0], operands[1]);
  return lanewise(op, std::move(operands));
}

Node Expressions::guard(const Array& array, const Node& index, bool uniform) {
  const bool has_uniform_size =
      array.sharing == Sharing::read_only || array.memory.kind == Kind::buffer;
  const Node limit =
      (has_uniform_size || !uniform) && dice_.percent(65)
          ? converted({Kind::size, index_type, 0, {array.memory}}, index.type)
          : constant(index.type, dice_.percent(20) ? 0 : array.length + dice_.below(3) - 1);
  if (dice_.percent(20)) return lanewise(dice_.pick({Op::gt, Op::ge, Op::le}), {limit, index});
  return lanewise(dice_.pick({Op::lt, Op::lt, Op::le, Op::le, Op::ge, Op::gt, Op::ne}),
                  {index, limit});
}

Node Expressions::splitting_condition() {
  const std::optional<Node> known = dice_.percent(50) ? recent_integer(false) : std::nullopt;
  Node mixed = position(dice_.pick({Position::unit_pos, Position::absolute_pos}));
  if (known) mixed = lanewise(Op::add, {mixed, converted(*known, index_type)});
  const int period = dice_.pick({2, 3, 5, 7, 24, 50});
  return lanewise(Op::lt, {lanewise(Op::rem, {mixed, constant(index_type, period)}),
                           constant(index_type, dice_.between(1, period - 1))});
}

Node Expressions::leaf(Wanted wanted) {
  std::vector<const Node*> exact;
  std::vector<const Node*> others;
  for (const Variable& variable : names_.variables) {
    if (wanted.uniform && !variable.is_uniform) continue;
    auto& choices = variable.value.type == wanted.type ? exact : others;
    choices.insert(choices.end(), variable.is_uniform ? 1 : 4, &variable.value);
  }
  if (!exact.empty() && dice_.percent(60)) return *dice_.pick(exact);
  if (dice_.percent(wanted.type.is_bool() ? 8 : 20)) return any_constant(wanted.type);
  if (wanted.type.is_bool()) return comparison(wanted);
  if (!others.empty() && dice_.percent(50)) return converted(*dice_.pick(others), wanted.type);
  if (wanted.depth > -2 && dice_.percent(55)) {
    if (std::optional<Node> loaded = load(wanted)) return *loaded;
  }
  return converted(any_position(wanted.uniform), wanted.type);
}

Node Expressions::index(std::uint64_t length, Wanted parent) {
  const Wanted wanted = parent.operand(any_integer());
  const auto inside = static_cast<std::int64_t>(dice_.below(length + 1));
  if (dice_.percent(20 + (index_share_ / 2))) {
    const std::optional<Node> known =
        dice_.percent(50) ? recent_integer(wanted.uniform) : std::nullopt;
    return known ? *known : index_arithmetic(wanted);
  }
  switch (dice_.below(8)) {
    case 0:
    case 1: return constant(index_type, inside);
    case 2: return value(wanted);
    case 3: return any_position(wanted.uniform);
    case 4:  // steps with the unit, which a target may turn into one wide access
      return lanewise(dice_.pick({Op::add, Op::add, Op::sub, Op::mul}),
                      {converted(any_position(wanted.uniform), wanted.type),
                       constant(wanted.type, inside % 5)});
    default:
      return lanewise(dice_.pick({Op::rem, Op::rem, Op::bit_and, Op::min, Op::floor_mod}),
                      {value(wanted), constant(wanted.type, length + dice_.below(3) - 1)});
  }
}

Node Expressions::element(const Array& array, Wanted parent) {
  if (array.sharing != Sharing::striped) return element_of(array, index(array.length, parent));
  const bool needs_sign = array.stride < 0 || array.offset < 0;
  const Type type{needs_sign ? dice_.pick({i32, allowed(i64)})
                             : dice_.pick({Element::index, u32, i32, allowed(u64)})};
  Node own = converted(position(Position::absolute_pos), type);
  if (array.stride != 1) own = lanewise(Op::mul, {own, constant(type, array.stride)});
  const auto offset = array.offset + static_cast<std::int64_t>(dice_.below(std::abs(array.stride)));
  return element_of(array, offset == 0 ? own : lanewise(Op::add, {own, constant(type, offset)}));
}

std::optional<Node> Expressions::load(Wanted wanted) {
  std::vector<const Array*> readable;
  for (const Array& array : names_.arrays) {
    if (wanted.uniform ? array.sharing != Sharing::read_only
                       : array.sharing == Sharing::contended) {
      continue;
    }
    readable.insert(readable.end(), array.memory.type == wanted.type ? 4 : 1, &array);
  }
  if (readable.empty()) return std::nullopt;
  const Array& array = *dice_.pick(readable);
  if (dice_.percent(5)) return converted({Kind::size, index_type, 0, {array.memory}}, wanted.type);
  return converted(element(array, wanted), wanted.type);
}

Op Expressions::any_operation(Type operands, std::optional<Element> result) {
  std::vector<Op> choices;
  for (const LanewiseOperation& operation : lanewise_operations()) {
    if (operation.gives != result || !detail::belongs(operands, operation.takes)) continue;
    const bool is_large =
        operation.op >= Op::fmod || (operation.op == Op::floor_mod && operands.is_float());
    if (is_large && (large_routines_left_ == 0 || operands.width > 4)) continue;
    const bool is_common = !operation.symbol().empty();
    choices.insert(choices.end(), is_common ? 3 : 1, operation.op);
  }
  const Op op = dice_.pick(choices);
  if (op >= Op::fmod) --large_routines_left_;
  return op;
}

/// Often one that makes an identity: `x - x`, `x * 1`, `(x + y) - y`.
Node Expressions::partner(const Node& first, Wanted wanted) {
  if (dice_.percent(8)) return first;
  if (dice_.percent(25)) return any_constant(first.type);
  if (first.kind == Kind::lanewise && first.operands[0].type == first.type && dice_.percent(30)) {
    return dice_.pick(first.operands);
  }
  return value(wanted.operand(first.type));
}

Node Expressions::operation(Op op, Node first, Wanted wanted) {
  std::vector<Node> operands{std::move(first)};
  for (int k = 1; k < lanewise_operations()[static_cast<std::size_t>(op)].arity(); ++k) {
    operands.push_back(partner(operands[0], wanted));
  }
  if (dice_.percent(25)) std::swap(operands.front(), operands.back());
  return lanewise(op, std::move(operands));
}

Node Expressions::updated(Node first, Wanted wanted) {
  const bool repeats = first.kind == Kind::lanewise && first.operands[0].type == first.type &&
                       static_cast<Op>(first.number) < Op::fmod && dice_.percent(20);
  const Op op = repeats ? static_cast<Op>(first.number) : any_operation(wanted.type, std::nullopt);
  return operation(op, std::move(first), wanted);
}

Node Expressions::comparison(Wanted wanted) {
  const Type type = wanted.type.with_element(dice_.percent(5) ? boolean : any_number());
  Node first = value(wanted.operand(type));
  return operation(any_operation(type, boolean), std::move(first), wanted);
}

Node Expressions::selection(Wanted wanted) {
  const Type type = wanted.type;
  Node condition = value(wanted.operand(bool_type.with_width(dice_.pick({1, type.width}))));
  // From what is compared, as in `select(a < b, a, b)`.
  const bool compares = condition.kind == Kind::lanewise && condition.operands[0].type == type;
  if (compares && dice_.percent(50)) {
    return {Kind::select,
            type,
            0,
            {condition, dice_.pick(condition.operands), dice_.pick(condition.operands)}};
  }
  const Node yes = dice_.percent(25) ? any_constant(type) : value(wanted.operand(type));
  return {Kind::select, type, 0, {std::move(condition), yes, partner(yes, wanted)}};
}

std::optional<Node> Expressions::bit_cast(Wanted wanted) {
  const Type lane = any_stored_type().lane();
  if (!is_stored(wanted.type.element)) return std::nullopt;
  const auto width = static_cast<int>(wanted.type.bytes() / lane.bytes());
  if (width == 0 || width > 16) return std::nullopt;
  return Node{Kind::bit_cast, wanted.type, 0, {value(wanted.operand(lane.with_width(width)))}};
}

Node Expressions::mixed_widths(Wanted wanted) {
  using enum Op;
  const Type type = wanted.type;
  const Type narrow = type.with_element(type.lane().bytes() == 8 ? dice_.pick({u32, i32})
                                                                 : dice_.pick({u16, i16, u8, i8}));
  const Op inner = dice_.pick({mul_hi, mul_hi, mul, add, sub, shl, shr, div, min, neg});
  const Wanted part = wanted.operand(narrow);
  return operation(dice_.pick({add, sub, sub, mul}),
                   converted(operation(inner, value(part), part), type), wanted);
}

std::optional<Node> Expressions::across_plane(Wanted wanted) {
  if (wanted.uniform || wanted.type.width > 4) return std::nullopt;
  const std::uint64_t which = dice_.below(plane_operations().size());
  Node node{Kind::plane, wanted.type, which};
  using enum PlaneOperation::Form;
  const PlaneOperation::Form form = plane_operations()[which].form;
  if (form == number && wanted.type.is_bool()) return std::nullopt;
  if (form == ballot && !has_64_bits_) return std::nullopt;
  if (form == vote) node.type.element = boolean;
  if (form == ballot) node.type = {u64};
  if (form == elect) node.type = bool_type;
  if (form != elect) {
    Wanted operand = wanted.operand(form == ballot ? bool_type : node.type);
    operand.uniform = dice_.percent(15);
    node.operands.push_back(value(operand));
  }
  if (form == shuffle || form == broadcast) {
    node.operands.push_back(index(dice_.pick({4, 8, 32}), {{}, form == broadcast, wanted.depth}));
  }
  return converted(std::move(node), wanted.type);
}

std::optional<Node> Expressions::composite(Wanted wanted) {
  const Type type = wanted.type;
  if (type.is_bool() && dice_.percent(55)) return comparison(wanted);
  if (type == bool_type && dice_.percent(40)) {
    return Node{Kind::short_circuit,
                type,
                static_cast<std::uint64_t>(dice_.pick({Op::and_then, Op::or_else})),
                {value(wanted.operand(type)), value(wanted.operand(type))}};
  }
  if (type.is_integer() && bits_of(type.element) >= 32 && dice_.percent_since(Edition::second, 8))
    return mixed_widths(wanted);
  switch (dice_.below(20)) {
    case 0:
    case 1: return load(wanted);
    case 2:
    case 3: return selection(wanted);
    case 4:
    case 5: return converted(value(wanted.operand(type.with_element(any_type().element))), type);
    case 6: return bit_cast(wanted);
    case 7: return across_plane(wanted);
    case 9: {
      const Type vector = any_type();
      if (vector.width == 1) return std::nullopt;
      return converted({Kind::lane,
                        vector.lane(),
                        0,
                        {value(wanted.operand(vector)), index(vector.width, wanted)}},
                       type);
    }
    case 10: {
      if (!type.is_integer()) return std::nullopt;
      const Type counted = any_integer().with_width(type.width);
      const Op count = any_operation(counted, u32);
      return converted(lanewise(count, {value(wanted.operand(counted))}), type);
    }
    default: return updated(value(wanted.operand(type)), wanted);
  }
}

Node Expressions::value(Wanted wanted) {
  wanted.uniform |= dice_.percent(5);
  if (wanted.depth > 0 && dice_.percent(plane_share_)) {
    if (std::optional<Node> node = across_plane(wanted)) return *node;
  }
  if (wanted.type == bool_type && !wanted.uniform && dice_.percent(25))
    return splitting_condition();
  if (wanted.type.is_integer() && wanted.type.width == 1 && dice_.percent(index_share_)) {
    return index_arithmetic(wanted);
  }
  if (wanted.depth > 0 && dice_.percent(85)) {
    if (std::optional<Node> node = composite(wanted)) return *node;
  }
  return leaf(wanted);
}

}  // namespace cubist::fuzz
