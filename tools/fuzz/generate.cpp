// The statements of a random kernel.

#include <algorithm>
#include <array>
#include <utility>

#include "fuzz/idioms.hpp"

namespace cubist::fuzz {
namespace {

using detail::Barrier;
using detail::Combine;
using detail::Position;
using enum Element;

constexpr int max_nesting = 4;

enum class Statement : std::uint8_t {
  declaration,
  assignment,
  store,
  lone_store,
  private_array,
  view,
  atomic,
  cooperation,
  branch,
  loop,
  call,
};
constexpr auto usual_weights =
    std::to_array<std::pair<Statement, std::size_t>>({{Statement::declaration, 5},
                                                      {Statement::assignment, 6},
                                                      {Statement::store, 4},
                                                      {Statement::lone_store, 1},
                                                      {Statement::private_array, 2},
                                                      {Statement::view, 1},
                                                      {Statement::atomic, 2},
                                                      {Statement::cooperation, 4},
                                                      {Statement::branch, 7},
                                                      {Statement::loop, 5},
                                                      {Statement::call, 1}});

/// Where a block stands. A loop or a `call` that is uniform may be left only by a whole cube.
struct Context {
  int nesting = 0;
  bool uniform = true;
  int loops = 0;  ///< Inside the nearest `call`.
  bool break_is_uniform = false;
  bool return_is_uniform = false;
  bool in_call = false;
};

class Generator : Idioms {
 public:
  using Idioms::Idioms;

  Kernel generate() && {
    // A kernel that has much of a few things finds more bugs than one that has a little of all.
    for (const auto& [statement, weight] : usual_weights) {
      menu_.insert(menu_.end(), weight * dice_.pick({0, 1, 1, 1, 2, 4}), statement);
    }
    menu_.insert(menu_.end(), 2, Statement::declaration);
    for (auto k = dice_.below(3); k > 0; --k) add_variable(kernel_.body, dice_.percent(25));
    statements_left_ = static_cast<int>(dice_.between(4, 22));
    repeats_left_ = dice_.percent_since(Edition::third, 6) ? 1 : 0;
    while (statements_left_ > 0) add_statement(kernel_.body, {});
    observe_from(0, false, kernel_.body);
    return std::move(kernel_);
  }

 private:
  // Arrays

