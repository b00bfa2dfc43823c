// A unit runs an online softmax for a few results of one query. It shares nothing, and so takes
// heads of any size.

#include "kernels/attention/direct.hpp"

#include <numbers>

#include "kernels/attention/problem.hpp"
#include "kernels/attention/softmax.hpp"
#include "kernels/numerics/limits.hpp"
#include "kernels/numerics/summation.hpp"

namespace cubist::kernels {
namespace {

constexpr int columns_each = DirectAttention::usual_columns;
constexpr int keys_in_block = 32;

F32 exponential(const F32& x) { return weight_of(x * std::numbers::log2e_v<float>, 0); }

void attention_direct(Tensor<const Number> q, Tensor<const Number> k, Tensor<const Number> v,
                      Tensor<Number> out, std::vector<Divisor> shape, AttentionRules rules,
                      Comptime<bool> has_long_heads) {
  const Coordinates at = unflatten(absolute_pos(), shape);
  if_ (at[0] >= out.shape(0)) return;
  DirectAttention{q, k, v, out, rules, has_long_heads}.attend({at[0], at[1], at[2]},
                                                              at[3] * columns_each);
}

void run(const Stream& stream, const AttentionProblem& problem) {
  constexpr std::uint64_t units = 64;
  Dimensions shape = problem.out.shape();
  shape[3] = divide_up(problem.value_size, columns_each);
  const std::uint64_t count = problem.out.size() / problem.value_size * shape[3];
  launch_attention<attention_direct>(stream, problem,
                                     Grid{.cubes = divide_up(count, units), .units = units},
                                     problem.q, problem.k, problem.v, problem.out, divisors(shape),
                                     AttentionRules::of(problem), problem.size > product_block);
}

}  // namespace

Bool is_storable(const F32& result, Type type) { return abs(result) <= largest_float(type); }

// The scale is applied where it cannot overflow: before the sum if it is small, else after.
F32 scaled_dot(const Tensor<const Number>& a, Coordinates in_a, const Tensor<const Number>& b,
               Coordinates in_b, const F32& scale, bool is_long) {
  const Bool is_small = abs(scale) < 1;
  const F32 before = select(is_small, scale, 1);
  // Either may be a copy that is padded with zeros.
  const Index size = min(a.shape(3), b.shape(3));
  in_a.emplace_back();
  in_b.emplace_back();
  Accumulator<F32> sum(0);
  for (const Index d : range(size)) {
    in_a.back() = in_b.back() = d;
    sum.block += cast<F32>(a[in_a]) * before * cast<F32>(b[in_b]);
    if (!is_long) continue;
    if_ (d % product_block == product_block - 1) sum.end_block();
  }
  const StrictMath unfused;
  return sum.value() * select(is_small, 1, scale);
}

void DirectAttention::attend(const Coordinates& row, const Index& first, int columns) const {
  const Index key_head = row[1] / (q.shape(1) / k.shape(1));
  const Sequence sequence(rules, row[0]);
  const Index keys = select(row[2] < sequence.queries, sequence.end_of_keys(row[2]), 0);
  // A power of two that keeps the weights' total below 1, so that finite values have a finite sum.
  const F32 damping = bit_cast<F32>((125 - bit_width(keys)) << 23);
  const Type lanes = type_of<F32>.with_width(columns);

  Accumulator sums(Vec<F32>(lanes, 0));
  Accumulator<F32> total(0);
  F32 maximum = std::numeric_limits<float>::lowest();
  for (const Index start : range(0, keys, keys_in_block)) {
    for (const Index key : range(start, start + min(keys - start, keys_in_block))) {
      if (rules.takes_pairs()) {
        if_ (!sequence.allows(row[1], row[2], key)) continue;
      }
      const Coordinates place = sequence.place_of(key_head, key);
      const F32 score = sequence.changed(scaled_dot(q, row, k, place, rules.scale, has_long_heads),
                                         row[1], row[2], key);
      if (rules.score_function) {
        if_ (score < std::numeric_limits<float>::lowest()) continue;
      }
      if_ (score - maximum > maximum_slack) {
        const F32 decay = exponential(maximum - score);
        sums.scale(decay);
        total.scale(decay);
        maximum = score;
      }
      const F32 weight = exponential(score - maximum) * damping;
      total.block += weight;
      for (int lane = 0; lane < columns; ++lane) {
        const Index column = min(first + lane, out.shape(3) - 1);
        sums.block[lane] += weight * cast<F32>(v[{place[0], place[1], place[2], column}]);
      }
    }
    sums.end_block();
    total.end_block();
    if_ (all(isnan(sums.total))) break;
  }

  const Vec<F32> sum = sums.value();
  const Vec<F32> mean = sum * quick_normaliser_of(total.value());
  if (rules.log_sum_exp) {
    const FastMath quick_division({.reciprocal = true, .approximate = true});
    if_ (first == 0)
      sequence.store_log_sum_exp(row[1], row[2],
                                 maximum + log_sum_exp_of(0, total.value() / damping));
  }
  const double largest = largest_float(out.element_type());
  Vec<F32> results = select(isfinite(sum), clamp(mean, -largest, largest), mean);
  if (rules.value_scale) results = mean * *rules.value_scale;
  for (int lane = 0; lane < columns; ++lane) {
    if_ (first + lane < out.shape(3))
      out[{row[0], row[1], row[2], first + lane}] = cast(out.element_type(), results[lane]);
  }
}

void DirectAttention::attend_rows(const Index& count,
                                  const std::function<Coordinates(const Index&)>& row_at,
                                  const Index& member, int units) const {
  const Index runs = (out.shape(3) + (usual_columns - 1)) / usual_columns;
  for (const Index task : range(member, count * runs, Index(units)))
    attend(row_at(task / runs), task % runs * usual_columns);
}

void add_direct_candidates(const AttentionProblem& problem, const DeviceProperties& /*device*/,
                           AttentionCandidates& candidates) {
  constexpr std::uint64_t most_keys = 32;
  if (problem.keys <= most_keys || candidates.empty()) candidates.push_back({"direct", run});
}

}  // namespace cubist::kernels
