// The idioms that use structs: in buffers, in shared memory and in local arrays.

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "fuzz/idioms.hpp"

namespace cubist::fuzz {

using detail::Barrier;
using detail::Combine;
using detail::Position;
using enum Element;

std::vector<Type> Idioms::any_members() {
  std::vector<Type> members;
  for (auto k = dice_.between(2, 6); k > 0; --k) {
    const Element element = make_.allowed(dice_.pick({u8, i16, f16, i32, f32, f32, u64, f64}));
    members.push_back(!members.empty() && dice_.percent(40)
                          ? members.back()
                          : Type{element, dice_.pick({1, 1, 1, 1, 2, 4})});
  }
  return members;
}

Type Idioms::any_atomic_member() {
  return dice_.percent(25) ? Type{dice_.pick({u16, i16})} : any_counter();
}

StructLayout Idioms::any_layout(const std::vector<Type>& members) {
  const std::size_t count = about(all_units_);
  return {members, count, dice_.percent(35)};
}

Node Idioms::add_struct_buffer(const StructLayout& layout, bool writable) {
  const std::vector<Type>& members = layout.members;
  const Type word = layout.word();
  const std::size_t each = word.bytes();
  add_buffer(word, layout.capacity() * layout.stride / each,
             writable ? Sharing::striped : Sharing::read_only);
  BufferArgument& buffer = kernel_.buffers.back();
  buffer.structs = layout;
  // An atomic cannot be split, so these start where a buffer of the host's structs could.
  if (!layout.atomics.empty())
    buffer.first_lane -= buffer.first_lane % (std::max<std::size_t>(layout.alignment, 4) / each);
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
  const std::vector<Type> members = any_members();
  const Node input = add_struct_buffer(any_layout(members), false);
  const Node output = add_struct_buffer(any_layout(members), true);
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

void Idioms::add_struct_atomics(Block& block) {
  std::vector<Type> members = any_members();
  std::set<std::size_t> atomics;
  for (auto k = dice_.between(1, 2); k > 0; --k) {
    const std::size_t which = dice_.below(members.size());
    members[which] = dice_.percent(25) ? Type{dice_.pick({f16, f32})} : any_atomic_member();
    if (members[which].bytes() <= 4 && dice_.percent(25)) members[which].width = dice_.pick({2, 4});
    atomics.insert(which);
  }
  StructLayout layout = any_layout(members);
  layout.atomics = atomics;
  Array array{add_struct_buffer(layout, true), layout.count, Sharing::contended};
  for (std::size_t k = 0; k < members.size(); ++k) {
    const Type type = array.memory.type = members[k];
    array.member = k;
    const Node own = element_of(array, position(Position::absolute_pos));
    if (!atomics.contains(k)) {
      if (dice_.percent(50)) block.push_back(assignment(own, make_.updated(own, {type, false, 1})));
      continue;
    }
    array.update =
        type.is_float() ? dice_.pick({Combine::add, Combine::sub}) : any_commutative_update();
    // Equal and finite terms give one sum in any order, and never a NaN.
    const Node value = type.is_float()
                           ? Node{Kind::constant, type, detail::encode_float(type.element, 0.75)}
                           : make_.value({type, false, 1});
    if (dice_.percent(35)) {
      const Combine update = dice_.pick({array.update, array.update, Combine::exchange});
      declare({Kind::atomic, type, any_mode(update), {own, value}}, false, block);
      continue;
    }
    const Node index = make_.index(dice_.pick<std::uint64_t>({3, layout.count}), {});
    const Node update{
        Kind::atomic, type, any_mode(array.update, true), {element_of(array, index), value}};
    block.push_back({Kind::discard, {}, 0, {update}});
    if (type.is_integer() && type.width == 1) names_.arrays.push_back(array);
  }
}

Node Idioms::read_of(const Array& array, Node element) {
  if (!array.member || array.sharing != Sharing::contended) return element;
  const Type type = element.type;
  return {
      Kind::atomic, type, any_mode(Combine::load), {std::move(element), make_.constant(type, 0)}};
}

void Idioms::store_struct(std::span<const Array> members, const Node& index, Block& block) {
  const bool is_shared = members[0].sharing != Sharing::exclusive;
  for (const Array& member : members) {
    if (!is_shared && dice_.percent(15)) continue;  // a local one stays 0
    const Type type = member.memory.type;
    const Node place = element_of(member, index);
    const Node value = make_.value({type, false, 0});
    if (member.sharing == Sharing::contended) {
      const Node store{Kind::atomic, type, any_mode(Combine::store), {place, value}};
      block.push_back({Kind::discard, {}, 0, {store}});
    } else {
      block.push_back(assignment(place, value));
    }
  }
}

void Idioms::add_struct_array(bool is_shared, Block& block) {
  std::vector<Type> types;
  for (auto k = dice_.between(2, 4); k > 0; --k)
    types.push_back(dice_.percent(12) ? bool_type : make_.any_stored_type());
  const std::size_t counter = dice_.below(types.size());
  const bool has_counter = is_shared && dice_.percent(45);
  if (has_counter) types[counter] = any_atomic_member();
  StructLayout layout(types, is_shared ? about(units_) : dice_.between(1, 5), false);
  if (has_counter) layout.atomics.insert(counter);
  if (layout.count == 0 || (is_shared && !reserve_shared(layout.count * layout.stride))) return;

  const auto named = [&](Node structs) {
    block.push_back({Kind::declare, {}, names_made_, {std::move(structs)}});
    return Node{Kind::structs, {}, names_made_++};
  };
  const Node whole = named(
      {is_shared ? Kind::shared_structs : Kind::local_structs, {}, kernel_.struct_arrays.size()});
  kernel_.struct_arrays.push_back(layout);
  std::vector<Array> members;
  for (std::size_t k = 0; k < types.size(); ++k) {
    members.push_back({.memory = {Kind::structs, types[k], whole.number},
                       .length = layout.count,
                       .sharing = layout.atomics.contains(k) ? Sharing::contended
                                  : is_shared                ? Sharing::phased
                                                             : Sharing::exclusive,
                       .update = any_commutative_update(),
                       .root = max_buffers + names_made_,
                       .member = k});
  }

  if (is_shared) {
    block.push_back(barrier(Barrier::cube));
    store_struct(members, position(Position::unit_pos), block);
    block.push_back(barrier(Barrier::cube));
  } else {
    store_struct(members, hold(make_.index(layout.count, {}), block), block);
  }
  if (dice_.percent(30)) {
    // Units that wrote their own elements of different parts would race.
    const Wanted bounds{{}, is_shared, 1};
    const Node part = named(
        {Kind::some_structs,
         {},
         0,
         {whole, make_.index(layout.count / 2, bounds), make_.index(layout.count + 2, bounds)}});
    for (Array& member : members) member.memory.number = part.number;
  }
  if (has_counter) {
    const Array& member = members[counter];
    const Node update{Kind::atomic,
                      types[counter],
                      any_mode(member.update),
                      {make_.element(member, {}), make_.value({types[counter], false, 1})}};
    block.push_back({Kind::discard, {}, 0, {update}});
    block.push_back(barrier(Barrier::cube));
  }
  const Node index = hold(make_.index(layout.count, {}), block);
  for (const Array& member : members)
    declare(read_of(member, element_of(member, index)), false, block);
  if (has_counter) block.push_back(barrier(Barrier::cube));
  names_.arrays.insert(names_.arrays.end(), members.begin(), members.end());
}

bool Idioms::add_struct_copy(Block& block) {
  std::vector<Array> members;  // of the latest array
  for (const Array& array : names_.arrays) {
    if (!array.member || array.sharing != Sharing::exclusive) continue;
    if (array.member == 0) members.clear();
    members.push_back(array);
  }
  if (members.empty()) return false;
  const Node from = hold(make_.index(members[0].length, {}), block);
  const Node to = hold(make_.index(members[0].length, {}), block);
  for (const Array& member : members)
    block.push_back(assignment(element_of(member, to), element_of(member, from)));
  declare(make_.element(dice_.pick(members), {}), false, block);
  return true;
}

}  // namespace cubist::fuzz
