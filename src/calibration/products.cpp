#include "calibration/products.hpp"

#include <array>
#include <utility>
#include <vector>

#include "calibration/run_cube.hpp"
#include "cubist/error.hpp"
#include "cubist/lang/array.hpp"
#include "cubist/lang/control.hpp"
#include "cubist/lang/plane_matrix.hpp"
#include "cubist/lang/position.hpp"
#include "cubist/lang/sync.hpp"

namespace cubist::calibration {
namespace {

struct Subject {
  Element factor;
  Feature feature;
};
constexpr std::array subjects{Subject{Element::f16, Feature::f16_matrices},
                              Subject{Element::bf16, Feature::bf16_matrices},
                              Subject{Element::i8, Feature::int8_matrices}};
constexpr int side = 16;
constexpr int depth = 32;
constexpr int operand_size = side * depth;
constexpr int product_size = side * side;

/// Small and irregular, so that every product is exact and a misplaced element shows.
template <class T>
T element_at(const T& position) {
  return (((position * position * 7) + (position * 3)) % 23) - 11;
}

/// The operands are loaded whole and then changed one element at a time, which fails if a unit
/// holds other elements than it is taken to.
void multiply_each() {
  const Slice<I32> products = next_buffer<I32>();
  for (int which = 0; std::cmp_less(which, subjects.size()); ++which) {
    if (!target().has(subjects[which].feature)) continue;
    const Type factor{subjects[which].factor};
    const Slice<Number> memory = shared<Number>(factor, 2 * operand_size);
    for (const Index k : range(unit_pos(), 2 * operand_size, cube_dim()))
      memory[k] = cast(factor, element_at(cast<I32>(k)) - 1);
    sync_cube();
    PlaneMatrix<Number> left(factor, MatrixUse::left, side, depth);
    PlaneMatrix<Number> right(factor, MatrixUse::right, depth, side);
    left.load(memory, depth);
    right.load(memory.subslice(operand_size, operand_size), side);
    for (PlaneMatrix<Number>* operand : {&left, &right}) {
      for (int k = 0; k < operand->size(); ++k) (*operand)[k] += 1;
    }
    PlaneMatrix<Number> sums(factor.is_float() ? type_of<F32> : type_of<I32>,
                             MatrixUse::accumulator, side, side);
    multiply_accumulate(sums, left, right);
    sums.for_each([&](const Number& sum, const Index& row, const Index& column) {
      products[(row * side) + column + (which * product_size)] = cast<I32>(sum);
    });
  }
}

bool is_the_product(std::span<const std::int32_t> found) {
  for (int at = 0; at < product_size; ++at) {
    int sum = 0;
    for (int k = 0; k < depth; ++k)
      sum +=
          element_at((at / side * depth) + k) * element_at(operand_size + (k * side) + (at % side));
    if (found[at] != sum) return false;
  }
  return true;
}

Features working_products(hal::Device& device, const Target& target) {
  std::vector<std::int32_t> products(subjects.size() * product_size);
  try {
    run_cube(device, target, multiply_each, target.plane_size, std::array{type_of<I32>},
             std::array{std::as_writable_bytes(std::span(products))});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::driver) throw;
  }
  Features working;
  for (std::size_t which = 0; which < subjects.size(); ++which) {
    if (is_the_product(std::span(products).subspan(which * product_size)))
      working.add(subjects[which].feature);
  }
  return working;
}

}  // namespace

void keep_working_products(hal::Device& device, Target& target) {
  // With too many copies a unit would index past its share, so the fewest are tried first.
  const int most_copies = std::exchange(target.matrix_tiles.operand_copies, 1);
  Features working = working_products(device, target);
  if (!working.has(Feature::f16_matrices) && most_copies > 1) {
    target.matrix_tiles.operand_copies = most_copies;
    working = working_products(device, target);
  }
  if (!working.has(Feature::f16_matrices)) return remove_matrices(target);
  for (const Subject& subject : subjects) {
    if (!working.has(subject.feature)) target.features.remove(subject.feature);
  }
}

void remove_matrices(Target& target) {
  target.matrix_tiles = {};
  for (const Subject& subject : subjects) target.features.remove(subject.feature);
}

}  // namespace cubist::calibration
