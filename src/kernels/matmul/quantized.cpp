// The dispatchers of `matmul` for quantised operands.

#include "kernels/matmul/quantized.hpp"

#include <numeric>

#include "base/stack.hpp"
#include "cubist/kernels/map.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

constexpr Checker check{"matmul"};

/// A tensor of that shape, in one element.
AnyTensor stand_in(const Stream& stream, Type type, const QuantizedTensor& operand) {
  return empty(stream, type, {}).broadcast(operand.shape());
}

void require_apart(const QuantizedTensor& operand, const AnyTensor& out) {
  check.apart({{"the output", out}}, {{"the codes", operand.codes()},
                                      {"the scales", operand.scales()},
                                      {"the zero points", operand.zero_points()}});
}

/// With the packed axis contiguous.
AnyTensor values_of(const Stream& stream, const QuantizedTensor& operand, Type type) {
  const AnyTensor stored = empty(stream, type, operand.stored_shape());
  AnyTensor values = operand.is_transposed() ? transposed(stored) : stored;
  dequantize(stream, operand, values);
  return values;
}

/// With many rows, writing the weights out costs little beside the product. That goes some columns
/// at a time, to bound the workspace.
void run_dequantized(const Stream& stream, const QuantizedProblem& problem) {
  const QuantizedTensor& weights = problem.weights;
  const MatmulProblem& whole = problem.product;
  const Type type = problem.a.element_type();
  const int axis = weights.codes().rank() - (weights.is_transposed() ? 2 : 1);
  const std::uint64_t workspace = std::min<std::uint64_t>(256 << 20, binding_bytes(stream));
  const std::uint64_t column_bytes =
      std::accumulate(weights.stored_shape().begin(), weights.stored_shape().end(), type.bytes(),
                      std::multiplies{}) /
      whole.n;
  const std::uint64_t block = weights.block()[axis];
  const std::uint64_t step = std::lcm(block < whole.n ? block : 1, std::uint64_t{256});
  const std::uint64_t parts =
      divide_up(whole.n, std::max(workspace / std::max(column_bytes, 1UL) / step, 1UL) * step);
  const std::uint64_t each = divide_up(whole.n, parts * step) * step;
  const MatmulOptions& options = problem.options;
  for (std::uint64_t first = 0; first < whole.n; first += each) {
    const std::uint64_t count = std::min(each, whole.n - first);
    MatmulOptions own = options;
    own.algorithm.clear();
    if (count != whole.n) {
      own.epilogue = whole.sliced(whole.out.rank() - 1, first, count).epilogue;
      if (own.b_scale && own.b_scale->rank() > 0 && last_extent(*own.b_scale) > 1)
        own.b_scale = own.b_scale->slice(-1, first, count);
    }
    matmul(
        stream, problem.a,
        values_of(stream, count == whole.n ? weights : sliced(weights, axis, first, count), type),
        problem.out.slice(-1, first, count), own);
  }
}

QuantizedProblem problem_of(const Stream& stream, const AnyTensor& a, const QuantizedTensor& b,
                            const AnyTensor& out, const MatmulOptions& options) {
  const Type type = a.element_type();
  if (!type.is_float() || (type.bytes() != 2 && type.bytes() != 4))
    check.refuse("a is " + describe(a) +
                 ", but beside quantised weights it must hold F32, F16 or BF16");
  require_apart(b, out);
  return {MatmulProblem::of(a, stand_in(stream, type, b), out, options, {}, b.describe()), b, out,
          a, options};
}

/// The tuner chooses among the fused kernels. Whether to take one depends on the rows alone, so
/// that no tuner runs inside another.
QuantizedCandidates candidates_for(const Stream& stream, const QuantizedProblem& problem) {
  QuantizedCandidates candidates;
  if (problem.product.batches != 0 && problem.product.k != 0 &&
      !exceeds_binding(stream, problem.weights.codes(), problem.out))
    add_fused_candidates(problem, stream.device().properties(), candidates);
  if (candidates.empty() || problem.product.wants_all)
    candidates.push_back({"dequantize", run_dequantized});
  return candidates;
}

}  // namespace

void matmul(const Stream& stream, const AnyTensor& a, const QuantizedTensor& b,
            const AnyTensor& out, const MatmulOptions& options) {
  base::with_headroom([&] {
    const QuantizedProblem problem = problem_of(stream, a, b, out, options);
    const MatmulProblem& p = problem.product;
    if (p.batches == 0) return;
    const LibraryCall call(stream, check.function, {a, b.codes()});
    const QuantizedCandidates candidates = candidates_for(stream, problem);
    if (p.wants_all) return run_named(check, candidates, options.algorithm, stream, problem);
    if (candidates.size() == 1) return candidates[0].choice(stream, problem);
    static const LazyTuner<Algorithm<QuantizedProblem>> tuner("quantized matmul");
    tuner.run(
        stream,
        {p.operand, b.storage(), bucket(p.batches * p.m), fine_bucket(p.n), p.k, b.block()[-1],
         candidates[0].name, candidates.size()},
        [&] {
          const Work work{.bytes = static_cast<double>(b.codes().size())};
          return LazyTuning<Algorithm<QuantizedProblem>>{
              .tuning = {.candidates = candidates, .outputs = {out}, .tolerance = 2e-2},
              .seconds = rough_seconds(work, stream.device().properties())};
        },
        [&](const Stream& queue, const Algorithm<QuantizedProblem>& run) { run(queue, problem); });
  });
}

std::vector<std::string> matmul_algorithms(const Stream& stream, const AnyTensor& a,
                                           const QuantizedTensor& b, const AnyTensor& out,
                                           const MatmulOptions& options) {
  QuantizedProblem problem = problem_of(stream, a, b, out, options);
  problem.product.wants_all = true;
  return names_of(candidates_for(stream, problem));
}

void matmul(const Stream& stream, const QuantizedTensor& a, const QuantizedTensor& b,
            const AnyTensor& out, const MatmulOptions& options) {
  base::with_headroom([&] {
    const MatmulProblem product =
        MatmulProblem::of(stand_in(stream, type_of<F32>, a), stand_in(stream, type_of<F32>, b), out,
                          options, a.describe(), b.describe());
    require_apart(a, out);
    require_apart(b, out);
    if (!options.algorithm.empty())
      check.refuse("a product of two quantised tensors has no algorithms to name");
    if (product.batches == 0) return;
    const LibraryCall call(stream, check.function, {a.codes(), b.codes()});
    if (product.k != 0 && takes_block_scales(a, b) &&
        !exceeds_binding(stream, a.codes(), b.codes(), out))
      return multiply_with_block_scales(stream, product, a, b, out.shape());
    // A code of up to 8 bits times a power of two is exact in `BF16`.
    const auto is_exact = [](const QuantizedTensor& operand) {
      return operand.scales().element_type() == type_of<U8> && !operand.zero_points();
    };
    matmul(stream, values_of(stream, a, is_exact(a) && is_exact(b) ? type_of<BF16> : type_of<F32>),
           b, out, options);
  });
}

}  // namespace cubist::kernels
