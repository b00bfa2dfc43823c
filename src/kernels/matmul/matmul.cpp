// The dispatcher of `matmul`: checks a call, normalises it into a problem, and autotunes.

#include "base/stack.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/matmul/problem.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

constexpr Checker check{"matmul"};

constexpr std::array tiled_algorithms{add_warpgroup_candidates, add_cooperative_candidates,
                                      add_double_candidates, add_tile_candidates,
                                      add_register_candidates};

bool has_aligned_lines(const AnyTensor& matrices) {
  return has_aligned_rows(is_column_major(matrices) ? transposed(matrices) : matrices);
}

/// The most promising first: that one runs until the others have been timed.
MatmulCandidates candidates_for(const Stream& stream, const MatmulProblem& problem) {
  const DeviceProperties& device = stream.device().properties();
  MatmulCandidates candidates;
  if (problem.k != 0 && problem.batches != 0) {
    // With more than two rows, FMAs no longer keep up with memory.
    const bool has_tensor_cores = has_matrix_products(device.target, problem.operand);
    const bool few_rows_lead = !has_tensor_cores || std::min(problem.m, problem.n) <= 2 ||
                               !has_aligned_lines(problem.m <= problem.n ? problem.b : problem.a);
    if (few_rows_lead) add_few_row_candidates(problem, device, candidates);
    add_split_k_candidates(problem, device, tiled_candidates(device, problem), candidates);
    if (!few_rows_lead) add_few_row_candidates(problem, device, candidates);
  }
  add_direct_candidates(problem, device, candidates);
  return candidates;
}

/// The guess for a product of middling size, which is tolerable at any.
std::optional<Candidate<Algorithm<MatmulProblem>>> stand_in_for(const DeviceProperties& device,
                                                                MatmulProblem problem) {
  if (!device.is_gpu || problem.k == 0) return std::nullopt;
  problem.m = problem.n = 1024;
  problem.k = 512;
  problem.batches = 1;
  const MatmulCandidates candidates = tiled_candidates(device, problem);
  return candidates.empty() ? std::nullopt : std::optional(candidates.front());
}

/// Between algorithms, which round differently. The default serves outputs narrower than `F32`.
std::optional<double> tolerance_of(const MatmulProblem& problem) {
  const bool is_coarse = problem.operand == type_of<Tf32> ||
                         (problem.operand.is_float() && problem.operand.bytes() == 1);
  if (problem.out.element_type().bytes() < 4) return std::nullopt;
  return is_coarse ? 2e-2 : 2e-3;
}

bool has_mixed_signs(const MatmulProblem& problem) {
  return problem.accumulator.is_integer() && problem.a.element_type() != problem.b.element_type();
}

void multiply_fitting(const Stream& stream, const MatmulProblem& problem,
                      const std::string& algorithm) {
  if (has_mixed_signs(problem))
    return multiply_fitting(stream, with_one_signedness(stream, problem), algorithm);
  if (!algorithm.empty())
    return run_named(check, candidates_for(stream, problem), algorithm, stream, problem);

  const auto twos = [](std::uint64_t extent, int most) {
    return std::min(std::countr_zero(extent), most);
  };
  const DeviceProperties& device = stream.device().properties();
  const auto rounded = device.is_gpu ? fine_bucket : bucket;
  static const LazyTuner<Algorithm<MatmulProblem>> tuner("matmul");
  tuner.run(
      stream,
      {problem.operand, problem.b.element_type(), problem.out.element_type(), rounded(problem.m),
       rounded(problem.n), rounded(problem.k), rounded(problem.batches), problem.out.rank(),
       twos(problem.n, 2), layout_class(problem.a), layout_class(problem.b),
       layout_class(problem.out), static_cast<bool>(problem.epilogue)},
      [&] {
        return LazyTuning<Algorithm<MatmulProblem>>{
            .tuning = {.candidates = candidates_for(stream, problem),
                       .outputs = {problem.out},
                       .tolerance = tolerance_of(problem)},
            .seconds = rough_seconds(problem.work(), device),
            .stand_in = stand_in_for(device, problem)};
      },
      [&](const Stream& queue, const Algorithm<MatmulProblem>& run) { run(queue, problem); });
}

/// The batches are cut first, then the rows or the columns.
void multiply_in_pieces(const Stream& stream, const MatmulProblem& problem,
                        const std::string& algorithm) {
  const int rows = problem.out.rank() - 2;
  const unsigned batches = first_axes_bits(rows);
  const auto run = [&](const std::vector<AnyTensor>& tensors, const Dimensions& origin) {
    const Dimensions& shape = tensors[2].shape();
    MatmulProblem piece = problem;
    for (const int axis : {rows + 1, rows}) piece = piece.sliced(axis, origin[axis], shape[axis]);
    // Each batch axis is the first by the time it is cut, since those before have become 1.
    for (int axis = 0; axis < rows; ++axis) {
      if (shape[axis] != problem.out.shape()[axis])
        piece = piece.sliced(0, origin[axis], shape[axis]);
    }
    const auto like = [](const AnyTensor& tensor, const AnyTensor& model) {
      return tensor.reshape(model.shape());
    };
    piece.a = like(tensors[0], piece.a);
    piece.b = like(tensors[1], piece.b);
    piece.out = like(tensors[2], piece.out);
    multiply_fitting(stream, piece, algorithm);
  };
  in_pieces(stream,
            {{problem.a, batches | (1U << rows)},
             {problem.b, batches | (2U << rows)},
             {problem.out, batches | (3U << rows), true}},
            run);
}

}  // namespace

void multiply(const Stream& stream, const MatmulProblem& problem, const std::string& algorithm) {
  if (exceeds_binding(stream, problem.a, problem.b, problem.out))
    return multiply_in_pieces(stream, problem, algorithm);
  multiply_fitting(stream, problem, algorithm);
}

MatmulCandidates tiled_candidates(const DeviceProperties& device, const MatmulProblem& problem) {
  MatmulCandidates candidates;
  for (const auto add : tiled_algorithms) add(problem, device, candidates);
  return candidates;
}

void matmul(const Stream& stream, const AnyTensor& a, const AnyTensor& b, const AnyTensor& out,
            const MatmulOptions& options) {
  base::with_headroom([&] {
    const MatmulProblem problem = MatmulProblem::of(a, b, out, options);
    if (problem.batches == 0) return;
    const LibraryCall call(stream, check.function, {a, b});
    if (!needs_wide_sums(problem)) return multiply(stream, problem, options.algorithm);
    // Names of algorithms refer to whole slices of K, so a short last one is autotuned.
    multiply_in_wide_sums(stream, problem, [&](const MatmulProblem& part, bool is_whole) {
      multiply(stream, part, is_whole ? options.algorithm : "");
    });
  });
}

std::vector<std::string> matmul_algorithms(const Stream& stream, const AnyTensor& a,
                                           const AnyTensor& b, const AnyTensor& out,
                                           const MatmulOptions& options) {
  MatmulProblem problem = MatmulProblem::of(a, b, out, options);
  problem.wants_all = true;
  if (problem.batches != 0 && needs_wide_sums(problem)) problem = first_wide_part(stream, problem);
  if (problem.batches != 0 && has_mixed_signs(problem))
    problem = with_one_signedness(stream, problem);
  return names_of(candidates_for(stream, problem));
}

}  // namespace cubist::kernels
