// The naive matmul: a unit for each result, which reads the operands in place. It suits tiny
// matrices.

#include "kernels/matmul/output.hpp"

namespace cubist::kernels {
namespace {

void matmul_direct(Tensor<const Number> a, Tensor<const Number> b, MatmulOutput output,
                   Comptime<Type> sum_type, Comptime<bool> has_blocks) {
  if_ (absolute_pos() >= output.out.size()) return;
  const Index line = absolute_pos() / output.columns();
  const Index batch = line / output.rows();
  const Index row = line % output.rows();
  const Index column = absolute_pos() % output.columns();
  const int last = a.rank() - 1;
  const Index a_start = output.start_of(a, batch) + (row * a.stride(last - 1));
  const Index b_start = output.start_of(b, batch) + (column * b.stride(last));

  Accumulator sum(Vec<Number>(sum_type, 0));
  for (const Index k : range(a.shape(last))) {
    sum.block += cast(sum_type, a.data()[a_start + (k * a.stride(last))]) *
                 cast(sum_type, b.data()[b_start + (k * b.stride(last - 1))]);
    if (!has_blocks) continue;
    if_ (k % product_block == product_block - 1) sum.end_block();
  }
  output.store(has_blocks ? sum.value() : sum.block, batch, row, column);
}

void run(const Stream& stream, const MatmulProblem& problem) {
  const std::uint64_t units = usual_units(target_of(stream));
  launch_matmul<matmul_direct>(
      stream, problem, {.cubes = divide_up(problem.out.size(), units), .units = units}, problem.a,
      problem.b, MatmulOutput::of(problem), problem.accumulator, problem.spill().has_value());
}

}  // namespace

void add_direct_candidates(const MatmulProblem& problem, const DeviceProperties& /*device*/,
                           MatmulCandidates& candidates) {
  constexpr std::uint64_t largest = 128;
  const bool is_tiny = std::max({problem.m, problem.n, problem.k}) <= largest;
  if (is_tiny || candidates.empty()) candidates.push_back({"direct", run});
}

}  // namespace cubist::kernels
