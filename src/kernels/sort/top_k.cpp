// `top_k` without a sort. A cube takes a chunk of a row. The k-th best of its units' best items is
// a bound that few items pass, and those are ranked by comparison. The chunks' results are a
// shorter row.

#include "cubist/kernels/gather.hpp"
#include "cubist/kernels/map.hpp"
#include "cubist/kernels/sort.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/checks.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/rows/rows.hpp"
#include "kernels/sort/bitonic.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

struct Selection {
  int units;
  int items;
  int most;  ///< A bound on k. Only k units have items that pass.
};

/// `positions` are those of the keys in the user's row, if this is not that row.
void select_best(Source keys, std::optional<Source> positions, Destination best_keys,
                 Destination best_positions, std::vector<Divisor> shape, Index length, U32 k,
                 Comptime<KeyOrder> order, Comptime<Selection> selection) {
  start_early();
  const auto [units, count_each, most] = *selection;
  Coordinates row = unflatten(cube_pos(), shape);
  const Index chunk = row.back();
  const Index start = chunk * (units * count_each);
  const Index present = length - start;
  std::vector<Number> stored;
  for (int item = 0; item < count_each; ++item) {
    const Index place = unit_pos() + (item * units);
    stored.push_back(keys.load(row, Piece::single(start + place, place < present))[0]);
  }
  std::vector<Ranked> items;
  for (int item = 0; item < count_each; ++item) {
    const Index place = unit_pos() + (item * units);
    const Int key = (*order)(cast<Int>(stored[item]));
    items.push_back({select(place < present, key, ~Int(key.type(), 0)), cast<U32>(place)});
  }
  Ranked own = items[0];
  for (const Ranked& item : items) {
    own.position = select(item.key < own.key, item.position, own.position);
    own.key = min(own.key, item.key);
  }

  const Type type = own.key.type();
  const RankedArray leaders(type, units + 1);
  const RankedArray passed(type, most * count_each);
  const auto count = shared<Atomic<U32>>(1);
  leaders.set(unit_pos(), own);
  if_ (unit_pos() == 0) count[0].store(0);
  sync_cube();
  U32 rank = 0;
  for (const Index other : range(units).unrolled(8)) rank += cast<U32>(leaders[other] < own);
  if_ (rank == k - 1) leaders.set(units, own);
  sync_cube();
  if_ (rank < k) {
    const Ranked bound = leaders[units];
    for (const Ranked& item : items) {
      if_ ((!(bound < item)) & (item.position < present)) passed.set(count[0].fetch_add(1), item);
    }
  }
  sync_cube();
  const Index candidates = count[0].load();
  for (const Index candidate : range(unit_pos(), candidates, units)) {
    const Ranked item = passed[candidate];
    U32 place = 0;
    for (const Index other : range(candidates)) place += cast<U32>(passed[other] < item);
    const Piece from = Piece::single(start + item.position, place < k);
    const Piece to = Piece::single((chunk * k) + place, place < k);
    best_keys.store(row, to, keys.load(row, from));
    best_positions.store(row, to,
                         positions ? positions->load(row, from) : join({cast<Number>(from.slot)}));
  }
}

/// Nothing if k is too large for it to pay, or to fit.
std::optional<Selection> selection_for(const DeviceProperties& device, Type key,
                                       std::uint64_t length, std::uint64_t k) {
  int units = usual_units(device.target);
  if (std::cmp_greater(2 * k, units)) return std::nullopt;
  const bool is_short = length <= 4U * units;
  // Ranking the leaders is quadratic in the units. Fewer need more shared memory for their items,
  // which costs a shader its occupancy.
  if (device.is_gpu && device.target.max_shared_bytes > 64 << 10 && !is_short && k <= 64)
    units = 128;
  const int most = k <= 64 ? 64 : 128;
  const std::uint64_t item_bytes = std::max<std::uint64_t>(key.bytes(), 4) + 4;
  const std::uint64_t room = ((device.target.max_shared_bytes / item_bytes) - (2 * units)) / most;
  const std::uint64_t wanted = is_short        ? 4
                               : device.is_gpu ? 32 * usual_units(device.target) / units
                                               : 8;
  return Selection{units, static_cast<int>(std::min(wanted, std::bit_floor(room))), most};
}

/// Each round keeps the best `k` of each chunk.
void select_from_rows(const Stream& stream, AnyTensor keys, const AnyTensor& values,
                      const AnyTensor& positions, const KeyOrder& order) {
  const DeviceProperties& device = stream.device().properties();
  const std::uint64_t k = last_extent(values);
  const Type counter = counter_type(last_extent(keys));
  std::optional<AnyTensor> places;
  for (bool is_last = false; !is_last;) {
    const std::uint64_t length = last_extent(keys);
    const Selection selection = selection_for(device, order.type, length, k).value();
    const std::uint64_t each = std::uint64_t{1} * selection.units * selection.items;
    const std::uint64_t chunks = divide_up(length, each);
    is_last = chunks == 1;
    const Dimensions shorter = with_axis(
        keys.shape(), -1, ((chunks - 1) * k) + std::min(k, length - ((chunks - 1) * each)));
    const AnyTensor next_keys = is_last ? values : empty(stream, keys.element_type(), shorter);
    const AnyTensor next_places = is_last ? positions : empty(stream, counter, shorter);
    launch_unchecked<select_best>(
        stream, {keys.size() / length * chunks, selection.units}, Source::of(keys),
        places ? std::optional(Source::of(*places)) : std::nullopt, Destination::of(next_keys),
        Destination::of(next_places), divisors(with_axis(keys.shape(), -1, chunks)), length, k,
        order, selection);
    keys = next_keys;
    places = next_places;
  }
}

}  // namespace

void top_k(const Stream& stream, const AnyTensor& input, const AnyTensor& values,
           const AnyTensor& positions, const TopKOptions& options) {
  const Checker check{"top_k"};
  const int axis = check.axis(input, options.axis);
  check.shape_but_for(axis, "the output for values", values, input.shape());
  check.type("the output for values", values, input.element_type());
  check.shape("the output for positions", positions, values.shape());
  check.integers("the output for positions", positions);
  check.apart({{"the output for values", values}, {"the output for positions", positions}}, {});
  const std::uint64_t k = values.shape()[axis];
  if (k > input.shape()[axis]) {
    check.refuse("the input is " + describe(input) + " and the output for values is " +
                 describe(values) + ", but k must not exceed the input's extent");
  }
  if (values.size() == 0) return;
  check.counts_to("the output for positions", positions, input.shape()[axis] - 1);
  const LibraryCall call(stream, check.function, {input, values});
  const AnyTensor source = apart_from(stream, apart_from(stream, input, values), positions);
  const DeviceProperties& device = stream.device().properties();
  if (!selection_for(device, input.element_type(), k, k)) {
    const AnyTensor order = empty(stream, counter_type(input.shape()[axis]), input.shape());
    argsort(stream, source, order, {.axis = axis, .descending = options.largest});
    gather(stream, source, order.slice(axis, 0, k), values,
           {.axis = axis, .out_of_range = OutOfRange::ignore});
    return copy(stream, order.slice(axis, 0, k), positions);
  }

  for_rows_in_pieces(stream,
                     merge_axes({axis_last(as_bits(values), axis), axis_last(positions, axis),
                                 axis_last(as_bits(source), axis)},
                                1),
                     2, [&](const std::vector<AnyTensor>& rows) {
                       select_from_rows(stream, rows[2], rows[0], rows[1],
                                        {input.element_type(), options.largest});
                     });
}

}  // namespace cubist::kernels
