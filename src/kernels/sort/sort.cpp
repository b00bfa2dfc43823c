// Rows that fit a cube take the bitonic sort, and one long row goes straight to the radix sort. For
// other shapes an argsort comes first, and the keys and values are gathered by it.

#include "cubist/kernels/sort.hpp"

#include "cubist/kernels/gather.hpp"
#include "cubist/kernels/map.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/checks.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/sort/bitonic.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/indices.hpp"
#include "kernels/tensors/overlap.hpp"

namespace cubist::kernels {
namespace {

void count_up(Slice<Int> numbers, Index first) {
  if_ (absolute_pos() < numbers.size()) {
    numbers[absolute_pos()] = cast<Int>(numbers.element_type(), first + absolute_pos());
  }
}

void fill_with_positions(const Stream& stream, const AnyTensor& row) {
  for_runs_that_fit(stream, {row}, 1, [&](std::uint64_t first, std::uint64_t count) {
    launch_unchecked<count_up>(stream, cover(count), row.slice(0, first, count).buffer(), first);
  });
}

struct RowOf {
  Divisor length;
  Index operator()(const Index& flat) const { return flat / length; }
};
/// A binary search.
struct SegmentOf {
  Tensor<const Int> offsets;

  Index operator()(const Index& position) const {
    Index low = 0;
    Index high = offsets.size() - 1;
    while_ (high - low > 1) {
      const Index middle = low + ((high - low) / 2);
      const Bool is_later = saturated(offsets[middle]) <= position;
      low = select(is_later, middle, low);
      high = select(is_later, high, middle);
    }
    return low;
  }
};
struct PositionOf {
  Divisor length;
  Index operator()(const Index& flat) const { return flat % length; }
};

void check_offsets(Tensor<const Int> offsets, Index size) {
  const Index k = absolute_pos();
  if_ (k >= offsets.size()) return;
  const Index own = saturated(offsets[k]);
  const Bool is_last = k + 1 == offsets.size();
  const Index next = select(is_last, size, saturated(offsets[min(k + 1, offsets.size() - 1)]));
  device_assert(((k != 0) | (own == 0)) & select(is_last, own == size, own <= next),
                "sort: offsets[{}] is {}, but the offsets must rise from 0 to {}", k, offsets[k],
                size);
}

int bits_in(Type type) { return static_cast<int>(8 * type.bytes()); }

/// An argsort along the last axis. Rows or segments are sorted all together by key, and then stably
/// by their own number.
AnyTensor order_of(const Stream& stream, const AnyTensor& keys, const SortOptions& options) {
  const KeyOrder order{keys.element_type(), options.descending};
  const AnyBuffer bits = as_bits(contiguous(stream, keys)).buffer();
  const std::uint64_t length = last_extent(keys);
  const Type type = counter_type(keys.size());
  AnyTensor positions = empty(stream, type, keys.shape());
  AnyTensor by_key = empty(stream, type, keys.shape());
  fill_with_positions(stream, positions.reshape({keys.size()}));
  radix_sort(stream, {bits, positions.buffer()},
             {stream.empty(bits.element_type(), bits.size()), by_key.buffer()}, order,
             bits_in(order.type));
  const std::optional<AnyTensor>& offsets = options.offsets;
  if (offsets) launch<check_offsets>(stream, cover(offsets->size()), *offsets, length);
  const std::uint64_t count = offsets ? offsets->size() - 1 : keys.size() / length;
  if (count <= 1) return by_key;

  const AnyTensor rows = empty(stream, counter_type(count), keys.shape());
  offsets ? map(stream, {by_key}, rows, SegmentOf{*offsets})
          : map(stream, {by_key}, rows, RowOf{length});
  radix_sort(stream, {rows.buffer(), by_key.buffer()},
             {stream.empty(rows.element_type(), keys.size()), positions.buffer()},
             {rows.element_type(), false}, static_cast<int>(std::bit_width(count - 1)));
  if (!offsets) map(stream, {positions}, positions, PositionOf{length});
  return positions;
}

bool has_short_rows(const Stream& stream, const AnyTensor& keys, const SortOptions& options) {
  return !options.offsets &&
         last_extent(keys) <= longest_short_row(target_of(stream), keys.element_type());
}

/// Gives the axis.
int check_options(const Checker& check, const AnyTensor& keys, const SortOptions& options) {
  if (const std::optional<AnyTensor>& offsets = options.offsets) {
    check.integers("the tensor of offsets", *offsets);
    if (keys.rank() != 1 || offsets->rank() != 1 || offsets->size() == 0) {
      check.refuse("the keys are " + describe(keys) + " and the offsets " + describe(*offsets) +
                   ", but each must have one axis, and there must be an offset");
    }
  }
  return check.axis(keys, options.axis);
}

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

/// Along the last axis. The keys come first.
void sort_fitting(const Stream& stream, std::vector<Column> columns, const SortOptions& options) {
  for (Column& column : columns) {
    for (const Column& other : columns) column.from = apart_from(stream, column.from, other.to);
  }
  const AnyTensor& keys = columns.front().from;
  if (has_short_rows(stream, keys, options))
    return sort_short_rows(stream, keys, options.descending, columns, {});
  if (keys.size() == last_extent(keys) && !options.offsets)
    return sort_one_row(stream, columns, options.descending);
  const AnyTensor positions = order_of(stream, keys, options);
  for (const Column& column : columns)
    gather(stream, column.from, positions, column.to,
           {.axis = -1, .out_of_range = OutOfRange::ignore});
}

/// How many keys can be sorted at once, with their values and positions.
std::uint64_t most_at_once(const Stream& stream, const std::vector<Column>& columns) {
  std::uint64_t bytes = 4;
  for (const Column& column : columns)
    bytes = std::max<std::uint64_t>(bytes, column.from.element_type().bytes());
  return binding_bytes(stream) / bytes;
}

bool fit_bindings(const Stream& stream, const std::vector<Column>& columns) {
  return columns.front().from.size() <= most_at_once(stream, columns) &&
         std::ranges::none_of(columns, [&](const Column& column) {
           return exceeds_binding(stream, column.from, column.to);
         });
}

/// Sorts dense copies in place. A row that is too long takes a bubble sort of its blocks, in which
/// sorting two neighbours together stands for a swap.
void sort_in_pieces(const Stream& stream, const std::vector<Column>& columns,
                    const SortOptions& options) {
  const std::uint64_t length = last_extent(columns.front().from);
  const std::uint64_t rows = columns.front().from.size() / length;
  std::vector<AnyTensor> copies;
  for (const Column& column : columns)
    copies.push_back(cast(stream, column.from, column.from.element_type()).reshape({rows, length}));
  const auto sort_part = [&](std::uint64_t row, std::uint64_t height, std::uint64_t first,
                             std::uint64_t width) {
    std::vector<Column> parts;
    for (const AnyTensor& all : copies) {
      const AnyTensor part = all.slice(0, row, std::min(height, rows - row))
                                 .slice(1, first, std::min(width, length - first));
      parts.push_back({part, part});
    }
    sort_fitting(stream, parts, options);
  };
  const std::uint64_t block = most_at_once(stream, columns) / 2;
  const std::uint64_t height = std::max<std::uint64_t>(2 * block / length, 1);
  for (std::uint64_t row = 0; row < rows; row += height) {
    for (std::uint64_t unsorted = std::max<std::uint64_t>(divide_up(length, block), 2);
         unsorted > 1; --unsorted) {
      for (std::uint64_t k = 0; k + 1 < unsorted; ++k) sort_part(row, height, k * block, 2 * block);
    }
  }
  for (std::size_t k = 0; k < columns.size(); ++k)
    copy(stream, copies[k].reshape(columns[k].to.shape()), columns[k].to);
}

/// The keys come first.
void sort_columns(const Checker& check, const Stream& stream, std::vector<Column> columns,
                  const SortOptions& options) {
  const int axis = check_options(check, columns.front().from, options);
  if (columns.front().from.size() == 0) return;
  const LibraryCall call(stream, check.function, {columns.front().from});
  for (Column& column : columns)
    column = {axis_last(column.from, axis), axis_last(column.to, axis)};
  (options.offsets || fit_bindings(stream, columns)) ? sort_fitting(stream, columns, options)
                                                     : sort_in_pieces(stream, columns, options);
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
  sort_columns(check, stream, {checked(check, "the output", keys, sorted_keys)}, options);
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
  sort_columns(check, stream, columns, options);
}

void argsort(const Stream& stream, const AnyTensor& keys, const AnyTensor& positions,
             const SortOptions& options) {
  const Checker check{"argsort"};
  const int axis = check_options(check, keys, options);
  check.shape("the output", positions, keys.shape());
  check.integers("the output", positions);
  check.writable("the output", positions);
  if (keys.size() == 0) return;
  check.counts_to("the output", positions, keys.shape()[axis] - 1);
  const LibraryCall call(stream, check.function, {keys});
  const AnyTensor rows = axis_last(keys, axis);
  if (!options.offsets && !fit_bindings(stream, {{rows, positions}})) {
    const AnyTensor numbers = empty(stream, counter_type(last_extent(rows)), {last_extent(rows)});
    fill_with_positions(stream, numbers);
    return sort_in_pieces(stream,
                          {{rows, empty(stream, rows.element_type(), rows.shape())},
                           {numbers.broadcast(rows.shape()), axis_last(positions, axis)}},
                          options);
  }
  if (has_short_rows(stream, rows, options))
    return sort_short_rows(stream, apart_from(stream, rows, positions), options.descending, {},
                           axis_last(positions, axis));
  copy(stream, order_of(stream, rows, options), axis_last(positions, axis));
}

}  // namespace cubist::kernels
