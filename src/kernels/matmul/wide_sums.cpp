// Integer products accumulate in `I32`. Where that could wrap and the results are floats, have 64
// bits or go to an epilogue, K is cut into slices too short to wrap, which are added in a wider
// type.

#include "cubist/kernels/map.hpp"
#include "kernels/matmul/output.hpp"
#include "kernels/rows/rows.hpp"

namespace cubist::kernels {
namespace {

/// The largest power of two of products whose sum fits an `I32`.
std::uint64_t longest_part(const MatmulProblem& problem) {
  return problem.operand.is_signed_integer() ? 1 << 16 : 1 << 15;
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
          .operand = whole.operand,
          .accumulator = whole.accumulator,
          .wants_all = whole.wants_all};
}

bool is_scaled(const MatmulProblem& problem) {
  return problem.scale != 1 || problem.a_scale || problem.b_scale;
}

Number add_part(const Number& total, const Number& sum) { return total + cast(total.type(), sum); }

/// A sum that has wrapped is off by a multiple of 2^32, which even a rounded total shows.
I32 require_unwrapped(const I32& sum, const Number& total) {
  device_assert(abs(cast<F32>(total) - cast<F32>(sum)) < 0x1p31F,
                "matmul: a sum is {}, but an epilogue takes unscaled sums as I32: give a scale, "
                "or an a_scale of 1, so that it takes them as F32",
                total);
  return sum;
}

void finish_sums(Slice<const Number> sums, MatmulOutput output) {
  if_ (absolute_pos() >= sums.size()) return;
  const Index line = absolute_pos() / output.columns();
  output.store(join({sums[absolute_pos()]}), line / output.rows(), line % output.rows(),
               absolute_pos() % output.columns());
}

}  // namespace

bool needs_wide_sums(const MatmulProblem& problem) {
  const std::uint64_t largest_product = problem.operand.is_signed_integer() ? 128 * 128 : 255 * 255;
  if (problem.accumulator.is_float() || problem.k <= INT32_MAX / largest_product) return false;
  const Type out = problem.out.element_type();
  return is_scaled(problem) || problem.epilogue || out.is_float() || out.bytes() == 8;
}

MatmulProblem first_wide_part(const Stream& stream, const MatmulProblem& problem) {
  return part_of(problem, 0, empty(stream, problem.accumulator, problem.out.shape()));
}

void multiply_in_wide_sums(const Stream& stream, const MatmulProblem& problem,
                           const std::function<void(const MatmulProblem&, bool)>& multiply) {
  const std::uint64_t size = problem.out.size();
  const Type wide{target_of(stream).supports.int64 ? Element::i64 : Element::f32};
  const AnyTensor sums = empty(stream, problem.accumulator, problem.out.shape());
  const AnyTensor totals(stream.zeros(wide, size), problem.out.shape());
  // The type that an epilogue gets must not depend on K, and one that asks for `I32` would wrap.
  std::optional<AnyTensor> narrow;
  if (problem.epilogue && !is_scaled(problem))
    narrow.emplace(stream.zeros(problem.accumulator, size), problem.out.shape());
  for (std::uint64_t first = 0; first < problem.k; first += longest_part(problem)) {
    const MatmulProblem part = part_of(problem, first, sums);
    multiply(part, part.k == longest_part(problem));
    map(stream, {totals, sums}, totals, add_part);
    if (narrow) map(stream, {*narrow, sums}, *narrow, add_part);
  }
  if (narrow) {
    map(stream, {*narrow, totals}, *narrow, [](const Number& sum, const Number& total) {
      return require_unwrapped(cast<I32>(sum), total);
    });
  }
  launch<finish_sums>(stream, cover(size), narrow.value_or(totals).buffer(),
                      MatmulOutput::of(problem));
}

}  // namespace cubist::kernels
