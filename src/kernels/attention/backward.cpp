// The dispatcher of `attention_backward`.

#include "kernels/attention/backward.hpp"

#include "base/stack.hpp"
#include "cubist/kernels/cube.hpp"
#include "cubist/kernels/map.hpp"
#include "kernels/attention/direct.hpp"
#include "kernels/attention/pieces.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

constexpr Checker check{"attention_backward"};

/// A group of units for each query, which may be past the last.
void prepare_rows(Tensor<const Vec<Number>> out, Tensor<const Vec<Number>> gradient,
                  AttentionRules rules, Slice<F32> log_sums, Slice<F32> deltas,
                  std::vector<Divisor> shape, Comptime<int> group) {
  start_early();
  const Index row = absolute_pos() / group;
  Coordinates at = unflatten(min(row, deltas.size() - 1), shape);
  const Bool exists = at[2] < Sequence(rules, at[0]).queries;
  F32 log_sum = 0;
  if_ (exists) log_sum = rules.log_sum_exp.value()[at];
  at.emplace_back();
  F32 delta = 0;
  for (const Index column : range(unit_pos() % group, select(exists, out.shape(3), 0), *group)) {
    at[3] = column;
    delta += dot(cast<F32>(out[at]), cast<F32>(gradient[at]));
  }
  delta = cube_sum(delta, {group});
  if_ ((unit_pos() % group != 0) | (row >= deltas.size())) return;
  // A row without keys has scores of -infinity, if any, whose weights must not be NaN.
  log_sums[row] = select(log_sum < std::numeric_limits<float>::lowest(), 0, log_sum);
  deltas[row] = delta;
}

/// Under a bias such as -1e9, a log-sum-exp has lost its total to rounding. Such a row gets its
/// highest score instead, and the reciprocal of the total as its factor. Other rows get 1.
void refine_rows(Tensor<const Number> q, Tensor<const Number> k, AttentionRules rules,
                 Divisor heads_each, Slice<F32> log_sums, Slice<F32> factors,
                 std::vector<Divisor> shape, Comptime<int> group) {
  constexpr float too_coarse = 0x1p12F;
  start_early();
  const Index row = min(absolute_pos() / group, factors.size() - 1);
  const Coordinates at = unflatten(row, shape);
  const Sequence sequence(rules, at[0]);
  const Bool exists = absolute_pos() / group < factors.size();
  Bool is_coarse = false;
  if_ (exists) is_coarse = abs(F32(log_sums[row])) >= too_coarse;
  F32 maximum = std::numeric_limits<float>::lowest();
  F32 total = 0;
  for (const Index key :
       range(unit_pos() % group, select(is_coarse, sequence.end_of_keys(at[2]), 0), *group)) {
    if_ (!sequence.allows(at[1], at[2], key)) continue;
    const F32 score = sequence.changed(
        scaled_dot(q, at, k, {at[0], at[1] / heads_each, key}, rules.scale), at[1], at[2], key);
    const F32 higher = max(maximum, score);
    total = (total * exp(maximum - higher)) + exp(score - higher);
    maximum = higher;
  }
  const F32 highest =
      cube_reduce(maximum, [](const F32& a, const F32& b) { return max(a, b); }, {group});
  total = cube_sum(total * exp(maximum - highest), {group});
  sync_storage();  // the whole group has read the log-sum-exp
  if_ ((unit_pos() % group != 0) | !exists) return;
  factors[row] = select(is_coarse, 1 / total, 1);
  if_ (is_coarse) log_sums[row] = highest;
}

AttentionProblem forward_problem(const AnyTensor& q, const AnyTensor& k, const AnyTensor& v,
                                 const AnyTensor& out, const AttentionOptions& options) {
  AttentionProblem problem = AttentionProblem::of(check, q, k, v, out, options);
  if (options.page_table || problem.has_narrow_cache() || options.value_scale != 1) {
    check.refuse(
        "k is " + describe(k) +
        ", but a cache that is paged, of 8-bit floats or with a value_scale has no gradient");
  }
  return problem;
}

