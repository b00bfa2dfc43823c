// An LSD radix sort. In each pass a cube ranks its tile by one digit in shared memory, and writes
// each digit's keys as one run. Where that run goes depends on the earlier tiles. With forward
// progress, cubes pass those counts on by decoupled look-back (onesweep: Adinets and Merrill,
// 2022); otherwise every pass starts with a histogram and a scan.

#include "kernels/sort/radix_sort.hpp"

#include "cubist/kernels/cube.hpp"
#include "cubist/kernels/reduce.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/scan/look_back.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

struct Shape {
  int units;  ///< At least one for each digit.
  int run;    ///< The units that rank their keys together: a plane, or 1.
  int items;
  int digit_bits;

  [[nodiscard]] int digits() const { return 1 << digit_bits; }
  [[nodiscard]] int runs() const { return units / run; }
  [[nodiscard]] int tile() const { return units * items; }
};

struct Digits {
  Comptime<KeyOrder> order;
  Comptime<Shape> shape;
  U32 shift;

  U32 operator()(const Int& key, int later_passes = 0) const {
    const Int number = (*order)(key);
    const U32 bits = shift + (later_passes * shape->digit_bits);
    return cast<U32>(number >> cast<Int>(number.type(), bits)) & (shape->digits() - 1);
  }
};

/// The elements at `first`, `first + step` and so on; 0 past the end.
std::vector<Int> load_items(const Slice<const Int>& from, const Index& first, int step, int items) {
  std::vector<Int> values(static_cast<std::size_t>(items), Int(from.element_type(), 0));
  for (int item = 0; item < items; ++item) {
    const Index position = first + (item * step);
    if_ (position < from.size()) values[item] = from[position];
  }
  return values;
}

/// The histograms: adds to `counts[pass][digit][cube % columns]`, in a grid-stride loop over tiles.
void count_digits(Slice<const Int> keys, Slice<Atomic<Int>> counts, Index columns,
                  const Digits& digit_of, Comptime<int> passes) {
  const Shape shape = digit_of.shape;
  const int bins = *passes * shape.digits();
  const auto own = shared<Atomic<U32>>(bins);
  for (const Index bin : range(unit_pos(), bins, shape.units)) own[bin].store(0);
  sync_cube();
  for (const Index start :
       range(cube_pos() * shape.tile(), keys.size(), cube_count() * shape.tile())) {
    const Index first = start + unit_pos();
    const std::vector<Int> loaded = load_items(keys, first, shape.units, shape.items);
    for (int item = 0; item < shape.items; ++item) {
      if_ (first + (item * shape.units) < keys.size()) {
        for (int pass = 0; pass < *passes; ++pass) {
          own[digit_of(loaded[item], pass) + (pass * shape.digits())].fetch_add(1);
        }
      }
    }
  }
  sync_cube();
  for (const Index bin : range(unit_pos(), bins, shape.units)) {
    counts[bin * columns + cube_pos() % columns].fetch_add(
        cast<Int>(counts.element_type(), own[bin].load()));
  }
}

/// The look-back's state: for each tile and digit, a count above two status bits; and last, the
/// counter of tickets.
struct LookBack {
  static constexpr int is_own_count = 1;
  static constexpr int includes_earlier = 2;

  Slice<Atomic<Int>> words;

  [[nodiscard]] Index ticket() const { return take_ticket(words[words.size() - 1]); }

  void publish(const Index& tile, int digits, const Index& count, int flag) const {
    const Type type = words.element_type();
    words[tile * digits + unit_pos()].store((cast<Int>(type, count) << 2) |
                                            select(tile == 0, Int(type, includes_earlier), flag));
  }

  /// How many keys with this unit's digit the earlier tiles have.
  [[nodiscard]] Index look_back(const Index& tile, int digits) const {
    constexpr int window = 4;
    Index count = 0;
    Index unseen = tile;
    while_ (unseen != 0) {
      // Several words are loaded at once, as each load is a round trip to the L2 cache.
      std::vector<Int> found;
      for (int back = 1; back <= window; ++back) {
        found.push_back(words[(max(unseen, back) - back) * digits + unit_pos()].load());
      }
      Bool goes_on = true;
      for (const Int& word : found) {
        goes_on &= word != 0;
        count += select(goes_on, cast<Index>(word >> 2), 0);
        const Bool ends = (word & includes_earlier) != 0;
        unseen = select(goes_on, select(ends, 0, unseen - 1), unseen);
        goes_on &= !ends;
      }
    }
    return count;
  }
};

/// The units of this unit's run that hold the same digit: `match.any`, from a ballot for each bit.
struct Peers {
  U32 earlier;
  Bool is_last;
};

