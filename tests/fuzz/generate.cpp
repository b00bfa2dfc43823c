// The arguments and the statements of a random kernel.

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "fuzz/expressions.hpp"

namespace cubist::fuzz {
namespace {

using detail::Barrier;
using detail::Combine;
using detail::Position;
using enum Element;

constexpr int max_nesting = 4;
constexpr std::size_t max_buffers = 28;
constexpr std::uint64_t max_shared_bytes = 32 << 10;

/// Where a block stands. A loop or a `call` that is uniform may be left only by a whole cube.
struct Context {
  int nesting = 0;
  bool uniform = true;
  int loops = 0;  ///< Inside the nearest `call`.
  bool break_is_uniform = false;
  bool return_is_uniform = false;
  bool in_call = false;
};

Node barrier(Barrier kind) { return {Kind::barrier, {}, static_cast<std::uint64_t>(kind)}; }
Node assignment(Node place, Node value) {
  return {Kind::assign, {}, 0, {std::move(place), std::move(value)}};
}
Node subslice(const Node& memory, Node offset, Node count) {
  return {Kind::subslice, memory.type, 0, {memory, std::move(offset), std::move(count)}};
}

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : dice_(seed), make_(dice_, names_) {
    kernel_.seed = seed;
  }

  Kernel generate() && {
    choose_grid();
    add_scalars();
    for (auto k = dice_.between(1, 3); k > 0; --k) add_input();
    for (auto k = dice_.between(1, 3); k > 0; --k) add_writable_buffer(kernel_.body);
    statements_left_ = static_cast<int>(dice_.between(4, 22));
    while (statements_left_ > 0) add_statement(kernel_.body, {});
    observe_from(0, kernel_.body);
    return std::move(kernel_);
  }

 private:
  // The launch

  void choose_grid() {
    kernel_.grid.units = dice_.pick<Extent>({1,
                                             3,
                                             8,
                                             16,
                                             31,
                                             32,
                                             33,
                                             64,
                                             64,
                                             100,
                                             128,
                                             256,
                                             {5, 3},
                                             {8, 8},
                                             {32, 2},
                                             {3, 4, 5},
                                             {1, 7, 2}});
    if (dice_.percent(15)) kernel_.grid.units = dice_.between(1, 200);
    kernel_.grid.cubes = dice_.pick<Extent>({1, 2, 2, 3, 5, {2, 2}, {1, 3}, {2, 1, 2}});
    units_ = kernel_.grid.units.volume();
    all_units_ = units_ * kernel_.grid.cubes.volume();
  }

  void add_scalars() {
    for (auto k = dice_.between(1, 3); k > 0; --k) {
      kernel_.scalars.push_back(make_.any_constant(make_.any_stored_type().lane()));
    }
    if (make_.has_wide_index()) {
      kernel_.scalars.push_back(
          make_.constant(index_type, (std::int64_t{1} << 32) + dice_.below(4)));
    }
    for (std::size_t k = 0; k < kernel_.scalars.size(); ++k) {
      names_.variables.push_back({{Kind::argument, kernel_.scalars[k].type, k}, true, false});
    }
  }

  Array add_argument(const BufferArgument& buffer, Sharing sharing) {
    kernel_.buffers.push_back(buffer);
    const std::size_t offset = buffer.first_lane * buffer.type.lane().bytes();
    return {.memory = {Kind::buffer, buffer.type, kernel_.buffers.size() - 1},
            .length = buffer.length,
            .sharing = sharing,
            .writable = buffer.writable,
            .alignment = std::size_t{1} << std::countr_zero(offset | 16U)};
  }

  /// Lanes before and after it show a write that strays.
  Array add_buffer(Type type, std::size_t length, Sharing sharing) {
    const std::size_t first_lane = dice_.percent(70) ? 0 : dice_.between(1, 5);
    Allocation allocation{type.element, {}};
    allocation.lanes.resize(first_lane + ((length + 1) * type.width));
    for (std::uint64_t& lane : allocation.lanes) lane = make_.any_bits(type.element);
    kernel_.allocations.push_back(std::move(allocation));
    return add_argument(
        {type, length, sharing != Sharing::read_only, kernel_.allocations.size() - 1, first_lane},
        sharing);
  }