void check_gradients(const AttentionProblem& p, const AttentionGradients& gradients) {
  const AttentionOptions& options = p.options;
  if (!options.log_sum_exp)
    check.refuse("the options have no log_sum_exp: give attention one to write, and pass it here");
  if (static_cast<bool>(options.score_function) != static_cast<bool>(gradients.score_derivative))
    check.refuse("a score_function and the gradients' score_derivative must be given together");
  check.type("the gradient of the output", gradients.out, p.type);
  const auto require_like = [](std::string_view name, const AnyTensor& gradient,
                               const Dimensions& shape) {
    check.floats(name, gradient);
    check.shape(name, gradient, shape);
  };
  require_like("the gradient of the output", gradients.out, p.out.shape());
  require_like("the gradient of q", gradients.q, p.q.shape());
  require_like("the gradient of k", gradients.k, p.k.shape());
  require_like("the gradient of v", gradients.v, p.v.shape());
  if (gradients.bias)
    require_like("the gradient of the bias", *gradients.bias,
                 {p.batches, p.heads, p.queries, p.keys});
  check.apart({{"the gradient of q", gradients.q},
               {"the gradient of k", gradients.k},
               {"the gradient of v", gradients.v},
               {"the gradient of the bias", gradients.bias}},
              {{"q", p.q},
               {"k", p.k},
               {"v", p.v},
               {"the output", p.out},
               {"the gradient of the output", gradients.out},
               {"the mask", options.mask},
               {"the bias", options.bias},
               {"key_lengths", options.key_lengths},
               {"query_lengths", options.query_lengths},
               {"log_sum_exp", options.log_sum_exp}});
}

BackwardProblem prepared(const Stream& stream, const AttentionProblem& forward,
                         const AttentionGradients& gradients) {
  constexpr std::uint64_t in_vector = vector_bytes / sizeof(float);
  const Dimensions rows{forward.batches, forward.heads,
                        divide_up(forward.queries, in_vector) * in_vector};
  BackwardProblem problem{forward, gradients, empty(stream, type_of<F32>, rows),
                          empty(stream, type_of<F32>, rows)};
  for (AnyTensor* tensor :
       {&problem.forward.q, &problem.forward.k, &problem.forward.v, &problem.gradients.out}) {
    if (tensor->size() != 0) *tensor = with_aligned_rows(stream, *tensor);
  }
  const Target& target = target_of(stream);
  const bool is_cpu = planes_are_registers(target);
  const int group = is_cpu ? target.plane_size : 8;
  const int width = is_cpu ? 1 : vector_bytes / static_cast<int>(forward.type.bytes());
  const AttentionRules rules = AttentionRules::of(forward);
  launch_unchecked<prepare_rows>(
      stream, cover_in_usual_cubes(stream, problem.deltas.size() * group),
      with_aligned_rows(stream, forward.out).vectorized(width),
      problem.gradients.out.vectorized(width), rules, problem.log_sums.buffer(),
      problem.deltas.buffer(), divisors(rows), group);
  if (rules.changes_scores()) {
    const AnyTensor& factors = problem.factors.emplace(empty(stream, type_of<F32>, rows));
    launch<refine_rows>(stream, cover_in_usual_cubes(stream, factors.size() * group), forward.q,
                        forward.k, rules, forward.group(), problem.log_sums.buffer(),
                        factors.buffer(), divisors(rows), group);
  }
  return problem;
}

BackwardCandidates candidates_for(const Stream& stream, const AttentionProblem& problem,
                                  bool keeps_keys) {
  BackwardCandidates candidates;
  if (problem.size != 0)
    add_backward_tile_candidates(problem, keeps_keys, stream.device().properties(), candidates);
  if (candidates.empty() || problem.wants_all)
    candidates.push_back({"direct", run_backward_directly});
  return candidates;
}

