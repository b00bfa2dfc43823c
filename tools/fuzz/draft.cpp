#include "fuzz/draft.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

namespace cubist::fuzz {

using detail::Barrier;
using detail::Combine;
using detail::Position;
using enum Element;

Node assignment(Node place, Node value) {
  return {Kind::assign, {}, 0, {std::move(place), std::move(value)}};
}
Node barrier(Barrier kind) { return {Kind::barrier, {}, static_cast<std::uint64_t>(kind)}; }
Node subslice(const Node& memory, Node offset, Node count) {
  return {Kind::subslice, memory.type, 0, {memory, std::move(offset), std::move(count)}};
}

namespace {

constexpr std::uint64_t max_shared_bytes = 32 << 10;

/// Seeds from 2^32 on give kernels that a browser takes.
bool is_for_browsers(std::uint64_t seed) { return seed >> 32U != 0; }

bool has_64_bits(std::uint64_t seed, const Support& supports) {
  return !is_for_browsers(seed) && supports.int64 && supports.float64;
}

}  // namespace

Draft::Draft(std::uint64_t seed, const Support& supports, Edition edition)
    : has_wide_atomics_(supports.wide_atomics && has_64_bits(seed, supports)),
      has_ordered_atomics_(supports.ordered_atomics && !is_for_browsers(seed)),
      dice_(seed, edition),
      make_(dice_, names_, has_64_bits(seed, supports)) {
  kernel_.seed = seed;
  choose_grid();
  add_scalars();
  for (auto k = dice_.between(1, 3); k > 0; --k) add_input();
  for (auto k = dice_.between(1, 3); k > 0; --k) add_writable_buffer(kernel_.body);
  if (dice_.percent_since(Edition::second, 30)) add_unwritten_buffer();
}

void Draft::choose_grid() {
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

void Draft::add_scalars() {
  for (auto k = dice_.between(1, 3); k > 0; --k) {
    kernel_.scalars.push_back(make_.any_constant(make_.any_stored_type().lane()));
  }
  if (make_.has_wide_index()) {
    kernel_.scalars.push_back(make_.constant(index_type, (std::int64_t{1} << 32) + dice_.below(4)));
  }
  for (std::size_t k = 0; k < kernel_.scalars.size(); ++k) {
    names_.variables.push_back({{Kind::argument, kernel_.scalars[k].type, k}, true, false});
  }
}

Array Draft::add_argument(const BufferArgument& buffer, Sharing sharing) {
  kernel_.buffers.push_back(buffer);
  const std::size_t offset = buffer.first_lane * buffer.type.lane().bytes();
  return {.memory = {Kind::buffer, buffer.type, kernel_.buffers.size() - 1},
          .length = buffer.length,
          .sharing = sharing,
          .writable = buffer.writable,
          .root = buffer.allocation + 1,
          .alignment = std::size_t{1} << std::countr_zero(offset | 16U)};
}

Array Draft::add_buffer(Type type, std::size_t length, Sharing sharing) {
  const std::size_t first_lane = dice_.percent(70) ? 0 : dice_.between(1, 5);
  Allocation allocation{type.element, {}};
  allocation.lanes.resize(first_lane + ((length + 1) * type.width));
  for (std::uint64_t& lane : allocation.lanes) lane = make_.any_bits(type.element);
  kernel_.allocations.push_back(std::move(allocation));
  return add_argument(
      {type, length, sharing != Sharing::read_only, kernel_.allocations.size() - 1, first_lane},
      sharing);
}

Array Draft::add_overlapping(const Array& buffer, std::size_t skipped) {
  BufferArgument again = kernel_.buffers.back();
  again.writable = dice_.percent(50);
  again.first_lane += skipped * again.type.width;
  again.length -= skipped;
  return add_argument(again, buffer.sharing);
}

std::size_t Draft::about(std::size_t full) {
  return dice_.percent(65) ? full : full - dice_.below(std::min<std::size_t>(full, 40) + 1);
}

void Draft::add_input() {
  const Type type = make_.any_stored_type();
  const std::size_t length =
      about(dice_.pick<std::size_t>({all_units_, all_units_, (all_units_ + 1) / 2, 16}));
  const Array& input = names_.arrays.emplace_back(add_buffer(type, length, Sharing::read_only));
  if (dice_.percent(75))
    declare(element_of(input, position(Position::absolute_pos)), false, kernel_.body);
}

void Draft::add_unwritten_buffer() {
  Type type = any_counter();
  if (dice_.percent(30)) type = {type.bytes() == 8 ? f64 : f32};
  Array buffer = add_buffer(type, about(all_units_), Sharing::read_only);
  kernel_.buffers.back().writable = true;
  buffer.takes_atomic_loads = true;
  names_.arrays.push_back(buffer);
  if (!dice_.percent(30)) return;
  names_.arrays.push_back(add_overlapping(buffer, 0));
  names_.arrays.back().writable = false;
}

void Draft::add_striped_buffer() {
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

void Draft::declare_part(Array whole, Position owner, std::uint64_t count, Block& block) {
  const Node length = make_.constant(index_type, count);
  whole.memory = subslice(whole.memory, lanewise(Op::mul, {position(owner), length}), length);
  whole.length = count;
  whole.alignment = std::min(whole.alignment, whole.memory.type.bytes());
  declare_array(std::move(whole), block);
}

void Draft::add_writable_buffer(Block& block) {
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
    const Type counter = any_counter();
    Array buffer = add_buffer(counter, dice_.between(1, 9), Sharing::contended);
    buffer.update = any_commutative_update();
    names_.arrays.push_back(buffer);
  }
}

Type Draft::any_counter() {
  return {has_wide_atomics_ ? dice_.pick({i32, u32, i64, u64}) : dice_.pick({i32, u32})};
}

Combine Draft::any_commutative_update() {
  using enum Combine;
  return dice_.pick({add, add, sub, min, max, bit_and, bit_or, bit_xor});
}

std::uint64_t Draft::any_mode(Combine combine, bool is_contended) {
  using enum std::memory_order;
  std::memory_order order = relaxed;
  if (has_ordered_atomics_ && dice_.percent_since(Edition::second, 30)) {
    order = combine == Combine::load    ? dice_.pick({acquire, seq_cst})
            : combine == Combine::store ? dice_.pick({release, seq_cst})
                                        : dice_.pick({acquire, release, acq_rel, seq_cst});
  }
  const bool is_local = !is_contended && dice_.percent_since(Edition::second, 25);
  return detail::atomic_mode(combine, order, is_local ? Scope::cube : Scope::device);
}

bool Draft::reserve_shared(std::uint64_t bytes) {
  shared_bytes_ += bytes;
  return shared_bytes_ <= max_shared_bytes;
}

Node Draft::declare(Node value, bool is_uniform, Block& block) {
  Node variable{Kind::variable, value.type, names_made_++};
  block.push_back({Kind::declare, {}, variable.number, {std::move(value)}});
  names_.variables.push_back({variable, is_uniform, true});
  return variable;
}

Array Draft::declare_array(Array array, Block& block) {
  const Node named{Kind::array, array.memory.type, names_made_++};
  block.push_back({Kind::declare, {}, named.number, {std::exchange(array.memory, named)}});
  if (array.root == 0) array.root = max_buffers + names_made_;
  return names_.arrays.emplace_back(std::move(array));
}

void Draft::observe_from(std::size_t first, bool in_loop, Block& block) {
  for (std::size_t k = names_.variables.size(); k-- > first;) {
    const Variable& variable = names_.variables[k];
    if (!variable.is_assignable || kernel_.buffers.size() >= max_buffers) continue;
    Type type = variable.value.type;
    if (type.is_bool()) type.element = u8;
    if (type.element == Element::index) type.element = make_.allowed(u64);
    if (type.element == tf32) type.element = f32;
    const Array output = add_buffer(type, all_units_, Sharing::striped);
    const Node place = element_of(output, position(Position::absolute_pos));
    Node value = converted(variable.value, type);
    if (in_loop && type.is_integer())
      value = lanewise(Op::sub, {value, place});  // every trip counts
    block.push_back(assignment(place, value));
  }
}

}  // namespace cubist::fuzz