  void add_private_array(Block& block) {
    const std::uint64_t length = dice_.between(1, 6);
    if (dice_.percent_since(Edition::fourth, 15)) {  // long enough to be zeroed only in part
      declare_array({{Kind::local, make_.any_integer(), 70}, length, Sharing::exclusive}, block);
      return;
    }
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
    if (view.member) return;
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

  void add_variable(Block& block, bool uniform) {
    declare(make_.value({make_.any_type(), uniform, static_cast<int>(dice_.between(1, 3))}),
            uniform, block);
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

  /// Often between two reads of what may be the same element under another name.
  void add_store(Block& block) {
    const Array* array = any_array(is_own);
    if (array == nullptr) return;
    std::vector<Node> reads;
    for (const Array& other : names_.arrays) {
      if (other.root == array->root) reads.push_back(make_.element(other, {{}, false, 1}));
    }
    const Node read = dice_.pick(reads);
    const bool surrounds = dice_.percent(reads.size() > 1 ? 70 : 25);
    if (surrounds) declare(read, false, block);
    add_assignment(make_.element(*array, {}), false, block);
    if (surrounds) declare(read, false, block);
  }

  /// Neighbouring elements, or the members of one struct, whose accesses the compiler merges.
  void add_neighbours(Block& block) {
    const Array array = dice_.pick(names_.arrays);
    if (!array.is_readable_slice() || array.memory.type.is_bool()) return;
    const auto count = dice_.pick<std::uint32_t>({1, 2, 3, 4, 4, 8});
    const bool is_struct = count > 1 && dice_.percent(50);
    const bool may_store = array.writable && array.sharing == Sharing::exclusive;
    const unsigned store_chance = may_store ? dice_.pick({0, 30, 100}) : 0;
    const Node which = declare(make_.index((array.length / count) + 1, {}), false, block);
    const Node first = lanewise(Op::mul, {which, make_.constant(which.type, count)});
    const std::uint64_t turn = dice_.below(count);
    for (std::uint32_t k = 0, all = std::max(count, 3U); k < all; ++k) {
      if (dice_.percent(10)) continue;
      const auto place = static_cast<std::uint32_t>((k + turn) % (is_struct ? count : all));
      const Node element =
          is_struct
              ? Node{Kind::member,
                     array.memory.type,
                     std::bit_cast<std::uint64_t>(Member{count, place}),
                     {array.memory, which}}
              : element_of(array, lanewise(Op::add, {first, make_.constant(which.type, place)}));
      if (dice_.percent(store_chance)) {
        block.push_back(assignment(element, make_.value({element.type, false, 1})));
      } else {
        declare(element, false, block);
      }
    }
  }

  /// One unit updates its cube's element, whose index is uniform.
  void add_lone_store(Block& block) {
    if (kernel_.buffers.size() >= max_buffers) return;
    const Array buffer =
        add_buffer(make_.any_stored_type(), kernel_.grid.cubes.volume(), Sharing::exclusive);
    const Node chosen =
        make_.constant(index_type, dice_.pick<std::uint64_t>({0, dice_.below(units_)}));
    Node branch{Kind::branch, {}, 0, {lanewise(Op::eq, {position(Position::unit_pos), chosen})}};
    add_assignment(element_of(buffer, position(Position::cube_pos)), false, branch.body);
    block.push_back(std::move(branch));
  }

  [[nodiscard]] bool fits_atomics(Type type) const {
    const bool has_width = type.bytes() == 4 || (type.bytes() == 8 && has_wide_atomics_);
    return type.width == 1 && has_width && type.element != Element::index && type.element != tf32;
  }

  void add_atomic_load(Block& block) {
    std::vector<const Array*> found;
    for (const Array& array : names_.arrays) {
      const bool is_quiet = array.sharing == Sharing::striped || array.sharing == Sharing::phased;
      if (fits_atomics(array.memory.type) && !array.member &&
          (array.takes_atomic_loads || (array.writable && is_quiet))) {
        found.insert(found.end(), array.takes_atomic_loads ? 3 : 1, &array);
      }
    }
    if (found.empty()) return;
    const Array& array = *dice_.pick(found);
    const Type type = array.memory.type;
    const Node place = make_.element(array, {});
    declare({Kind::atomic, type, any_mode(Combine::load), {place, make_.constant(type, 0)}}, false,
            block);
  }

  /// What an atomic finds depends on timing, unless the element is the unit's own.
  void add_atomic(Block& block) {
    if (dice_.percent_since(Edition::second, 35)) return add_atomic_load(block);
    if (has_ordered_atomics_ && dice_.percent_since(Edition::second, 8)) {
      using enum std::memory_order;
      const std::memory_order order = dice_.pick({acquire, release, acq_rel, seq_cst});
      const Scope scope = dice_.pick({Scope::cube, Scope::device});
      block.push_back({Kind::fence, {}, detail::atomic_mode({}, order, scope)});
    }
    const Array* array = any_array([&](const Array& each) {
      return each.sharing == Sharing::contended ||
             (each.sharing == Sharing::striped && fits_atomics(each.memory.type));
    });
    if (array == nullptr) return;
    const Type type = array->memory.type;
    Node atomic{Kind::atomic, type, 0, {make_.element(*array, {}), make_.value({type})}};
    const bool is_contended = array->sharing == Sharing::contended;
    if (is_contended || dice_.percent_since(Edition::second, 15)) {
      atomic.number = any_mode(is_contended ? array->update : Combine::store, is_contended);
      block.push_back({Kind::discard, {}, 0, {atomic}});
      return;
    }
    atomic.number =
        any_mode(type.is_float() ? dice_.pick({Combine::add, Combine::sub, Combine::exchange})
                                 : dice_.pick({any_commutative_update(), Combine::exchange}));
    if (type.is_integer() && dice_.percent(30)) {
      atomic.kind = Kind::compare_exchange;
      atomic.number = any_mode(Combine::exchange);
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
    Type type = contended ? any_counter() : make_.any_type();
    if (contended && dice_.percent_since(Edition::fourth, 25)) type = {dice_.pick({u16, i16})};
    const std::uint64_t length = contended ? std::min<std::uint64_t>(units_, 5) : about(units_);
    if (length == 0 || !reserve_shared(length * type.bytes())) return;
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
    array = declare_array(std::move(array), block);
    add_phase(array, first, block);
    if (!contended) declare(make_.element(array, {}), false, block);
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
      declare(read_of(*array, make_.element(*array, {})), false, block);
      block.push_back(barrier(Barrier::cube));
    } else if (array->barrier != Barrier::plane && dice_.percent(25)) {
      const Node element = make_.element(*array, {{}, true});
      declare({Kind::assume_uniform, element.type, 0, {element}}, true, block);
    } else {
      const Wanted wanted{array->memory.type};
      const Node value = make_.updated(make_.element(*array, {}), wanted);
      add_phase(*array, declare(value, false, block), block);
    }
  }

  // Control flow

  /// `opening` is a value that the block starts by declaring.
  Block nested_block(Context context, const std::optional<Node>& opening = std::nullopt) {
    const Names outer = names_;
    ++context.nesting;
    Block block;
    if (opening) declare(*opening, false, block);
    for (auto k = dice_.between(1, 3); k > 0; --k) add_statement(block, context);
    observe_from(outer.variables.size(), context.loops > 0, block);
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
    std::optional<Node> guarded;
    if (const Array array = dice_.pick(names_.arrays);
        array.is_readable_anywhere() && dice_.percent(45)) {
      const Node index =
          make_.index_arithmetic({make_.any_integer(), uniform, dice_.pick({0, 1, 1, 2})});
      branch.operands[0] = make_.guard(array, index, uniform);
      guarded = element_of(array, index);
    }
    // What a guard compares comes up again, so that the compiler has something to conclude.
    for (const Node& compared : branch.operands[0].operands) {
      if (compared.type.is_integer() && compared.type.width == 1 && compared.is_value()) {
        names_.variables.push_back({compared, uniform, false});
      }
    }
    const unsigned exit_chance = context.loops > 0 || context.in_call ? 55 : 25;
    if (dice_.percent(80)) branch.body = nested_block(context, guarded);
    if (branch.body.empty() || dice_.percent(exit_chance)) add_exit(branch.body, context);
    if (dice_.percent(40)) {
      branch.otherwise = nested_block(context, guarded);
      if (dice_.percent(exit_chance / 3)) add_exit(branch.otherwise, context);
    }
    block.push_back(std::move(branch));
  }

  void add_choice(Block& block, Context context) {
    context.uniform = false;
    const Node value = make_.value({make_.any_integer()});
    Node choice{Kind::choice,
                {},
                dice_.below(2),
                {lanewise(Op::bit_and, {value, make_.constant(value.type, 3)})}};
    for (Block* arm : {&choice.body, &choice.otherwise}) {
      *arm = nested_block(context);
      if (dice_.percent(25)) add_exit(*arm, context);
    }
    block.push_back(std::move(choice));
  }

  /// One that crosses its whole type in at most 64 trips, or in a nested loop 8.
  Node long_step(Type type, const Context& context) {
    const unsigned bits = make_.bits_of(type.element) - dice_.between(2, context.loops > 1 ? 3 : 6);
    const auto least = std::uint64_t{1} << bits;
    const auto size =
        static_cast<std::int64_t>(least + dice_.pick<std::uint64_t>({0, 1, dice_.below(least)}));
    return make_.constant(type, dice_.percent(30) ? -size : size);
  }

  std::vector<Node> strided_bounds(bool uniform, const Context& context) {
    const Wanted bound{make_.any_integer(), uniform, 1};
    // Shifted up, so that the two are often over half of the type apart.
    const auto any_bound = [&] {
      const Node places = make_.constant(bound.type, make_.bits_of(bound.type.element) - 4);
      return dice_.percent(50) ? lanewise(Op::shl, {make_.value(bound), places})
                               : make_.value(bound);
    };
    return {any_bound(), lanewise(dice_.pick({Op::lt, Op::lt, Op::le, Op::ne}),
                                  {long_step(bound.type, context), any_bound()})};
  }

  /// Drivers unroll only short bodies.
  Block short_body(const Node& counter, Block& outer) {
    const Node sum = declare(make_.constant({u32}, 1), false, outer);
    const Node scaled = lanewise(Op::mul, {sum, make_.constant({u32}, 3)});
    return {assignment(sum, lanewise(Op::add, {scaled, converted(counter, {u32})}))};
  }

  /// Strides over an array, or across the whole of a type.
  std::vector<Node> long_bounds(bool uniform) {
    if (dice_.percent(50)) {
      const Wanted bound{make_.any_integer(), uniform, 1};
      const auto eighth = std::int64_t{1} << (make_.bits_of(bound.type.element) - 3);
      return {make_.value(bound), make_.value(bound),
              make_.constant(bound.type, dice_.pick({eighth, (3 * eighth) + 1, -eighth}))};
    }
    const Array array = dice_.pick(names_.arrays);
    const Node end = array.memory.kind == Kind::buffer && !array.member
                         ? Node{Kind::size, index_type, 0, {array.memory}}
                         : make_.constant(index_type, array.length);
    const Node start = uniform || dice_.percent(30) ? make_.value({index_type, uniform, 1})
                                                    : position(Position::unit_pos);
    return {start, end,
            make_.constant(index_type,
                           std::max(dice_.pick<std::uint64_t>({1, 16, units_}), array.length / 4))};
  }

  void add_loop(Block& block, Context context) {
    context.uniform &= dice_.percent(45);
    context.break_is_uniform = context.uniform;
    context.return_is_uniform |= context.uniform;
    ++context.loops;
    const bool uniform = context.uniform || dice_.percent(30);
    Node loop{dice_.pick({Kind::short_range, Kind::short_range, Kind::long_range, Kind::while_loop,
                          Kind::unroll}),
              {},
              names_made_++};
    Type counter{u32};
    if (dice_.percent_since(Edition::second, 25)) {
      loop.kind = dice_.pick({Kind::strided_while, Kind::strided_while, Kind::long_range});
      loop.operands = strided_bounds(uniform, context);
      counter = loop.operands[0].type;
      if (loop.kind == Kind::long_range) {
        const std::vector<Node> test = loop.operands[1].operands;
        loop.operands = {loop.operands[0], test[1], test[0]};
      }
    } else if (loop.kind == Kind::while_loop) {
      loop.operands = {make_.value({bool_type, uniform})};
    } else if (loop.kind == Kind::unroll) {
      counter = {i32};
      loop.operands = {make_.constant(counter, dice_.between(1, 2))};
    } else if (loop.kind == Kind::long_range) {
      loop.operands = long_bounds(uniform);
      counter = loop.operands[0].type;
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
    if (counter == index_type && make_.bits_of(Element::index) == 32) {
      // A product would keep its true value here, and make billions of trips.
      const auto wrap = [&](Node& bound) {
        bound = converted(converted(bound, {u32}), index_type);
      };
      if (loop.kind == Kind::long_range || loop.kind == Kind::strided_while) wrap(loop.operands[0]);
      if (loop.kind == Kind::long_range) wrap(loop.operands[1]);
      if (loop.kind == Kind::strided_while) wrap(loop.operands[1].operands[1]);
    }
    if (context.loops == 1 && dice_.percent_since(Edition::fourth, 15))
      loop.hint = dice_.pick({2, 3});
    const Node named{Kind::variable, counter, loop.number};
    if (dice_.percent_since(Edition::second, 20)) {
      loop.body = short_body(named, block);
    } else {
      names_.variables.push_back({named, context.uniform, false});
      loop.body = dice_.percent(50) ? nested_block(context, make_.index_arithmetic({counter}))
                                    : nested_block(context);
      names_.variables.pop_back();
    }
    block.push_back(std::move(loop));
  }

  /// A range-for over a few elements, which it may assign if they are the unit's own.
  void add_element_loop(Block& block, Context context) {
    const Array array = dice_.pick(names_.arrays);
    if (!array.is_readable_slice() || array.memory.type.is_bool()) return;
    context.uniform = context.break_is_uniform = false;
    ++context.loops;
    const Node offset = make_.index(array.length, {});
    const Node count = make_.constant(index_type, dice_.between(1, max_trips));
    Node loop{Kind::each_element, {}, names_made_++, {subslice(array.memory, offset, count)}};
    const Node element{Kind::variable, array.memory.type, loop.number};
    names_.variables.push_back(
        {element, false, array.writable && array.sharing == Sharing::exclusive});
    loop.body = nested_block(context, element);
    names_.variables.pop_back();
    block.push_back(std::move(loop));
  }

  void add_call(Block& block, const Context& outer) {
    const bool uniform = outer.uniform && dice_.percent(30);
    block.push_back({.kind = Kind::call,
                     .body = nested_block({.nesting = outer.nesting,
                                           .uniform = uniform,
                                           .return_is_uniform = uniform,
                                           .in_call = true}),
                     .hint = dice_.percent_since(Edition::fourth, 50) ? 1 : 0});
  }

  /// So many uses of one routine that the compiler calls it, or its rare path.
  void add_repeated_routine(Block& block) {
    const auto [op, uses] = dice_.pick<std::pair<Op, int>>({{Op::sin, 14},
                                                            {Op::tan, 14},
                                                            {Op::tgamma, 5},
                                                            {Op::pow, 12},
                                                            {Op::fmod, 28},
                                                            {Op::div, 14}});
    const Type type{make_.allowed(dice_.pick({f32, f32, f32, f64, f16})),
                    dice_.pick({1, 1, 1, 2, 8})};
    const Wanted wanted{type, false, 1};
    const Node sum = declare(make_.value(wanted), false, block);
    for (int use = 0; use < std::max(uses / type.width, 3); ++use) {
      std::vector<Node> operands{dice_.percent(50) ? sum : make_.value(wanted)};
      if (lanewise_operations()[static_cast<std::size_t>(op)].arity() == 2)
        operands.push_back(make_.value(wanted));
      const Node result = declare(lanewise(op, std::move(operands)), false, block);
      if (dice_.percent(30)) block.push_back(assignment(sum, lanewise(Op::add, {sum, result})));
    }
  }

  void add_statement(Block& block, Context context) {
    context.uniform &= !some_have_returned_;
    if (repeats_left_ > 0 && dice_.percent(15)) {
      --repeats_left_;
      if (dice_.percent(65)) return add_repeated_routine(block);
      for (int use = 0; use < 12; ++use) add_atomic(block);
    }
    if (dice_.percent_since(Edition::fourth, 6)) add_neighbours(block);
    const bool may_nest = --statements_left_ > 0 && context.nesting < max_nesting;
    if (dice_.percent_since(Edition::fifth, 12)) return add_idiom(block, context.uniform);
    Statement statement = dice_.pick(menu_);
    if (statement == Statement::loop && context.loops >= 2) statement = Statement::branch;
    if ((statement >= Statement::branch && !may_nest) ||
        (statement == Statement::cooperation && !context.uniform)) {
      statement = dice_.pick({Statement::assignment, Statement::declaration});
    }
    switch (statement) {
      case Statement::declaration: return add_variable(block, context.uniform && dice_.percent(25));
      case Statement::assignment: return assign_variable(block, context.uniform);
      case Statement::store: return add_store(block);
      case Statement::lone_store: return add_lone_store(block);
      case Statement::private_array: return add_private_array(block);
      case Statement::view: return add_view(block);
      case Statement::atomic: return add_atomic(block);
      case Statement::cooperation: return add_cooperation(block);
      case Statement::branch:
        return dice_.percent_since(Edition::fourth, 10) ? add_choice(block, context)
                                                        : add_branch(block, context);
      case Statement::loop:
        return dice_.percent_since(Edition::fifth, 15) ? add_element_loop(block, context)
                                                       : add_loop(block, context);
      case Statement::call: return add_call(block, context);
    }
  }

  std::vector<Statement> menu_;
  int statements_left_ = 0;
  int repeats_left_ = 0;
  bool some_have_returned_ = false;
};

}  // namespace

Kernel generate(std::uint64_t seed, const Support& supports, Edition edition) {
  return Generator(seed, supports, edition).generate();
}

}  // namespace cubist::fuzz
