// Batcher's bitonic sort, for rows that fit a cube. A unit takes the items whose positions differ
// in a few neighbouring bits, and so does as many steps in registers between two trips through
// shared memory.

#include "kernels/sort/bitonic.hpp"

#include "kernels/hardware/properties.hpp"
#include "kernels/rows/rows.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

constexpr int banks = 32;

struct Network {
  int item_bits;  ///< Of a unit's items.
  int row_bits;   ///< Of a padded row.
  int rows;       ///< Of a cube.

  [[nodiscard]] int items() const { return 1 << item_bits; }
  [[nodiscard]] int team() const { return 1 << (row_bits - item_bits); }
};

struct Move {
  Source from;
  Destination to;
};

/// The steps that finish bitonic runs of `2^bits` items.
void merge(std::vector<Ranked>& items, int bits, const std::function<Bool(int)>& descends) {
  for (int distance = 1 << (bits - 1); distance > 0; distance /= 2) {
    for (int low = 0; std::cmp_less(low, items.size()); ++low) {
      if ((low & distance) != 0) continue;
      const Ranked a = items[low];
      const Ranked b = items[low + distance];
      const Bool swaps = (b < a) ^ descends(low);
      items[low] = {select(swaps, b.key, a.key), select(swaps, b.position, a.position)};
      items[low + distance] = {select(swaps, a.key, b.key), select(swaps, a.position, b.position)};
    }
  }
}

void sort_rows(Source keys, std::vector<Move> moves, std::optional<Destination> positions,
               std::vector<Divisor> shape, Index rows, Index length, Comptime<KeyOrder> order,
               Comptime<Network> network) {
  start_early();
  const int team = network->team();
  const int bits = network->item_bits;
  const Index member = unit_pos() % team;
  const Index number = (cube_pos() * network->rows) + (unit_pos() / team);
  const Coordinates row = unflatten(number, shape);
  const auto piece = [&](const Index& position) {
    return Piece::single(position, (number < rows) & (position < length));
  };

  // Padding has the highest key and the highest positions, and so stays at the end.
  std::vector<Ranked> items;
  for (int k = 0; k < network->items(); ++k) {
    const Piece own = piece(member + (k * team));
    const Int key = (*order)(cast<Int>(keys.load(row, own)[0]));
    items.push_back({select(own.present, key, ~Int(key.type(), 0)), cast<U32>(own.slot)});
  }
  for (int level = 1; level <= bits; ++level)
    merge(items, level,
          [&](int k) { return level == bits ? member % 2 != 0 : Bool((k >> level) % 2 != 0); });

  const int size = network->rows << network->row_bits;
  const RankedArray all(items[0].key.type(), size + (size / banks));
  const auto padded = [&](const Index& position) {
    const Index place = (unit_pos() / team << network->row_bits) + position;
    return place + (place / banks);
  };
  for (int k = 0; k < network->items(); ++k) all.set(padded((member << bits) + k), items[k]);
  for (const Index level : range(bits + 1, network->row_bits + 1)) {
    // The last round repeats some steps, which changes nothing.
    for (const Index done : range(0, level, bits)) {
      const Index shift = sub_sat(level - done, bits);
      const Index first =
          (member >> shift << (shift + bits)) + (member & ((Index(1) << shift) - 1));
      sync_cube();
      for (int k = 0; k < network->items(); ++k)
        items[k] = all[padded(first + (Index(k) << shift))];
      const Bool descends = (first >> level) % 2 != 0;
      merge(items, bits, [&](int /*k*/) { return descends; });
      for (int k = 0; k < network->items(); ++k)
        all.set(padded(first + (Index(k) << shift)), items[k]);
    }
  }
  sync_cube();
  for (const Index k : range(network->items())) {
    const Piece to = piece(member + (k * team));
    const U32 position = all.positions[padded(to.slot)];
    if (positions) positions->store(row, to, join({cast<Number>(position)}));
    for (const Move& move : moves)
      move.to.store(row, to, move.from.load(row, Piece::single(position, to.present)));
  }
}

}  // namespace

std::uint64_t longest_short_row(const Target& target, Type key) {
  const std::uint64_t item_bytes = std::max<std::uint64_t>(key.bytes(), 4) + 4;
  return std::min<std::uint64_t>(
      {std::bit_floor(target.max_shared_bytes / item_bytes * banks / (banks + 1)),
       std::uint64_t{8} * target.max_units, 8192});
}

void sort_short_rows(const Stream& stream, const AnyTensor& keys, bool descending,
                     const std::vector<Column>& columns,
                     const std::optional<AnyTensor>& positions) {
  std::vector<AnyTensor> tensors{as_bits(keys)};
  for (const Column& column : columns) {
    tensors.push_back(as_bits(column.from));
    tensors.push_back(as_bits(column.to));
  }
  if (positions) tensors.push_back(*positions);
  tensors = merge_axes(tensors, 1);
  std::vector<Move> moves;
  for (std::size_t k = 0; k < columns.size(); ++k)
    moves.push_back({Source::of(tensors[(2 * k) + 1]), Destination::of(tensors[(2 * k) + 2])});

  const std::uint64_t length = last_extent(keys);
  const std::uint64_t rows = keys.size() / length;
  const int row_bits = std::max(static_cast<int>(std::bit_width(length - 1)), 3);
  Network network{stream.device().properties().is_gpu && row_bits > 6 ? 4 : 3, row_bits, 1};
  network.rows = std::max(64 / network.team(), 1);
  launch_unchecked<sort_rows>(
      stream, {divide_up(rows, network.rows), network.rows * network.team()},
      Source::of(tensors[0]), moves,
      positions ? std::optional(Destination::of(tensors.back())) : std::nullopt,
      divisors(leading_shape(tensors[0])), rows, length, KeyOrder{keys.element_type(), descending},
      network);
}

}  // namespace cubist::kernels