Peers peers_with(const U32& digit, const Shape& shape) {
  if (shape.run == 1) return {0, true};
  const Type type = bits_type(shape.run > 32 ? 8 : 4);
  Int same(type, UINT64_MAX >> (64 - shape.run));
  for (int bit = 0; bit < shape.digit_bits; ++bit) {
    const Bool is_set = (digit & (1 << bit)) != 0;
    const Int votes = cast<Int>(type, plane_ballot(is_set));
    same &= select(is_set, votes, ~votes);
  }
  const Int own = Int(type, 1) << cast<Int>(type, unit_pos_plane());
  return {popcount(same & (own - 1)), (same & ~(own | (own - 1))) == 0};
}

/// Ranks the digits of a tile, whose keys are in the order of run, item and unit.
class Ranking {
 public:
  /// A barrier must follow.
  explicit Ranking(const Shape& shape)
      : shape_(shape),
        counters_(shared<U32>(shape.runs() * shape.digits())),
        own_(unit_pos() / shape.run * shape.digits()) {
    for (int first = 0; first < shape.runs() * shape.digits(); first += shape.units) {
      if_ (unit_pos() + first < counters_.size()) counters_[unit_pos() + first] = 0;
    }
  }

  /// How many keys of the tile have the digit that is this unit's position.
  [[nodiscard]] U32 count(const std::vector<U32>& digits) const {
    for (const U32& digit : digits) counters_.as<Atomic<U32>>()[own_ + digit].fetch_add(1);
    sync_cube();
    U32 total = 0;
    if_ (unit_pos() < shape_.digits()) {
      for (const Index run : range(shape_.runs())) total += counter(run);
    }
    return total;
  }

  /// Gives where that digit starts in the ordered tile.
  [[nodiscard]] U32 lay_out(const U32& count) const {
    const U32 start = cube_prefix_sums(count).exclusive;
    if_ (unit_pos() < shape_.digits()) {
      U32 next = start;
      for (const Index run : range(shape_.runs())) {
        const U32 in_run = counter(run);
        counter(run) = next;
        next += in_run;
      }
    }
    sync_cube();
    return start;
  }

  /// The place in the ordered tile of this unit's next key.
  [[nodiscard]] U32 place(const U32& digit) const {
    const Peers peers = peers_with(digit, shape_);
    const U32 place = counters_[own_ + digit] + peers.earlier;
    if (shape_.run > 1) sync_plane();
    if_ (peers.is_last) counters_[own_ + digit] = place + 1;
    if (shape_.run > 1) sync_plane();
    return place;
  }

 private:
  [[nodiscard]] U32& counter(const Index& run) const {
    return counters_[run * shape_.digits() + unit_pos()];
  }

  Shape shape_;
  Slice<U32> counters_;
  Index own_;
};

/// `starts` has where each digit begins in the output; without look-back, for each tile.
void sort_by_digit(const PassBuffers& keys, const std::optional<PassBuffers>& values,
                   const Digits& digit_of, Slice<const Int> starts,
                   const std::optional<LookBack>& chain) {
  const Shape shape = digit_of.shape;
  const int digits = shape.digits();
  const Index unit = unit_pos();
  const Ranking ranking(shape);
  if (!chain) sync_cube();
  const Index tile = chain ? chain->ticket() : cube_pos();
  const Index present = keys.from.size() - tile * shape.tile();
  const Index in_tile = unit / shape.run * (shape.run * shape.items) + unit % shape.run;
  const Index first = tile * shape.tile() + in_tile;

  // Keys past the end get the highest digit, and so stay past the end.
  const std::vector<Int> own_keys = load_items(keys.from, first, shape.run, shape.items);
  std::vector<U32> own_digits;
  for (int item = 0; item < shape.items; ++item) {
    own_digits.push_back(
        select(in_tile + (item * shape.run) < present, digit_of(own_keys[item]), digits - 1));
  }
  const U32 count = ranking.count(own_digits);
  if (chain) {
    if_ (unit < digits) chain->publish(tile, digits, count, LookBack::is_own_count);
  }
  const U32 start_in_tile = ranking.lay_out(count);

  const auto ordered_keys = shared<Int>(keys.from.element_type(), shape.tile());
  std::vector<U32> places;
  for (int item = 0; item < shape.items; ++item) {
    places.push_back(ranking.place(own_digits[item]));
    ordered_keys[places.back()] = own_keys[item];
  }
  std::optional<Slice<Int>> ordered_values;
  if (values) {
    ordered_values = shared<Int>(values->from.element_type(), shape.tile());
    const std::vector<Int> own_values = load_items(values->from, first, shape.run, shape.items);
    for (int item = 0; item < shape.items; ++item)
      (*ordered_values)[places[item]] = own_values[item];
  }

  const auto shifts = shared<Index>(digits);  // from a place in the tile to one in the output
  if_ (unit < digits) {
    Index start = cast<Index>(starts[chain ? unit : unit * cube_count() + tile]);
    if (chain) {
      const Index earlier = chain->look_back(tile, digits);
      chain->publish(tile, digits, earlier + count, LookBack::includes_earlier);
      start += earlier;
    }
    shifts[unit] = start - start_in_tile;
  }
  sync_cube();

  for (int item = 0; item < shape.items; ++item) {
    const Index place = unit + (item * shape.units);
    const Int key = ordered_keys[place];
    const Index destination = shifts[digit_of(key)] + place;
    if_ (place < present) {
      keys.to[destination] = key;
      if (values) values->to[destination] = (*ordered_values)[place];
    }
  }
}