void run_pass(const Stream& stream, const BackwardProblem& problem) {
  const AttentionProblem& p = problem.forward;
  const auto candidates = [&] { return candidates_for(stream, p, problem.keeps_keys); };
  if (p.wants_all) return run_named(check, candidates(), p.options.algorithm, stream, problem);
  static const LazyTuner<Algorithm<BackwardProblem>> tuner("attention_backward");
  const AttentionGradients& gradients = problem.gradients;
  tuner.run(
      stream,
      {p.type, problem.keeps_keys, p.size, p.value_size, p.features(), p.group(),
       bucket(p.batches * p.heads), bucket(p.queries), bucket(p.keys)},
      [&] {
        return LazyTuning<Algorithm<BackwardProblem>>{
            .tuning = {.candidates = candidates(),
                       .outputs = {problem.keeps_keys ? gradients.k : gradients.q},
                       .tolerance = 5e-2},
            .seconds = 2 * rough_seconds(p.work(), stream.device().properties())};
      },
      [&](const Stream& queue, const Algorithm<BackwardProblem>& run) {
        BackwardProblem timed = problem;
        timed.forward = p.with_realistic_lengths(queue);
        run(queue, timed);
      });
}

void run_both_passes(const Stream& stream, const AttentionProblem& forward,
                     const AttentionGradients& gradients) {
  if (gradients.bias) fill(stream, *gradients.bias, 0);  // for the pairs that are skipped
  BackwardProblem problem = prepared(stream, forward, gradients);
  for (const bool keeps_keys : {true, false}) {
    problem.keeps_keys = keeps_keys;
    run_pass(stream, problem);
  }
}

}  // namespace

BackwardPass BackwardPass::of(const BackwardProblem& problem, bool of_scored, bool of_valued) {
  const AttentionProblem& forward = problem.forward;
  const AttentionGradients& gradients = problem.gradients;
  const BackwardSide queries{forward.q, gradients.out};
  const BackwardSide keys{forward.k, forward.v};
  const bool keeps_keys = problem.keeps_keys;
  const auto given_if = [](bool is_wanted, const AnyTensor& tensor) {
    return is_wanted ? std::optional(tensor) : std::nullopt;
  };
  AttentionRules rules = AttentionRules::of(forward);
  rules.log_sum_exp.reset();
  return {.own = keeps_keys ? keys : queries,
          .other = keeps_keys ? queries : keys,
          .scored_gradient = given_if(of_scored, keeps_keys ? gradients.k : gradients.q),
          .valued_gradient = given_if(of_valued && keeps_keys, gradients.v),
          .bias_gradient = keeps_keys ? std::nullopt : gradients.bias,
          .log_sums = problem.log_sums,
          .deltas = problem.deltas,
          .factors = problem.factors,
          .rules = rules,
          .score_derivative = gradients.score_derivative,
          .group = forward.group(),
          .keeps_keys = keeps_keys};
}

void attention_backward(const Stream& stream, const AnyTensor& q, const AnyTensor& k,
                        const AnyTensor& v, const AnyTensor& out,
                        const AttentionGradients& gradients, const AttentionOptions& options) {
  base::with_headroom([&] {
    const AttentionProblem forward = forward_problem(q, k, v, out, options);
    check_gradients(forward, gradients);
    const LibraryCall call(stream, check.function, {q, k, v});
    if (out.size() == 0 || forward.keys == 0) {
      if (gradients.bias) fill(stream, *gradients.bias, 0);
      for (const AnyTensor& gradient : {gradients.q, gradients.k, gradients.v})
        fill(stream, gradient, 0);
      return;
    }
    check_sequences(stream, forward);
    attend_in_pieces(
        stream, forward, gradients,
        [&](const AttentionProblem& piece, const std::optional<AttentionGradients>& own) {
          run_both_passes(stream, piece, own.value());
        });
  });
}

std::vector<std::string> attention_backward_algorithms(const Stream& stream, const AnyTensor& q,
                                                       const AnyTensor& k, const AnyTensor& v,
                                                       const AnyTensor& out,
                                                       const AttentionOptions& options) {
  AttentionProblem problem = forward_problem(q, k, v, out, options);
  problem.wants_all = true;
  return names_of(candidates_for(stream, problem, true));
}

}  // namespace cubist::kernels