  /// The latest buffer again, less its first `skipped` elements.
  Array add_overlapping(const Array& buffer, std::size_t skipped) {
    BufferArgument again = kernel_.buffers.back();
    again.writable = dice_.percent(50);
    again.first_lane += skipped * again.type.width;
    again.length -= skipped;
    return add_argument(again, buffer.sharing);
  }

  /// Mostly `full`; sometimes less, so that the last units are out of range.
  std::size_t about(std::size_t full) {
    return dice_.percent(65) ? full : full - dice_.below(std::min<std::size_t>(full, 40) + 1);
  }

  void add_input() {
    const Type type = make_.any_stored_type();
    const std::size_t length = about(dice_.pick<std::size_t>({all_units_, all_units_, 16}));
    names_.arrays.push_back(add_buffer(type, length, Sharing::read_only));
  }

  void add_striped_buffer() {
    const Type type = make_.any_stored_type();
    const std::int64_t stride = dice_.pick({1, 1, 1, 1, 2, 3, -1});
    const std::size_t length = about(all_units_ * std::abs(stride));
    const std::int64_t offset =
        stride < 0 ? static_cast<std::int64_t>(all_units_) - 1 : dice_.pick({0, 0, 0, 1, -2});
    Array buffer = add_buffer(type, length, Sharing::striped);
    buffer.stride = stride;
    buffer.offset = offset;
    names_.arrays.push_back(buffer);
    if (!dice_.percent(40)) return;
    const std::size_t skipped = std::min<std::size_t>(dice_.below(3), length);
    Array again = add_overlapping(buffer, skipped);
    again.stride = stride;
    again.offset = offset - static_cast<std::int64_t>(skipped);
    names_.arrays.push_back(again);
  }

  /// Names the `count` elements that belong to one unit, or one cube.
  void declare_part(Array whole, Position owner, std::uint64_t count, Block& block) {
    const Node length = make_.constant(index_type, count);
    whole.memory = subslice(whole.memory, lanewise(Op::mul, {position(owner), length}), length);
    whole.length = count;
    whole.alignment = std::min(whole.alignment, whole.memory.type.bytes());
    declare_array(std::move(whole), block);
  }

  void add_writable_buffer(Block& block) {
    const std::uint64_t way = dice_.below(8);
    if (way < 4) return add_striped_buffer();
    const Type type = make_.any_stored_type();
    if (way < 6) {
      const std::uint64_t each = dice_.between(1, 4);
      const Array buffer = add_buffer(type, about(all_units_ * each), Sharing::exclusive);
      declare_part(buffer, Position::absolute_pos, each, block);
      if (dice_.percent(40)) {
        declare_part(add_overlapping(buffer, 0), Position::absolute_pos, each, block);
      }
    } else if (way == 6) {
      Array buffer = add_buffer(type, about(all_units_), Sharing::phased);
      buffer.barrier = Barrier::storage;
      declare_part(buffer, Position::cube_pos, units_, block);
    } else {
      const Type counter{dice_.pick({i32, u32, i64, u64})};
      Array buffer = add_buffer(counter, dice_.between(1, 9), Sharing::contended);
      buffer.update = any_commutative_update();
      names_.arrays.push_back(buffer);
    }
  }

  Combine any_commutative_update() {
    using enum Combine;
    return dice_.pick({add, add, sub, min, max, bit_and, bit_or, bit_xor});
  }

  // Declarations

  Node declare(Node value, bool is_uniform, Block& block) {
    Node variable{Kind::variable, value.type, names_made_++};
    block.push_back({Kind::declare, {}, variable.number, {std::move(value)}});
    names_.variables.push_back({variable, is_uniform, true});
    return variable;
  }

  Array declare_array(Array array, Block& block) {
    const Node named{Kind::array, array.memory.type, names_made_++};
    block.push_back({Kind::declare, {}, named.number, {std::exchange(array.memory, named)}});
    return names_.arrays.emplace_back(std::move(array));
  }