/// The first that fits the device's shared memory.
Shape shape_for(const DeviceProperties& device, std::size_t pair_bytes) {
  const Target& target = device.target;
  const int run = target.supports.int64 ? usable_plane_size(target) : 1;  // a ballot has 64 bits
  // A large tile lengthens the runs that a GPU writes. Elsewhere it only takes longer to compile.
  const int most = !device.is_gpu ? 8 : pair_bytes <= 4 ? 28 : pair_bytes <= 8 ? 24 : 12;
  for (int items = most; items >= 8; items -= 4) {
    const Shape shape{256, run, items, 8};
    const std::size_t counter_bytes = std::size_t{4} * (shape.runs() + 4) * shape.digits();
    if (shape.units <= target.max_units &&
        (shape.tile() * pair_bytes) + counter_bytes <= target.max_shared_bytes) {
      return shape;
    }
  }
  return {64, run, 8, 4};
}

}  // namespace

Int KeyOrder::operator()(const Int& bits) const {
  const std::uint64_t sign = std::uint64_t{1} << ((8 * type.bytes()) - 1);
  Int number = cast<Int>(bits_type(std::max<std::size_t>(type.bytes(), 4)), bits);
  if (type.is_signed_integer()) number ^= sign;
  if (type.is_float()) {
    const std::uint64_t largest =
        detail::format_of(detail::buffer_element(type.element)).infinity();
    const Int magnitude = min(number & (sign - 1), largest + 1);
    number = select((number >= sign) & (magnitude <= largest), sign - magnitude, sign + magnitude);
  }
  return descending ? number ^ (sign | (sign - 1)) : number;
}

void radix_sort(const Stream& stream, const Pairs& from, const Pairs& to, KeyOrder order,
                int bits) {
  if (planes_are_registers(target_of(stream)))
    return serial_radix_sort(stream, from, to, order, bits);
  constexpr std::uint64_t counting_cubes = 1024;
  const std::uint64_t size = from.keys.size();
  const Shape shape =
      shape_for(stream.device().properties(),
                order.type.bytes() + (from.values ? from.values->element_type().bytes() : 0));
  const auto passes = static_cast<int>(divide_up(bits, shape.digit_bits));
  const std::uint64_t digits = shape.digits();
  const std::uint64_t tiles = divide_up(size, shape.tile());
  const auto digit_in = [&](int pass) { return Digits{order, shape, pass * shape.digit_bits}; };
  const auto starts_of = [&](const AnyBuffer& keys, int first_pass, int count, std::uint64_t cubes,
                             std::uint64_t columns) {
    const AnyTensor counts(stream.zeros(counter_type(size), count * digits * columns),
                           {count, digits * columns});
    launch_unchecked<count_digits>(stream, {cubes, shape.units}, keys, counts.buffer(), columns,
                                   digit_in(first_pass), count);
    scan(stream, counts, counts, Reduction::sum, {.exclusive = true});
    return counts.buffer();
  };

  const bool is_chained = cubes_may_wait(stream);
  const std::uint64_t chain_words = (tiles + 1) * digits;
  const AnyBuffer chains =
      is_chained ? stream.zeros(counter_type(4 * (size + shape.tile())), passes * chain_words)
                 : AnyBuffer();
  const AnyBuffer starts = is_chained ? starts_of(from.keys, 0, passes,
                                                  std::min<std::uint64_t>(tiles, counting_cubes), 1)
                                      : AnyBuffer();

  for_each_pass(stream, from, to, passes, [&](int pass, const Pairs& source, const Pairs& next) {
    std::optional<LookBack> chain;
    if (is_chained) chain.emplace(LookBack{chains.subbuffer(pass * chain_words, chain_words)});
    launch_unchecked<sort_by_digit>(stream, {tiles, shape.units}, {source.keys, next.keys},
                                    PassBuffers::of_values(source, next), digit_in(pass),
                                    is_chained ? starts.subbuffer(pass * digits, digits)
                                               : starts_of(source.keys, pass, 1, tiles, tiles),
                                    chain);
  });
}

void for_each_pass(const Stream& stream, const Pairs& from, const Pairs& to, int passes,
                   const std::function<void(int, const Pairs&, const Pairs&)>& run) {
  Pairs spare;
  if (passes > 1) {
    spare.keys = stream.empty(from.keys.element_type(), from.keys.size());
    if (from.values) spare.values = stream.empty(from.values->element_type(), from.keys.size());
  }
  const Pairs* source = &from;
  for (int pass = 0; pass < passes; ++pass) {
    const Pairs& next = (passes - pass) % 2 == 1 ? to : spare;
    run(pass, *source, next);
    source = &next;
  }
}

}  // namespace cubist::kernels
