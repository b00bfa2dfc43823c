// Integer products accumulate in `I32`. Where that could wrap and the results are floats or have
// 64 bits, K is cut into parts that cannot wrap, which are added in a wider type.

#include "cubist/kernels/map.hpp"
#include "matmul/output.hpp"
#include "rows.hpp"

namespace cubist::kernels {
namespace {

/// The largest power of two of products whose sum fits an `I32`.
std::uint64_t longest_part(const MatmulProblem& problem) {
  return problem.factor.is_signed_integer() ? 1 << 16 : 1 << 15;
}

MatmulProblem part_of(const MatmulProblem& whole, std::uint64_t first, const AnyTensor& sums) {
  const int last = whole.out.rank() - 1;
  const std::uint64_t k = std::min(whole.k - first, longest_part(whole));
  return {.a = whole.a.slice(last, first, k),
          .b = whole.b.slice(last - 1, first, k),
          .out = sums,
          .batches = whole.batches,
          .m = whole.m,
          .n = whole.n,
          .k = k,
          .factor = whole.factor,
          .sum = whole.sum,
          .wants_all = whole.wants_all};
}

void finish_sums(Slice<const Number> sums, MatmulOutput output) {
  if_ (absolute_pos() >= sums.size()) return;
  const Index line = absolute_pos() / output.columns();
  output.store(join({sums[absolute_pos()]}), line / output.rows(), line % output.rows(),
               absolute_pos() % output.columns());
}

}  // namespace

bool needs_wide_sums(const MatmulProblem& problem) {
  const std::uint64_t largest_product = problem.factor.is_signed_integer() ? 128 * 128 : 255 * 255;
  if (problem.sum.is_float() || problem.k <= INT32_MAX / largest_product) return false;
  const Type out = problem.out.element_type();
  const bool is_scaled = problem.scale != 1 || problem.a_scale || problem.b_scale;
  return is_scaled || (!problem.epilogue && (out.is_float() || out.bytes() == 8));
}

MatmulProblem first_wide_part(const Stream& stream, const MatmulProblem& problem) {
  return part_of(problem, 0, empty(stream, problem.sum, problem.out.shape()));
}

void multiply_in_wide_sums(const Stream& stream, const MatmulProblem& problem,
                           const std::function<void(const MatmulProblem&, bool)>& multiply) {
  const std::uint64_t size = problem.out.size();
  const Type wide{target_of(stream).supports.int64 ? Element::i64 : Element::f32};
  const AnyTensor sums = empty(stream, problem.sum, problem.out.shape());
  const AnyTensor totals(stream.zeros(wide, size), problem.out.shape());
  for (std::uint64_t first = 0; first < problem.k; first += longest_part(problem)) {
    const MatmulProblem part = part_of(problem, first, sums);
    multiply(part, part.k == longest_part(problem));
    map(stream, {totals, sums}, totals,
        [](const Number& total, const Number& sum) { return total + cast(total.type(), sum); });
  }
  launch<finish_sums>(stream, cover(size), totals.buffer(), MatmulOutput::of(problem));
}

}  // namespace cubist::kernels
