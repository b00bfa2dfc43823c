// The integer routines at every width, against arithmetic in a wider type.

#include <algorithm>
#include <array>
#include <bit>

#include "math/numbers.hpp"

namespace cubist::test {
namespace {

__extension__ using Wide = __int128;
using Ints = Vec<Int>;

constexpr std::array names{"floor_mod",    "rotl",           "rotr",      "add_sat", "sub_sat",
                           "reverse_bits", "find_first_set", "bit_floor", "bit_ceil"};

/// Computes in `type`, which for `Index` is not that of the buffers.
void apply_routines(Comptime<Type> type, Slice<const Ints> xs, Slice<const Ints> ys,
                    Slice<Ints> out) {
  const Index i = absolute_pos();
  if_ (i >= xs.size()) return;
  const Ints x = cast<Int>(*type, xs[i]);
  const Ints y = cast<Int>(*type, ys[i]);
  const std::array<Ints, names.size()> results{floor_mod(x, y),
                                               rotl(x, y),
                                               rotr(x, y),
                                               add_sat(x, y),
                                               sub_sat(x, y),
                                               reverse_bits(x),
                                               cast<Int>(find_first_set(x)),
                                               bit_floor(x),
                                               bit_ceil(x)};
  for (std::size_t k = 0; k < results.size(); ++k) {
    out[(xs.size() * k) + i] = cast<Int>(out.element_type(), results.at(k));
  }
}

std::array<Wide, names.size()> expected_results(Type type, std::uint64_t a, std::uint64_t b) {
  const std::size_t bits = 8 * type.bytes();
  const Wide span = Wide{1} << bits;
  const Wide least = type.is_signed_integer() ? -span / 2 : 0;
  const Wide most = least + span - 1;
  const Wide x = a > most ? a - span : a;
  const Wide y = b > most ? b - span : b;
  Wide left = 0;
  Wide right = 0;
  Wide reversed = 0;
  for (std::size_t k = 0; k < bits; ++k) {
    const Wide bit = (a >> k) & 1U;
    left |= bit << ((k + b) % bits);
    right |= bit << ((k - b) % bits);
    reversed |= bit << (bits - 1 - k);
  }
  return {y == 0 ? 0 : ((x % y) + y) % y,
          left,
          right,
          std::clamp(x + y, least, most),
          std::clamp(x - y, least, most),
          reversed,
          a == 0 ? 0 : std::countr_zero(a) + 1,
          std::bit_floor(a),
          a > std::uint64_t{1} << 63U ? 0 : std::bit_ceil(a)};
}

void expect_routines(const Device& device, Element element, int width) {
  // These launches are small, so their Index has 32 bits.
  const Type stored{element == Element::index ? Element::u32 : element};
  const std::uint64_t all_ones = UINT64_MAX >> (64 - (8 * stored.bytes()));
  std::vector<std::uint64_t> values;
  for (const std::uint64_t value : std::initializer_list<std::uint64_t>{
           0, 1, 2, 3, 8, 31, 64, 16777217, 0x0123'4567'89AB'CDE0, all_ones / 4, all_ones / 2}) {
    values.insert(values.end(), {value & all_ones, ~value & all_ones});
  }
  std::vector<std::uint64_t> xs;
  std::vector<std::uint64_t> ys;
  for (const std::uint64_t x : values) {
    xs.insert(xs.end(), values.size(), x);
    ys.insert(ys.end(), values.begin(), values.end());
  }
  const AnyBuffer out = device.empty(stored, xs.size() * names.size());
  launch<apply_routines>(device, cover(xs.size()), Type{element},
                         upload_bits(device, stored.element, xs).vectorized(width),
                         upload_bits(device, stored.element, ys).vectorized(width),
                         out.vectorized(width));
  const std::vector<std::uint64_t> results = read_bits(out);
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const auto expected = expected_results(stored, xs[i], ys[i]);
    for (std::size_t k = 0; k < names.size(); ++k) {
      ASSERT_EQ(results[(k * xs.size()) + i], static_cast<std::uint64_t>(expected.at(k)) & all_ones)
          << Type{element}.name() << ' ' << names.at(k) << " of the bits " << xs[i] << ", "
          << ys[i];
    }
  }
}

DEVICE_TEST(Integers, RoutinesOfEveryType) {
  for (const Element element : {Element::i8, Element::i16, Element::i32, Element::i64, Element::u8,
                                Element::u16, Element::u32, Element::u64, Element::index}) {
    expect_routines(device, element, 1);
    expect_routines(device, element, 4);
  }
}

}  // namespace
}  // namespace cubist::test
