// Split-K, for a long K and an output whose few tiles would leave most multiprocessors idle. The
// slices of K become a batch for another algorithm, and a second kernel reduces their results.

#include "kernels/matmul/output.hpp"

namespace cubist::kernels {
namespace {

/// With a new first axis that steps through the slices of K.
AnyTensor in_parts(const AnyTensor& operand, int k_axis, std::uint64_t parts) {
  const std::uint64_t length = operand.shape()[k_axis] / parts;
  Dimensions shape{parts};
  Dimensions strides{length * operand.strides()[k_axis]};
  for (int axis = 0; axis < operand.rank(); ++axis) {
    if (axis == 0 && operand.shape()[0] == 1) continue;
    shape.push_back(axis == k_axis ? length : operand.shape()[axis]);
    strides.push_back(operand.strides()[axis]);
  }
  return {operand.buffer(), shape, strides};
}

MatmulProblem problem_of_parts(const Stream& stream, const MatmulProblem& whole,
                               std::uint64_t parts) {
  const AnyTensor a = in_parts(whole.a, whole.a.rank() - 1, parts);
  Dimensions shape = a.shape();
  shape[a.rank() - 1] = whole.n;
  return {.a = a,
          .b = in_parts(whole.b, whole.b.rank() - 2, parts),
          .out = {stream.empty(whole.accumulator, parts * whole.out.size()), shape},
          .batches = parts * whole.batches,
          .m = whole.m,
          .n = whole.n,
          .k = whole.k / parts,
          .operand = whole.operand,
          .accumulator = whole.accumulator};
}

void add_parts(Slice<const Number> sums, Comptime<int> parts, MatmulOutput output) {
  const int width = std::min(*output.width, 4);
  const auto vectors = sums.as<Vec<Number>>(sums.element_type().with_width(width));
  const Index count = vectors.size() / parts;
  if_ (absolute_pos() >= count) return;
  Vec<Number> total = vectors[absolute_pos()];
  for (int part = 1; part < parts; ++part) total += vectors[absolute_pos() + (count * part)];
  const Index line = absolute_pos() * width / output.columns();
  output.store(total, line / output.rows(), line % output.rows(),
               absolute_pos() * width % output.columns());
}

}  // namespace

void reduce_split_k(const Stream& stream, const AnyBuffer& sums, const MatmulProblem& problem) {
  const MatmulOutput output = MatmulOutput::of(problem);
  const std::uint64_t size = problem.out.size();
  constexpr std::uint64_t units = 128;
  const Grid grid{.cubes = divide_up(size / std::min(*output.width, 4), units), .units = units};
  launch<add_parts>(stream, grid, sums, static_cast<int>(sums.size() / size), output);
}

void add_split_k_candidates(const Stream& stream, const MatmulProblem& problem,
                            MatmulCandidates& candidates) {
  constexpr std::uint64_t shortest = 256;  // of a part
  constexpr std::uint64_t alignment = 64;  // of its start
  constexpr std::uint64_t most_parts = 64;
  // About as many cubes as an algorithm would make of the output.
  const std::uint64_t tiles =
      bucket(problem.batches) * divide_up(bucket(problem.m), 64) * divide_up(bucket(problem.n), 64);
  const std::uint64_t wanted = 4 * processors_of(stream.device().properties()) / tiles;
  const std::uint64_t parts =
      std::bit_floor(std::min({wanted, most_parts, bucket(problem.k) / shortest,
                               (std::uint64_t{1} << std::countr_zero(problem.k)) / alignment}));
  if (parts < 2 || problem.out.rank() == max_rank) return;

  const MatmulCandidates inner =
      unsplit_candidates(stream.device().properties(), problem_of_parts(stream, problem, parts));
  for (const auto& [name, run_parts] : std::span(inner).first(std::min(inner.size(), 2UL))) {
    const auto run = [parts, run_parts](const Stream& queue, const MatmulProblem& p) {
      const MatmulProblem split = problem_of_parts(queue, p, parts);
      run_parts(queue, split);
      reduce_split_k(queue, split.out.buffer(), p);
    };
    candidates.push_back({"split " + std::to_string(parts) + " " + name, run});
  }
}

}  // namespace cubist::kernels
