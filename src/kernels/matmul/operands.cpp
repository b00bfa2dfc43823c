#include "kernels/matmul/operands.hpp"

#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {

std::pair<bool, bool> are_k_major(const MatmulProblem& problem, Major prefers) {
  constexpr std::uint64_t many = 512;
  const auto choose = [&](bool as_given, std::uint64_t uses) {
    return prefers != Major::either && uses > many ? prefers == Major::k : as_given;
  };
  return {choose(!is_column_major(problem.a), problem.n),
          choose(is_column_major(problem.b), problem.m)};
}

AlignedOperands AlignedOperands::of(const Stream& stream, const MatmulProblem& problem,
                                    Major prefers) {
  const auto [in_a, in_b] = are_k_major(problem, prefers);
  return {with_aligned_rows(stream, in_a ? problem.a : transposed(problem.a)),
          with_aligned_rows(stream, in_b ? transposed(problem.b) : problem.b), in_a, in_b};
}

AlignedOperands AlignedOperands::from(std::uint64_t first) const {
  const auto rest = [&](const AnyTensor& lines, bool is_k_major) {
    const int axis = lines.rank() - (is_k_major ? 1 : 2);
    return lines.slice(axis, first, lines.shape()[axis] - first);
  };
  return {rest(a, is_a_k_major), rest(b, is_b_k_major), is_a_k_major, is_b_k_major};
}

TileGrid::Position TileGrid::own_tile() const {
  constexpr int band = 8;
  const Index batch = cube_pos() / across / down;
  const Index tile = cube_pos() - (batch * across.value() * down.value());
  const Index top = tile / band / across * band;
  const Index height = min(down.value() - top, band);
  const Index in_band = tile - (top * across.value());
  return {batch, top + (in_band % height), in_band / height};
}

}  // namespace cubist::kernels
