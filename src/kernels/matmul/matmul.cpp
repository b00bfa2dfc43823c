// The dispatcher of `matmul`: checks a call, normalises it into a problem, and autotunes.

#include <numeric>

#include "base/stack.hpp"
#include "kernels/matmul/problem.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

constexpr Checker check{"matmul"};

constexpr std::array tiled_algorithms{add_warpgroup_candidates, add_cooperative_candidates,
                                      add_tile_candidates, add_register_candidates};

std::uint64_t rows_of(const AnyTensor& matrices) { return matrices.shape()[matrices.rank() - 2]; }
std::uint64_t columns_of(const AnyTensor& matrices) {
  return matrices.shape()[matrices.rank() - 1];
}

/// The batch axes of `stack`, then these two.
Dimensions stacked(const AnyTensor& stack, std::uint64_t rows, std::uint64_t columns) {
  Dimensions shape = stack.shape();
  shape[shape.rank() - 2] = rows;
  shape[shape.rank() - 1] = columns;
  return shape;
}

bool broadcasts(const Dimensions& from, const Dimensions& to) {
  const int added = to.rank() - from.rank();
  for (int axis = 0; added >= 0 && axis < from.rank(); ++axis) {
    if (from[axis] != 1 && from[axis] != to[added + axis]) return false;
  }
  return added >= 0;
}

bool is_fp8(Type type) { return type.is_float() && type.bytes() == 1; }

const char* error_in(const AnyTensor& a, const AnyTensor& b, const AnyTensor& out) {
  if (std::min({a.rank(), b.rank(), out.rank()}) < 2) return "each needs at least two axes";
  if (columns_of(a) != rows_of(b)) return "a must have as many columns as b has rows";
  if (rows_of(out) != rows_of(a) || columns_of(out) != columns_of(b))
    return "the output must have the rows of a and the columns of b";
  for (const AnyTensor* operand : {&a, &b}) {
    if (!broadcasts(operand->shape(), stacked(out, rows_of(*operand), columns_of(*operand))))
      return "the leading axes of a and b must broadcast to those of the output";
  }
  const Type type = a.element_type();
  const bool is_known =
      type.is_float() ? type.bytes() <= 4 : type.is_integer() && type.bytes() == 1;
  if (!is_known || (type != b.element_type() && !(is_fp8(type) && is_fp8(b.element_type()))))
    return "a and b must both hold F32, F16, BF16, I8 or U8, or hold 8-bit floats";
  if (out.element_type().is_bool()) return "the output must hold numbers";
  if (out.buffer().overlaps(a.buffer()) || out.buffer().overlaps(b.buffer()))
    return "the output must not overlap a or b";
  return nullptr;
}

std::optional<AnyTensor> spread(std::string_view name, const std::optional<AnyTensor>& scale,
                                const Dimensions& shape, const AnyTensor& out) {
  if (!scale) return std::nullopt;
  check.type(name, *scale, type_of<F32>);
  if (!broadcasts(scale->shape(), shape)) {
    check.refuse(std::string(name) + " is " + describe(*scale) + ", but must broadcast to " +
                 shape.to_string());
  }
  if (out.buffer().overlaps(scale->buffer()))
    check.refuse("the output must not overlap " + std::string(name));
  return scale->broadcast(out.shape());
}

/// They keep their order, since the epilogue is told the number of the batch.
void merge_batch_axes(MatmulProblem& problem) {
  std::array<AnyTensor*, 5> tensors{&problem.out, &problem.a, &problem.b};
  std::size_t count = 3;
  if (problem.a_scale) tensors[count++] = &*problem.a_scale;
  if (problem.b_scale) tensors[count++] = &*problem.b_scale;
  std::array<int, max_rank> axes{};
  std::iota(axes.begin(), axes.end(), 0);
  merge_axes_in_place(std::span(tensors).first(count),
                      std::span(axes).first(problem.out.rank() - 2));
}

MatmulProblem problem_of(const AnyTensor& a, const AnyTensor& b, const AnyTensor& out,
                         const MatmulOptions& options) {
  if (const char* error = error_in(a, b, out)) {
    check.refuse("a is " + describe(a) + ", b is " + describe(b) + " and the output is " +
                 describe(out) + ", but " + error);
  }
  check.writable("the output", out);
  const std::uint64_t m = rows_of(a);
  const std::uint64_t n = columns_of(b);
  const std::uint64_t k = columns_of(a);
  const Type type = a.element_type();
  MatmulProblem problem{.a = a.broadcast(stacked(out, m, k)),
                        .b = b.broadcast(stacked(out, k, n)),
                        .out = out,
                        .batches = out.size() == 0 ? 0 : out.size() / m / n,
                        .m = m,
                        .n = n,
                        .k = k,
                        .operand = options.tf32 && type == type_of<F32> ? type_of<Tf32> : type,
                        .accumulator = type.is_float() ? type_of<F32> : type_of<I32>,
                        .scale = options.scale,
                        .a_scale = spread("a_scale", options.a_scale, stacked(out, m, 1), out),
                        .b_scale = spread("b_scale", options.b_scale, stacked(out, 1, n), out),
                        .epilogue = options.epilogue,
                        .wants_all = !options.algorithm.empty()};
  merge_batch_axes(problem);
  return problem;
}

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
  const bool is_coarse = problem.operand == type_of<Tf32> || is_fp8(problem.operand);
  if (problem.out.element_type().bytes() < 4) return std::nullopt;
  return is_coarse ? 2e-2 : 2e-3;
}

void multiply(const Stream& stream, const MatmulProblem& problem, const std::string& algorithm) {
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

}  // namespace

MatmulCandidates tiled_candidates(const DeviceProperties& device, const MatmulProblem& problem) {
  MatmulCandidates candidates;
  for (const auto add : tiled_algorithms) add(problem, device, candidates);
  return candidates;
}

Dimensions MatmulProblem::batch_shape() const {
  return std::span(out.shape().begin(), out.shape().end() - 2);
}

Work MatmulProblem::work() const {
  const auto bytes = [](const AnyTensor& tensor) {
    return static_cast<double>(std::min<std::uint64_t>(tensor.size(), tensor.buffer().size()) *
                               tensor.element_type().bytes());
  };
  return {.bytes = bytes(a) + bytes(b) + bytes(out),
          .operations = 2 * static_cast<double>(out.size()) * static_cast<double>(k),
          .element = operand.element};
}

void matmul(const Stream& stream, const AnyTensor& a, const AnyTensor& b, const AnyTensor& out,
            const MatmulOptions& options) {
  base::with_headroom([&] {
    const MatmulProblem problem = problem_of(a, b, out, options);
    if (problem.batches == 0) return;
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
  MatmulProblem problem = problem_of(a, b, out, options);
  problem.wants_all = true;
  if (problem.batches != 0 && needs_wide_sums(problem)) problem = first_wide_part(stream, problem);
  return names_of(candidates_for(stream, problem));
}

}  // namespace cubist::kernels
