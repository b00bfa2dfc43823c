// The backward pass by single units, straight from global memory.

#include "kernels/attention/backward.hpp"
#include "kernels/attention/direct.hpp"
#include "kernels/attention/softmax.hpp"
#include "kernels/numerics/summation.hpp"

namespace cubist::kernels {
namespace {

constexpr int columns_each = DirectAttention::usual_columns;

/// Some columns of one row of a gradient.
class Columns {
 public:
  Columns(const std::optional<TiledTensor<Number>>& gradient, const Index& first)
      : gradient_(gradient), first_(first) {}

  void add(const F32& factor, const Tensor<const Number>& from, const Coordinates& row) {
    if (!gradient_) return;
    for (int lane = 0; lane < columns_each; ++lane) {
      if_ (first_ + lane < from.shape(3))
        sums_.block[lane] += factor * cast<F32>(from[{row[0], row[1], row[2], first_ + lane}]);
    }
    sums_.end_block();
  }
  [[nodiscard]] Bool is_lost() const { return gradient_ ? all(isnan(sums_.total)) : Bool(true); }

  void store(const Coordinates& row, const F32& scale) const {
    if (!gradient_) return;
    const Tensor<Number>& to = gradient_->tensor();
    const Vec<F32, columns_each> results = sums_.value() * scale;
    for (int lane = 0; lane < columns_each; ++lane) {
      if_ (first_ + lane < to.shape(3))
        to[{row[0], row[1], row[2], first_ + lane}] = cast(to.element_type(), results[lane]);
    }
  }

 private:
  const std::optional<TiledTensor<Number>>& gradient_;
  Index first_;
  Accumulator<Vec<F32, columns_each>> sums_{0};
};

void find_columns(const BackwardPass& pass, const Coordinates& own, const Index& first) {
  const Sequence sequence(pass.rules, own[0]);
  const bool keeps_keys = pass.keeps_keys;
  const Index begin = keeps_keys ? sequence.first_query_of(own[2]) : Index(0);
  const Index end = keeps_keys ? select(own[2] < sequence.keys, sequence.queries, 0)
                               : select(own[2] < sequence.queries, sequence.end_of_keys(own[2]), 0);
  Columns scored(pass.scored_gradient, first);
  Columns valued(pass.valued_gradient, first);
  for (const Index member : range(keeps_keys ? pass.group.value() : Index(1))) {
    const Index head = keeps_keys ? (own[1] * pass.group.value()) + member : own[1];
    for (const Index position : range(begin, end)) {
      const Coordinates other{own[0], keeps_keys ? head : head / pass.group, position};
      const Index& query = keeps_keys ? position : own[2];
      const Index& key = keeps_keys ? own[2] : position;
      if_ (!sequence.allows(head, query, key)) continue;
      const Coordinates row{own[0], head, query};
      const F32 score = scaled_dot(pass.own.scored.tensor(), own, pass.other.scored.tensor(), other,
                                   pass.rules.scale);
      auto [weight, slope] =
          pass.weigh(sequence, score, pass.log_sums.tensor()[row], head, query, key);
      if (pass.factors) weight *= pass.factors->tensor()[row];
      const F32 change = weight * (scaled_dot(pass.own.valued.tensor(), own,
                                              pass.other.valued.tensor(), other, 1) -
                                   pass.deltas.tensor()[row]);
      if (const auto& to = pass.bias_gradient) {
        if_ (first == 0) (*to)[{own[0], head, query, key}] = cast(to->element_type(), change);
      }
      scored.add(change * slope, pass.other.scored.tensor(), other);
      valued.add(weight, pass.other.valued.tensor(), other);
      if (pass.bias_gradient) continue;
      if_ (scored.is_lost() & valued.is_lost()) break;
    }
  }
  scored.store(own, pass.rules.scale);
  valued.store(own, 1);
}

constexpr int direct_units = 64;

/// A cube for each few rows.
void attention_backward_direct(BackwardPass pass, std::vector<Divisor> grid, Index rows_each) {
  const Coordinates at = unflatten(cube_pos(), grid);
  pass.find_directly(at[0], at[1], at[2] * rows_each, rows_each, unit_pos(), direct_units);
}

}  // namespace

BackwardPass::Weight BackwardPass::weigh(const Sequence& sequence, const F32& score,
                                         const F32& log_sum, const Index& head, const Index& query,
                                         const Index& key) const {
  const F32 exponent = sequence.changed(score, head, query, key) - log_sum;
  return {weight_of(exponent * std::numbers::log2e_v<float>, 0),
          score_derivative ? call_users_code([&] {
            return score_derivative(score, sequence.batch, head, query, key);
          })
                           : F32(1)};
}

void BackwardPass::find_directly(const Index& batch, const Index& own_head, const Index& first,
                                 const Index& count, const Index& member, int units) const {
  const Index widest = max(own.scored.shape(3), own.valued.shape(3));
  const Index runs = (widest + (columns_each - 1)) / columns_each;
  const Index rows = min(count, own.scored.shape(2) - first);
  for (const Index task : range(member, rows * runs, Index(units)))
    find_columns(*this, {batch, own_head, first + (task / runs)}, task % runs * columns_each);
}

void run_backward_directly(const Stream& stream, const BackwardProblem& problem) {
  const AttentionProblem& forward = problem.forward;
  const Dimensions& shape = (problem.keeps_keys ? forward.k : forward.q).shape();
  const std::uint64_t rows_each = divide_up(direct_units * columns_each, forward.value_size);
  const Dimensions grid{shape[0], shape[1], divide_up(shape[2], rows_each)};
  launch_attention<attention_backward_direct>(
      stream, forward, {grid[0] * grid[1] * grid[2], direct_units},
      BackwardPass::of(problem, true, true), divisors(grid), rows_each);
}

}  // namespace cubist::kernels