  /// Stores some of the variables from `first` on, so that they are not dead.
  void observe_from(std::size_t first, Block& block) {
    for (std::size_t k = names_.variables.size(); k-- > first;) {
      const Variable& variable = names_.variables[k];
      if (!variable.is_assignable || kernel_.buffers.size() >= max_buffers) continue;
      Type type = variable.value.type;
      if (type.is_bool()) type.element = u8;
      if (type.element == Element::index) type.element = u64;
      if (type.element == tf32) type.element = f32;
      const Array output = add_buffer(type, all_units_, Sharing::striped);
      block.push_back(assignment(element_of(output, position(Position::absolute_pos)),
                                 converted(variable.value, type)));
    }
  }

  void add_private_array(Block& block) {
    const std::uint64_t length = dice_.between(1, 6);
    if (dice_.percent(75)) {
      declare_array({{Kind::local, make_.any_type(), length}, length, Sharing::exclusive}, block);
      return;
    }
    Node table{Kind::table, make_.any_stored_type()};
    while (table.operands.size() < length * table.type.width) {
      table.operands.push_back(make_.any_constant(table.type.lane()));
    }
    declare_array({table, length, Sharing::read_only, false}, block);
  }

  /// Part of an array, or the same memory as another type.
  void add_view(Block& block) {
    Array view = dice_.pick(names_.arrays);
    if (view.sharing != Sharing::read_only && view.sharing != Sharing::exclusive) return;
    const Type from = view.memory.type;
    const Type to = make_.any_stored_type();
    const bool could_show_nan =
        view.sharing != Sharing::read_only && (from.is_float() || to.is_float());
    if (to.bytes() <= view.alignment && !could_show_nan) {
      view.memory = {Kind::reinterpret, to, 0, {view.memory}};
      view.length = view.length * from.bytes() / to.bytes();
    } else {
      const Wanted parent{{}, view.sharing == Sharing::read_only};
      Node offset = make_.index(view.length / 2, parent);
      view.memory = subslice(view.memory, std::move(offset), make_.index(view.length + 2, parent));
      view.alignment = std::min(view.alignment, from.bytes());
    }
    declare_array(std::move(view), block);
  }

  // Writes

  const Array* any_array(const auto& suits) {
    std::vector<const Array*> found;
    for (const Array& array : names_.arrays) {
      if (array.writable && suits(array)) found.push_back(&array);
    }
    return found.empty() ? nullptr : dice_.pick(found);
  }

  static bool is_own(const Array& array) {
    return array.sharing == Sharing::exclusive || array.sharing == Sharing::striped;
  }

  void add_assignment(Node place, bool uniform, Block& block) {
    if (place.type.width > 1 && dice_.percent(30)) {
      place = {
          Kind::lane, place.type.lane(), 0, {place, make_.index(place.type.width, {{}, uniform})}};
    }
    const Wanted wanted{place.type, uniform};
    Node value = dice_.percent(50) ? make_.updated(place, wanted) : make_.value(wanted);
    block.push_back(assignment(std::move(place), std::move(value)));
  }

  void assign_variable(Block& block, bool uniform) {
    std::vector<Variable> choices;
    for (const Variable& variable : names_.variables) {
      if (variable.is_assignable && (uniform || !variable.is_uniform)) choices.push_back(variable);
    }
    if (choices.empty()) return;
    const Variable chosen = dice_.pick(choices);
    add_assignment(chosen.value, chosen.is_uniform, block);
  }

  void add_store(Block& block) {
    if (const Array* array = any_array(is_own))
      add_assignment(make_.element(*array, {}), false, block);
  }

