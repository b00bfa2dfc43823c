// Asks a driver which unit holds which element of a cooperative matrix.

#include "calibration/fragments.hpp"

#include <array>
#include <bit>
#include <optional>
#include <vector>

#include "calibration/run_cube.hpp"
#include "cubist/lang/plane_matrix.hpp"
#include "cubist/lang/position.hpp"

namespace cubist::calibration {
namespace {

using Bits = MatrixTiles::Bits;

struct Subject {
  MatrixUse use;
  Element element;
  Feature needs;
};
constexpr std::array subjects{
    Subject{MatrixUse::accumulator, Element::f32, Feature::f16_matrices},
    Subject{MatrixUse::accumulator, Element::i32, Feature::int8_matrices},
    Subject{MatrixUse::left, Element::f16, Feature::f16_matrices},
    Subject{MatrixUse::left, Element::bf16, Feature::bf16_matrices},
};

/// Only a square whose elements are held once can be a permutation of bits.
bool is_measured(const Subject& subject, const Target& target) {
  const MatrixTiles& tiles = target.matrix_tiles;
  return target.has(subject.needs) && (subject.use == MatrixUse::accumulator ||
                                       (tiles.depth == tiles.size && tiles.operand_copies == 1));
}

/// For each subject, the positions of one fragment's elements: all units' first, and so on.
void write_positions() {
  const Slice<U32> positions = next_buffer<U32>();
  const int size = target().matrix_tiles.size;
  const int plane = target().plane_size;
  for (int which = 0; std::cmp_less(which, subjects.size()); ++which) {
    if (!is_measured(subjects[which], target())) continue;
    const PlaneMatrix<Number> matrix({subjects[which].element}, subjects[which].use, 16, 16);
    for (int k = 0; k < size * size / plane; ++k) {
      positions[unit_pos() + ((which * size * size) + (k * plane))] =
          cast<U32>((matrix.row(k) * size) + matrix.column(k));
    }
  }
}

Bits fit(std::span<const std::uint32_t> positions) {
  Bits bits{};
  std::uint32_t covered = 0;
  for (std::size_t bit = 0; 1U << bit < positions.size(); ++bit) {
    bits.at(bit) = positions[1U << bit];
    if (!std::has_single_bit(bits[bit])) return {};
    covered |= bits[bit];
  }
  for (std::size_t k = 0; k < positions.size(); ++k) {
    std::uint32_t expected = 0;
    for (std::size_t bit = 0; bit < bits.size(); ++bit) expected |= (k >> bit & 1U) * bits[bit];
    if (positions[k] != expected) return {};
  }
  return covered + 1 == positions.size() ? bits : Bits{};
}

}  // namespace

MatrixTiles measure_fragments(hal::Device& device, const Target& target) {
  MatrixTiles tiles = target.matrix_tiles;
  const auto each = static_cast<std::size_t>(tiles.size) * tiles.size;
  std::vector<std::uint32_t> positions(subjects.size() * each);
  run_cube(device, target, write_positions, target.plane_size, std::array{type_of<U32>},
           std::array{std::as_writable_bytes(std::span(positions))});

  // A layout counts only if all types have it.
  const auto common_to = [&](MatrixUse use) {
    std::optional<Bits> common;
    for (std::size_t which = 0; which < subjects.size(); ++which) {
      if (subjects[which].use != use || !is_measured(subjects[which], target)) continue;
      const Bits bits = fit(std::span(positions).subspan(which * each, each));
      common = common.value_or(bits) == bits ? bits : Bits{};
    }
    return common.value_or(Bits{});
  };
  tiles.accumulator_bits = common_to(MatrixUse::accumulator);
  tiles.left_bits = common_to(MatrixUse::left);
  return tiles;
}

}  // namespace cubist::calibration
