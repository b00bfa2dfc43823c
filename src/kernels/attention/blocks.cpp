#include "kernels/attention/blocks.hpp"

#include "cubist/kernels/cube.hpp"
#include "cubist/kernels/map.hpp"
#include "cubist/lang/cube_shape.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

constexpr unsigned has_seen = 1;
constexpr unsigned has_hidden = 2;

/// A cube for each block. `across` of its units take neighbouring keys.
void classify_blocks(AttentionRules rules, Slice<U32> states, std::vector<Divisor> grid,
                     Divisor group, Comptime<TileSize> size, Comptime<int> across) {
  start_early();
  const Coordinates at = unflatten(cube_pos(), grid);
  const Sequence sequence(rules, at[0]);
  const Index first_row = at[2] * size->rows;
  const Index first_key = at[3] * size->columns;
  const Index end_of_rows = min(first_row + size->rows, sequence.queries * group.value());
  U32 state = 0;
  for (const Index row :
       range(first_row + (unit_pos() / across), end_of_rows, cube_shape().volume() / across)) {
    const Index head = (at[1] * group.value()) + (row % group);
    const Index query = row / group;
    const Index end = min(first_key + size->columns, sequence.end_of_keys(query));
    for (const Index key : range(first_key + (unit_pos() % across), end, *across))
      state |= select(sequence.passes_masks(head, query, key), has_seen, has_hidden);
  }
  state = cube_reduce(state, [](const U32& a, const U32& b) { return a | b; });
  if_ (unit_pos() == 0) states[cube_pos()] = state;
}

/// A cube for each list.
void compact_blocks(Tensor<const U32> states, Slice<U32> lists, std::vector<Divisor> grid) {
  start_early();
  Coordinates at = unflatten(cube_pos(), grid);
  at.emplace_back();
  const Index blocks = states.shape(3);
  const Index list = cube_pos() * (blocks + 1);
  U32 count = 0;
  for (const Index first : range(0, blocks, cube_shape().volume())) {
    at[3] = first + unit_pos();
    U32 state = 0;
    if_ (at[3] < blocks) state = states[at];
    const Scanned<U32> places = cube_prefix_sums(state & has_seen);
    if_ ((state & has_seen) != 0)
      lists[list + 1 + count + places.exclusive] = (2 * cast<U32>(at[3])) + (state / has_hidden);
    count += places.total;
  }
  if_ (unit_pos() != 0) return;
  lists[list] = count;
  if_ (count == 0) lists[list + 1] = 1;
}

}  // namespace

BlockLists list_blocks(const Stream& stream, const AttentionProblem& problem,
                       const BlockShape& shape) {
  const AttentionOptions& options = problem.options;
  if (!options.mask && !options.mask_function.function) return std::nullopt;
  const auto varies_along = [&](int axis) {
    return (options.mask && options.mask->strides()[axis] != 0) ||
           options.mask_function.arguments > 2 + axis;
  };
  const bool has_lengths = options.key_lengths || options.query_lengths;
  const std::uint64_t groups = problem.heads / shape.group;
  const Dimensions grid{
      varies_along(0) || has_lengths ? problem.batches : 1, varies_along(1) ? groups : 1,
      divide_up(problem.queries * shape.group, shape.rows), divide_up(problem.keys, shape.keys)};
  AnyTensor states = empty(stream, type_of<U32>, grid);
  const Target& target = target_of(stream);
  const bool is_cpu = planes_are_registers(target);
  const int units = is_cpu ? target.plane_size : 128;
  launch<classify_blocks>(stream, {states.size(), units}, AttentionRules::of(problem),
                          states.buffer(), divisors(grid), shape.group,
                          TileSize{shape.rows, shape.keys},
                          is_cpu                            ? units
                          : options.mask || shape.rows < 64 ? 32
                                                            : 1);

  if (shape.lists_rows) states = transposed(states);
  const Dimensions& extents = states.shape();
  const AnyTensor lists =
      empty(stream, type_of<U32>, {extents[0], extents[1], extents[2], extents[3] + 1});
  launch_unchecked<compact_blocks>(stream, {states.size() / extents[3], 32}, states, lists.buffer(),
                                   divisors({extents[0], extents[1], extents[2]}));
  return lists.broadcast({problem.batches, groups, extents[2], extents[3] + 1});
}

Blocks::Blocks(const BlockLists& lists, const Coordinates& tile, const Index& first,
               const Index& end)
    : lists_(lists),
      first_(lists ? lists->layout().offset({tile[0], tile[1], tile[2], 0}) : first) {
  count = lists ? Index(lists->data()[first_]) : sub_sat(end, first);
}

Block Blocks::operator[](const Index& step) const {
  if (!lists_) return {first_ + step, false};
  const U32 entry = lists_->data()[first_ + 1 + min(step, sub_sat(count, 1))];
  return {entry / 2, entry % 2 != 0};
}

}  // namespace cubist::kernels