  /// What an atomic finds depends on timing, unless the element is the unit's own.
  void add_atomic(Block& block) {
    const Array* array = any_array([](const Array& each) {
      const Type type = each.memory.type;
      return each.sharing == Sharing::contended ||
             (each.sharing == Sharing::striped && type.width == 1 && type.bytes() >= 4);
    });
    if (array == nullptr) return;
    const Type type = array->memory.type;
    Node atomic{Kind::atomic, type, 0, {make_.element(*array, {}), make_.value({type})}};
    if (array->sharing == Sharing::contended) {
      atomic.number = static_cast<std::uint64_t>(array->update);
      block.push_back({Kind::discard, {}, 0, {atomic}});
      return;
    }
    atomic.number = static_cast<std::uint64_t>(
        type.is_float() ? dice_.pick({Combine::add, Combine::sub, Combine::exchange})
                        : dice_.pick({any_commutative_update(), Combine::exchange}));
    if (type.is_integer() && dice_.percent(30)) {
      atomic.kind = Kind::compare_exchange;
      atomic.operands.insert(atomic.operands.begin() + 1,
                             dice_.pick({atomic.operands[0], make_.any_constant(type)}));
    }
    declare(std::move(atomic), false, block);
  }

  // Units together

  /// Each unit writes one element, between barriers.
  void add_phase(const Array& array, const Node& value, Block& block) {
    const bool by_plane = array.barrier == Barrier::plane;
    Node own = position(by_plane ? Position::unit_pos_plane : Position::unit_pos);
    if (!by_plane && dice_.percent(25)) {
      own = lanewise(Op::sub, {make_.constant(index_type, units_ - 1), own});
    }
    block.push_back(barrier(array.barrier));
    block.push_back(assignment(element_of(array, own), value));
    block.push_back(barrier(array.barrier));
  }

  void add_shared_array(Block& block) {
    const bool contended = dice_.percent(25);
    const Type type = contended ? Type{dice_.pick({i32, u32, i64, u64})} : make_.any_type();
    const std::uint64_t length = contended ? std::min<std::uint64_t>(units_, 5) : about(units_);
    shared_bytes_ += length * type.bytes();
    if (length == 0 || shared_bytes_ > max_shared_bytes) return;
    const Node first = declare(make_.value({type}), false, block);
    Array array{
        {Kind::shared, type, length}, length, contended ? Sharing::contended : Sharing::phased};
    array.update = any_commutative_update();
    if (!contended && dice_.percent(25)) {
      const Node size = position(Position::plane_dim);
      array.memory =
          subslice(array.memory, lanewise(Op::mul, {position(Position::plane_pos), size}), size);
      array.length = 8;
      array.barrier = Barrier::plane;
    }
    add_phase(declare_array(std::move(array), block), first, block);
  }

  void add_cooperation(Block& block) {
    const Array* array = any_array([](const Array& each) {
      return each.sharing == Sharing::phased ||
             (each.sharing == Sharing::contended && each.memory.kind != Kind::buffer);
    });
    if (array == nullptr || dice_.percent(30)) {
      add_shared_array(block);
    } else if (array->sharing == Sharing::contended) {
      block.push_back(barrier(Barrier::cube));
      declare(make_.element(*array, {}), false, block);
      block.push_back(barrier(Barrier::cube));
    } else if (array->barrier != Barrier::plane && dice_.percent(25)) {
      const Node element = make_.element(*array, {{}, true});
      // A NaN may differ between devices, but not between the units that read one element.
      declare({Kind::assume_uniform, element.type, 0, {element}}, true, block);
    } else {
      const Wanted wanted{array->memory.type};
      const Node value = make_.updated(make_.element(*array, {}), wanted);
      add_phase(*array, declare(value, false, block), block);
    }
  }

  // Control flow

  Block nested_block(Context context, std::optional<Variable> counter = std::nullopt) {
    const Names outer = names_;
    if (counter) names_.variables.push_back(*counter);
    ++context.nesting;
    Block block;
    for (auto k = dice_.between(1, 4); k > 0; --k) add_statement(block, context);
    observe_from(outer.variables.size(), block);
    names_ = outer;
    return block;
  }

  void add_exit(Block& arm, const Context& context) {
    if (context.loops > 0 && dice_.percent(80)) {
      if (context.uniform || !context.break_is_uniform) {
        arm.push_back({dice_.pick({Kind::break_out, Kind::continue_loop})});
      }
    } else if ((context.uniform || !context.return_is_uniform) &&
               dice_.percent(context.in_call ? 100 : 40)) {
      arm.push_back({Kind::leave});
      some_have_returned_ |= !context.uniform && !context.in_call;
    }
  }

