#include "fuzz/idioms.hpp"

#include <algorithm>
#include <utility>

namespace cubist::fuzz {

using detail::Combine;
using enum Element;

void Idioms::add_idiom(Block& block, bool uniform) {
  if (dice_.percent_since(Edition::sixth, 25) && add_struct_copy(block)) return;
  if (dice_.percent_since(Edition::sixth, 18)) {
    if (dice_.percent(30) && kernel_.buffers.size() < max_buffers) return add_struct_atomics(block);
    return add_struct_array(uniform && dice_.percent(80), block);
  }
  const std::uint64_t way = dice_.below(10);
  if (way < 6 || kernel_.buffers.size() + 2 > max_buffers) return add_formula(block, uniform);
  if (way < 9) return add_struct_move(block);
  add_packed_atomic(block);
}

void Idioms::add_formula(Block& block, bool uniform) {
  const std::uint64_t which = dice_.below(std::ranges::count_if(
      formulas(), [&](const Formula& each) { return dice_.has(each.since); }));
  const Formula& formula = formulas()[which];
  const bool votes = formula.needs == Formula::Needs::whole_cube;
  if (votes && !uniform) return;
  if (formula.needs == Formula::Needs::shared_memory &&
      !(uniform && reserve_shared(Formula::max_shared_bytes))) {
    return;
  }
  const bool has_volume =
      std::ranges::count(formula.parameters, index_type, &Formula::Parameter::type) == 3;
  if (has_volume && dice_.percent(60)) return;  // each is as large as several other formulas
  Type chosen{make_.allowed(dice_.pick({f32, f32, f32, f16, bf16, f64}))};
  std::vector<Node> operands;
  for (const auto& [role, type] : formula.parameters) {
    using enum Formula::Role;
    if (role == image) {
      std::vector<Node> images;
      for (const Array& array : names_.arrays) {
        const Type texel = array.memory.type;
        if (array.is_readable_slice() && texel.width == 1 && !texel.is_bool() &&
            texel.bytes() <= 4) {
          images.push_back(array.memory);
        }
      }
      if (images.empty()) return;
      chosen = operands.emplace_back(dice_.pick(images)).type;
    } else if (role == integer) {
      operands.push_back(make_.index(dice_.pick({2, 8, 32}), {{}, false, 1}));
    } else if (type == index_type) {  // an extent, which is small and may be 0
      Node extent = make_.index(has_volume ? 3 : 7, {{}, dice_.percent(80), 1});
      if (has_volume && dice_.percent(85))  // or most volumes would be empty
        extent = lanewise(Op::max, {extent, make_.constant(extent.type, dice_.between(1, 2))});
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

}  // namespace cubist::fuzz
