// One long row goes straight to the radix sort. For other shapes an argsort comes first, and the
// keys and values are gathered by it.

#include "cubist/kernels/sort.hpp"

#include "cubist/kernels/gather.hpp"
#include "cubist/kernels/map.hpp"
#include "kernels/dispatch/checks.hpp"
#include "kernels/sort/radix_sort.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/overlap.hpp"

namespace cubist::kernels {
namespace {

/// Up to here, comparing each key with its whole row costs less than the radix sort's passes.
constexpr std::uint64_t short_row = 256;

void order_short_rows(Slice<const Int> keys, Slice<Int> positions, Divisor length,
                      Comptime<KeyOrder> order) {
  const Index flat = absolute_pos();
  if_ (flat >= keys.size()) return;
  const Index position = flat % length;
  const Index row = flat - position;
  const Int own = (*order)(keys[flat]);
  Index place = 0;
  for (const Index other : range(length.value())) {
    const Int key = (*order)(keys[row + other]);
    place += cast<Index>((key < own) | ((key == own) & (other < position)));
  }
  positions[row + place] = cast<Int>(positions.element_type(), position);
}

void count_up(Slice<Int> numbers) {
  if_ (absolute_pos() < numbers.size()) {
    numbers[absolute_pos()] = cast<Int>(numbers.element_type(), absolute_pos());
  }
}

struct RowOf {
  Divisor length;
  Index operator()(const Index& flat) const { return flat / length; }
};
struct PositionOf {
  Divisor length;
  Index operator()(const Index& flat) const { return flat % length; }
};

int bits_in(Type type) { return static_cast<int>(8 * type.bytes()); }

/// A segmented argsort along the last axis. Long rows are sorted all together by key, and then
/// stably by row.
AnyTensor order_of(const Stream& stream, const AnyTensor& keys, bool descending) {
  const KeyOrder order{keys.element_type(), descending};
  const AnyBuffer bits = as_bits(contiguous(stream, keys)).buffer();
  const std::uint64_t length = last_extent(keys);
  const Type type = counter_type(keys.size());
  AnyTensor positions = empty(stream, type, keys.shape());
  if (length <= short_row) {
    launch_unchecked<order_short_rows>(stream, cover(keys.size()), bits, positions.buffer(), length,
                                       order);
    return positions;
  }
  AnyTensor by_key = empty(stream, type, keys.shape());
  launch_unchecked<count_up>(stream, cover(keys.size()), positions.buffer());
  radix_sort(stream, {bits, positions.buffer()},
             {stream.empty(bits.element_type(), bits.size()), by_key.buffer()}, order,
             bits_in(order.type));
  if (length == keys.size()) return by_key;

  const AnyTensor rows = empty(stream, type, keys.shape());
  map(stream, {by_key}, rows, RowOf{length});
  radix_sort(stream, {rows.buffer(), by_key.buffer()},
             {stream.empty(type, keys.size()), positions.buffer()}, {type, false},
             static_cast<int>(std::bit_width((keys.size() / length) - 1)));
  map(stream, {positions}, positions, PositionOf{length});
  return positions;
}

/// A tensor and where it goes, with the sorted axis last.
struct Column {
  AnyTensor from;
  AnyTensor to;
};

void sort_one_row(const Stream& stream, const std::vector<Column>& columns, bool descending) {
  std::vector<AnyTensor> results;
  for (const Column& column : columns) {
    results.push_back(column.to.is_contiguous()
                          ? column.to
                          : empty(stream, column.to.element_type(), column.to.shape()));
  }
  const auto input = [&](std::size_t k) {
    return as_bits(contiguous(stream, columns[k].from)).buffer();
  };
  Pairs from{input(0), {}};
  Pairs to{as_bits(results[0]).buffer(), {}};
  if (columns.size() == 2) {
    from.values = input(1);
    to.values = as_bits(results[1]).buffer();
  }
  const Type type = columns.front().from.element_type();
  radix_sort(stream, from, to, {type, descending}, bits_in(type));
  for (std::size_t k = 0; k < columns.size(); ++k) {
    if (!columns[k].to.is_contiguous()) copy(stream, results[k], columns[k].to);
  }
}

/// The keys come first.
void sort_columns(const Stream& stream, std::vector<Column> columns, int axis, bool descending) {
  if (columns.front().from.size() == 0) return;
  for (Column& column : columns) {
    for (const Column& other : columns) column.from = apart_from(stream, column.from, other.to);
    column = {axis_last(column.from, axis), axis_last(column.to, axis)};
  }
  const AnyTensor& keys = columns.front().from;
  if (keys.size() == last_extent(keys) && keys.size() > short_row) {
    sort_one_row(stream, columns, descending);
    return;
  }
  const AnyTensor positions = order_of(stream, keys, descending);
  for (const Column& column : columns)
    gather(stream, column.from, positions, column.to,
           {.axis = -1, .out_of_range = OutOfRange::ignore});
}

Column checked(const Checker& check, std::string_view name, const AnyTensor& from,
               const AnyTensor& to) {
  check.shape(name, to, from.shape());
  check.type(name, to, from.element_type());
  check.writable(name, to);
  return {from, to};
}

}  // namespace

void sort(const Stream& stream, const AnyTensor& keys, const AnyTensor& sorted_keys,
          const SortOptions& options) {
  const Checker check{"sort"};
  sort_columns(stream, {checked(check, "the output", keys, sorted_keys)},
               check.axis(keys, options.axis), options.descending);
}

void sort_pairs(const Stream& stream, const AnyTensor& keys, const AnyTensor& values,
                const AnyTensor& sorted_keys, const AnyTensor& sorted_values,
                const SortOptions& options) {
  const Checker check{"sort_pairs"};
  check.shape("the tensor of values", values, keys.shape());
  if (share_memory(sorted_keys, sorted_values))
    check.refuse("the outputs for keys and for values overlap: give each its own memory");
  const std::vector columns{checked(check, "the output for keys", keys, sorted_keys),
                            checked(check, "the output for values", values, sorted_values)};
  sort_columns(stream, columns, check.axis(keys, options.axis), options.descending);
}

void argsort(const Stream& stream, const AnyTensor& keys, const AnyTensor& positions,
             const SortOptions& options) {
  const Checker check{"argsort"};
  const int axis = check.axis(keys, options.axis);
  check.shape("the output", positions, keys.shape());
  check.integers("the output", positions);
  check.writable("the output", positions);
  if (keys.size() == 0) return;
  check.counts_to("the output", positions, keys.shape()[axis] - 1);
  copy(stream, order_of(stream, axis_last(keys, axis), options.descending),
       axis_last(positions, axis));
}

}  // namespace cubist::kernels
