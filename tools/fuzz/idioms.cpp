#include "fuzz/idioms.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cubist::fuzz {

using detail::Combine;
using detail::Position;
using enum Element;

void Idioms::add_idiom(Block& block, bool uniform) {
  const std::uint64_t way = dice_.below(10);
  if (way < 6 || kernel_.buffers.size() + 2 > max_buffers) return add_formula(block, uniform);
  if (way < 9) return add_struct_move(block);
  add_packed_atomic(block);
}

void Idioms::add_formula(Block& block, bool uniform) {
  const std::uint64_t which = dice_.below(formulas().size());
  const Formula& formula = formulas()[which];
  const bool votes = formula.needs == Formula::Needs::whole_cube;
  if (votes && !uniform) return;
  Type chosen{make_.allowed(dice_.pick({f32, f32, f32, f16, bf16, f64}))};
  std::vector<Node> operands;
  for (const auto& [role, type] : formula.parameters) {
    using enum Formula::Role;
    if (role == image) {
      std::vector<Node> images;
      for (const Array& array : names_.arrays) {
        const Type texel = array.memory.type;
        if (array.is_readable_anywhere() && texel.width == 1 && !texel.is_bool() &&
            texel.bytes() <= 4) {
          images.push_back(array.memory);
        }
      }
      if (images.empty()) return;
      chosen = operands.emplace_back(dice_.pick(images)).type;
    } else if (role == integer) {
      operands.push_back(make_.index(dice_.pick({2, 8, 32}), {{}, false, 1}));
    } else if (type == index_type) {  // an extent, which is small and may be 0
      const Node extent = make_.index(7, {{}, dice_.percent(80), 1});
      operands.push_back(converted(converted(extent, {u8}), index_type));
    } else {
      operands.push_back(make_.value({role == real ? chosen : type, false, 1}));
    }
  }
  declare({Kind::formula, formula.gives.value_or(chosen), which, std::move(operands)}, votes,
          block);
}

void Idioms::add_packed_atomic(Block& block) {
  const Element element = dice_.pick({f16, f16, bf16, i16, f32, u32});
  const Type type{element,
                  Type{element}.bytes() == 2 ? dice_.pick({1, 1, 2, 4}) : dice_.pick({2, 4})};
  const bool contended = dice_.percent(40);
  Array array = contended ? add_buffer(type, dice_.between(1, 9), Sharing::contended)
                          : add_buffer(type, about(all_units_), Sharing::striped);
  if (array.alignment < 4) --kernel_.buffers.back().first_lane;  // it must start at a whole word
  if (!contended) names_.arrays.push_back(array);
  const Combine update =
      type.is_float() ? dice_.pick({Combine::add, Combine::sub}) : any_commutative_update();
  // A float sum is the same in any order if all its terms are.
  const Node value = contended && type.is_float() ? make_.any_constant(type) : make_.value({type});
  Node atomic{Kind::atomic,
              type,
              any_mode(contended || dice_.percent(80) ? update : Combine::exchange, contended),
              {make_.element(array, {}), value}};
  if (contended) {
    block.push_back({Kind::discard, {}, 0, {std::move(atomic)}});
  } else {
    declare(std::move(atomic), false, block);
  }
}

Node Idioms::add_struct_buffer(const std::vector<Type>& members, bool writable) {
  const StructLayout layout(members, about(all_units_), dice_.percent(35));
  const Type word = layout.word();
  const std::size_t each = word.bytes();
  add_buffer(word, layout.capacity() * layout.stride / each,
             writable ? Sharing::striped : Sharing::read_only);
  BufferArgument& buffer = kernel_.buffers.back();
  buffer.structs = layout;
  std::vector<std::uint64_t>& words = kernel_.allocations.back().lanes;
  // Structs are compared as bits, so none may hold a NaN.
  for (std::size_t member = 0; member < members.size(); ++member) {
    const Type lane = members[member].lane();
    const detail::MemberPlace place = layout.places[member];
    for (std::size_t k = 0, width = members[member].width; k < layout.count * width; ++k) {
      std::uint64_t bits = make_.any_bits(lane.element);
      if (lane.is_float() && std::isnan(detail::decode_float(lane.element, bits))) bits = 0;
      const std::size_t start = (place.column * layout.capacity()) + (k / width * place.stride) +
                                place.offset + (k % width * lane.bytes());
      for (std::size_t byte = start; byte < start + lane.bytes(); ++byte, bits >>= 8U) {
        std::uint64_t& target = words[buffer.first_lane + (byte / each)];
        const std::size_t shift = byte % each * 8;
        target = (target & ~(all_ones(8) << shift)) | ((bits & all_ones(8)) << shift);
      }
    }
  }
  return {Kind::buffer, word, kernel_.buffers.size() - 1};
}

Node Idioms::hold(Node value, Block& block) {
  Node variable = declare(std::move(value), false, block);
  names_.variables.back().is_assignable = false;
  return variable;
}

void Idioms::add_struct_move(Block& block) {
  std::vector<Type> members;
  for (auto k = dice_.between(2, 6); k > 0; --k) {
    const Element element = make_.allowed(dice_.pick({u8, i16, f16, i32, f32, f32, u64, f64}));
    members.push_back(!members.empty() && dice_.percent(40)
                          ? members.back()
                          : Type{element, dice_.pick({1, 1, 1, 1, 2, 4})});
  }
  const Node input = add_struct_buffer(members, false);
  const Node output = add_struct_buffer(members, true);
  const Node own = position(Position::absolute_pos);
  const Node source = dice_.percent(50) ? own : hold(make_.index(all_units_, {}), block);
  const auto field = [&](const Node& buffer, const Node& index, std::size_t k) {
    return Node{Kind::field, members[k], k, {buffer, index}};
  };
  // In the order that `output[own] = select(c, input[source], output[own])` records.
  std::vector<Node> values;
  for (std::size_t k = 0; k < members.size(); ++k)
    values.push_back(hold(field(input, source, k), block));
  if (dice_.percent(30)) {
    const Node condition = hold(make_.splitting_condition(), block);
    for (std::size_t k = 0; k < members.size(); ++k) {
      values[k] =
          hold({Kind::select, members[k], 0, {condition, values[k], field(output, own, k)}}, block);
    }
  }
  for (std::size_t k = 0; k < members.size(); ++k) {
    if (dice_.percent(10)) continue;
    const Node place = field(output, own, k);
    const Node changed = dice_.percent(50) ? place : values[k];
    block.push_back(assignment(
        place, dice_.percent(15) ? make_.updated(changed, {members[k], false, 1}) : values[k]));
  }
}

}  // namespace cubist::fuzz