  void add_branch(Block& block, Context context) {
    const bool uniform = dice_.percent(30);
    context.uniform &= uniform;
    Node branch{Kind::branch, {}, 0, {make_.value({bool_type, uniform})}};
    const unsigned exit_chance = context.loops > 0 || context.in_call ? 55 : 25;
    if (dice_.percent(80)) branch.body = nested_block(context);
    if (branch.body.empty() || dice_.percent(exit_chance)) add_exit(branch.body, context);
    if (dice_.percent(40)) {
      branch.otherwise = nested_block(context);
      if (dice_.percent(exit_chance / 3)) add_exit(branch.otherwise, context);
    }
    block.push_back(std::move(branch));
  }

  void add_loop(Block& block, Context context) {
    context.uniform &= dice_.percent(45);
    context.break_is_uniform = context.uniform;
    context.return_is_uniform |= context.uniform;
    ++context.loops;
    const bool uniform = context.uniform || dice_.percent(30);
    Node loop{dice_.pick({Kind::range, Kind::range, Kind::range, Kind::while_loop, Kind::unroll}),
              {},
              names_made_++};
    Type counter{u32};
    if (loop.kind == Kind::while_loop) {
      loop.operands = {make_.value({bool_type, uniform})};
    } else if (loop.kind == Kind::unroll) {
      counter = {i32};
      loop.operands = {make_.constant(counter, dice_.between(1, 2))};
    } else {
      counter = make_.any_integer();
      const Wanted bound{counter, uniform, 1};
      loop.operands = {dice_.percent(40) ? make_.constant(counter, dice_.pick({1, 3, 4, 5, -4}))
                                         : make_.value(bound)};
      if (dice_.percent(50)) {
        loop.operands.push_back(dice_.percent(40) ? make_.any_constant(counter)
                                                  : make_.value(bound));
        loop.operands.push_back(dice_.percent(75)
                                    ? make_.constant(counter, dice_.pick({1, 1, 2, 3, -1}))
                                    : make_.value(bound));
      }
    }
    loop.body = nested_block(
        context, Variable{{Kind::variable, counter, loop.number}, context.uniform, false});
    block.push_back(std::move(loop));
  }

  void add_call(Block& block, const Context& outer) {
    const bool uniform = outer.uniform && dice_.percent(30);
    block.push_back({.kind = Kind::call,
                     .body = nested_block({.nesting = outer.nesting,
                                           .uniform = uniform,
                                           .return_is_uniform = uniform,
                                           .in_call = true})});
  }

  void add_statement(Block& block, Context context) {
    context.uniform &= !some_have_returned_;
    const bool may_nest = --statements_left_ > 0 && context.nesting < max_nesting;
    const std::uint64_t way = dice_.below(may_nest ? 100 : 68);
    if (way < 16) {
      const bool uniform = context.uniform && dice_.percent(25);
      declare(make_.value({make_.any_type(), uniform, 3}), uniform, block);
    } else if (way < 32) {
      assign_variable(block, context.uniform);
    } else if (way < 44) {
      add_store(block);
    } else if (way < 49) {
      add_private_array(block);
    } else if (way < 52) {
      add_view(block);
    } else if (way < 58) {
      add_atomic(block);
    } else if (way < 68) {
      context.uniform ? add_cooperation(block) : assign_variable(block, false);
    } else if (way < 85 || (way < 97 && context.loops >= 2)) {
      add_branch(block, context);
    } else if (way < 97) {
      add_loop(block, context);
    } else {
      add_call(block, context);
    }
  }

  Kernel kernel_;
  Dice dice_;
  Names names_;
  Expressions make_;
  std::uint64_t units_ = 0;
  std::uint64_t all_units_ = 0;
  std::uint64_t names_made_ = 0;
  std::uint64_t shared_bytes_ = 0;
  int statements_left_ = 0;
  bool some_have_returned_ = false;
};

}  // namespace

Kernel generate(std::uint64_t seed) { return Generator(seed).generate(); }

}  // namespace cubist::fuzz
