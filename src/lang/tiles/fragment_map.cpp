#include "lang/tiles/fragment_map.hpp"

#include <algorithm>
#include <bit>

#include "lang/fragments.hpp"

namespace cubist::tiles {
namespace {

/// Appends the bits of a count of steps.
void repeat(std::vector<Offset>& bits, int count, Offset step) {
  for (int k = 1; k < count; k *= 2) bits.push_back({k * step.row, k * step.column});
}

/// `mma.sync`'s, which wgmma and the emulation share.
FragmentMap from_layout(const lang::FragmentLayout& layout) {
  FragmentMap map;
  repeat(map.unit_bits, layout.inner_units, {0, layout.run});
  repeat(map.unit_bits, layout.outer_units, {1, 0});
  for (int element = 1; element < layout.lanes(); element *= 2) {
    const auto [row, column] = layout.lane_offset(element);
    map.element_bits.push_back({row, column});
  }
  return map;
}

std::optional<FragmentMap> from_measurement(const MatrixTiles::Bits& bits, const Target& target) {
  const int size = target.matrix_tiles.size;
  FragmentMap map;
  int covered = 0;
  for (int bit = 0; 1 << bit < size * size; ++bit) {
    if (!std::has_single_bit(bits.at(bit))) return std::nullopt;
    covered |= bits[bit];
    (1 << bit < target.plane_size ? map.unit_bits : map.element_bits)
        .push_back({bits[bit] / size, bits[bit] % size});
  }
  return covered + 1 == size * size ? std::optional(map) : std::nullopt;
}

/// Each unit has 4 x 4, and eight lie side by side. A 128-bit load of an operand is then a
/// broadcast of a few addresses, without bank conflicts.
FragmentMap for_fma(int plane_size) {
  constexpr int run = 4;
  const int across = std::min(plane_size, 8);
  FragmentMap map;
  repeat(map.unit_bits, across, {0, run});
  repeat(map.unit_bits, plane_size / across, {run, 0});
  repeat(map.element_bits, run, {0, 1});
  repeat(map.element_bits, run, {1, 0});
  return map;
}

Offset last_of(const FragmentMap& map) {
  Offset last = map.offset_of(map.elements() - 1);
  for (const Offset bit : map.unit_bits) last = {last.row + bit.row, last.column + bit.column};
  return last;
}

}  // namespace

std::optional<FragmentMap> FragmentMap::of_accumulators(TileMethod method, const Target& target) {
  if (method == TileMethod::loops) return FragmentMap{};
  if (method == TileMethod::registers) return for_fma(target.plane_size);
  if (target.matrix_tiles.opaque)
    return from_measurement(target.matrix_tiles.accumulator_bits, target);
  return from_layout(lang::FragmentLayout::known(MatrixUse::accumulator, Element::f32, target));
}

std::optional<FragmentMap> FragmentMap::of_left_operands(const Target& target) {
  if (target.matrix_tiles.opaque) return from_measurement(target.matrix_tiles.left_bits, target);
  return from_layout(lang::FragmentLayout::known(MatrixUse::left, Element::f16, target));
}

int FragmentMap::rows() const { return last_of(*this).row + 1; }
int FragmentMap::columns() const { return last_of(*this).column + 1; }

Offset FragmentMap::offset_of(int element) const {
  Offset sum;
  for (std::size_t bit = 0; bit < element_bits.size(); ++bit) {
    if ((element >> bit & 1) == 0) continue;
    sum = {sum.row + element_bits[bit].row, sum.column + element_bits[bit].column};
  }
  return sum;
}

}  // namespace cubist::tiles
