// A unit for a few results of one query. It shares nothing, and so takes heads of any size.

#include "attention/problem.hpp"
#include "attention/softmax.hpp"

namespace cubist::kernels {
namespace {

constexpr int columns_each = 8;

void attention_direct(Tensor<const Number> q, Tensor<const Number> k, Tensor<const Number> v,
                      Tensor<Number> out, std::vector<Divisor> shape, Divisor group, F32 scale,
                      Comptime<bool> causal) {
  const Coordinates at = unflatten(absolute_pos(), shape);
  if_ (at[0] >= out.shape(0)) return;
  const Index key_head = at[1] / group;
  const Index first = at[3] * columns_each;

  Vec<F32, columns_each> sums;
  F32 maximum = lowest_maximum;
  F32 total;
  for (const Index key : range(visible_keys(at[2], q.shape(2), k.shape(2), causal))) {
    F32 score;
    for (const Index d : range(q.shape(3)))
      score += cast<F32>(q[{at[0], at[1], at[2], d}]) * cast<F32>(k[{at[0], key_head, key, d}]);
    score *= scale;
    const F32 decay = raise_maximum(maximum, score);
    const F32 weight = weight_of(score, maximum);
    total = (total * decay) + weight;
    for (int lane = 0; lane < columns_each; ++lane) {
      const Index column = min(first + lane, v.shape(3) - 1);
      sums[lane] = (sums[lane] * decay) + (weight * cast<F32>(v[{at[0], key_head, key, column}]));
    }
  }
  sums *= normaliser_of(total);
  for (int lane = 0; lane < columns_each; ++lane) {
    if_ (first + lane < out.shape(3))
      out[{at[0], at[1], at[2], first + lane}] = cast(out.element_type(), sums[lane]);
  }
}

void run(const Stream& stream, const AttentionProblem& problem) {
  constexpr std::uint64_t units = 64;
  Dimensions shape = problem.out.shape();
  shape[3] = divide_up(problem.value_size, columns_each);
  const std::uint64_t count = problem.out.size() / problem.value_size * shape[3];
  launch<attention_direct>.doing(problem.work())(
      stream, {.cubes = divide_up(count, units), .units = units}, problem.q, problem.k, problem.v,
      problem.out, divisors(shape), problem.group(), problem.binary_scale(), problem.causal);
}

}  // namespace

void offer_direct_attention(const AttentionProblem& problem, const DeviceProperties& /*device*/,
                            AttentionOffers& offers) {
  constexpr std::uint64_t most_keys = 32;
  if (problem.keys <= most_keys || offers.empty()) offers.push_back({"direct", run});
}

}  // namespace cubist::kernels
