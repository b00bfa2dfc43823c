// The dispatcher of `attention`: checks a call, normalises it into a problem, and autotunes.

#include <cmath>
#include <numbers>

#include "base/stack.hpp"
#include "kernels/attention/problem.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

constexpr Checker check{"attention"};

/// The most promising first: the first candidate runs where nothing can be timed.
constexpr std::array algorithms{add_decoding_candidates, add_warpgroup_candidates,
                                add_tile_candidates, add_team_candidates, add_direct_candidates};

const char* error_in(const AnyTensor& q, const AnyTensor& k, const AnyTensor& v,
                     const AnyTensor& out) {
  const std::array all{&q, &k, &v, &out};
  const Type type = q.element_type();
  for (const AnyTensor* tensor : all) {
    if (tensor->rank() != 4) return "each needs four axes: batch, head, position and feature";
    if (tensor->element_type() != type ||
        (type != type_of<F16> && type != type_of<BF16> && type != type_of<F32>)) {
      return "all must hold the same of F16, BF16 and F32";
    }
    if (tensor->shape()[0] != q.shape()[0]) return "their first axes must be equal";
  }
  if (std::ranges::any_of(all.begin(), all.end() - 1, [&](const AnyTensor* input) {
        return out.buffer().overlaps(input->buffer());
      })) {
    return "the output must not overlap the others";
  }
  if (k.shape()[3] != q.shape()[3]) return "q and k must have the same head size";
  if (v.shape()[1] != k.shape()[1] || v.shape()[2] != k.shape()[2])
    return "k and v must have the same heads and positions";
  if (k.shape()[1] == 0 ? q.shape()[1] != 0 : q.shape()[1] % k.shape()[1] != 0)
    return "the heads of q must be a multiple of those of k";
  if (out.shape() != Dimensions{q.shape()[0], q.shape()[1], q.shape()[2], v.shape()[3]})
    return "the output must have the heads and positions of q, and the head size of v";
  return nullptr;
}

AttentionProblem problem_of(const AnyTensor& q, const AnyTensor& k, const AnyTensor& v,
                            const AnyTensor& out, const AttentionOptions& options) {
  if (const char* error = error_in(q, k, v, out)) {
    check.refuse("q is " + describe(q) + ", k is " + describe(k) + ", v is " + describe(v) +
                 " and the output is " + describe(out) + ", but " + error);
  }
  check.writable("the output", out);
  const std::uint64_t size = q.shape()[3];
  const float scale =
      options.scale.value_or(1 / std::sqrt(static_cast<float>(std::max<std::uint64_t>(size, 1))));
  if (!std::isfinite(scale))
    check.refuse("the scale is " + std::to_string(scale) + ", but must be finite");
  return {.q = q,
          .k = k,
          .v = v,
          .out = out,
          .batches = q.shape()[0],
          .heads = q.shape()[1],
          .key_heads = k.shape()[1],
          .queries = q.shape()[2],
          .keys = k.shape()[2],
          .size = size,
          .value_size = v.shape()[3],
          .type = q.element_type(),
          .causal = options.causal && q.shape()[2] > 1,
          .scale = scale,
          .wants_all = !options.algorithm.empty()};
}

AttentionCandidates candidates_for(const Stream& stream, const AttentionProblem& problem) {
  const DeviceProperties& device = stream.device().properties();
  AttentionCandidates candidates;
  if (problem.k.size() == 0 || problem.out.size() == 0) {
    add_direct_candidates(problem, device, candidates);
  } else {
    for (const auto add : algorithms) add(problem, device, candidates);
  }
  return candidates;
}

/// The guess for a long prompt. A single query sees every key even if it is causal, so that prefill
/// and decoding share the kernel.
std::optional<Candidate<Algorithm<AttentionProblem>>> stand_in_for(const Stream& stream,
                                                                   AttentionProblem problem) {
  if (!stream.device().properties().is_gpu || problem.k.size() == 0) return std::nullopt;
  problem.queries = problem.keys = 1024;
  const auto [name, run] = candidates_for(stream, problem).front();
  return {{name, [run](const Stream& queue, AttentionProblem given) {
             given.causal |= given.queries == 1;
             run(queue, given);
           }}};
}

}  // namespace

float AttentionProblem::binary_scale() const { return scale * std::numbers::log2e_v<float>; }

Work AttentionProblem::work() const {
  const auto shorter = static_cast<double>(std::min(queries, keys));
  const auto all_keys = static_cast<double>(keys);
  const double pairs =
      causal ? shorter * (all_keys - ((shorter - 1) / 2)) : static_cast<double>(queries) * all_keys;
  return {
      .bytes = static_cast<double>((q.size() + k.size() + v.size() + out.size()) * type.bytes()),
      .operations = 2 * pairs * static_cast<double>(batches * heads * (size + value_size)),
      .element = type.element};
}

void attention(const Stream& stream, const AnyTensor& q, const AnyTensor& k, const AnyTensor& v,
               const AnyTensor& out, const AttentionOptions& options) {
  base::with_headroom([&] {
    const AttentionProblem problem = problem_of(q, k, v, out, options);
    if (out.size() == 0) return;
    if (!options.algorithm.empty())
      return run_named(check, candidates_for(stream, problem), options.algorithm, stream, problem);

    static const LazyTuner<Algorithm<AttentionProblem>> tuner("attention");
    tuner.run(
        stream,
        {problem.type, problem.size, problem.value_size, problem.causal, problem.group(),
         bucket(problem.batches * problem.heads), bucket(problem.queries), bucket(problem.keys),
         layout_class(q), layout_class(k), layout_class(v), layout_class(out), problem.scale > 0},
        [&] {
          return LazyTuning<Algorithm<AttentionProblem>>{
              .tuning = {.candidates = candidates_for(stream, problem), .outputs = {out}},
              .seconds = rough_seconds(problem.work(), stream.device().properties()),
              .stand_in = stand_in_for(stream, problem)};
        },
        [&](const Stream& queue, const Algorithm<AttentionProblem>& run) { run(queue, problem); });
  });
}

std::vector<std::string> attention_algorithms(const Stream& stream, const AnyTensor& q,
                                              const AnyTensor& k, const AnyTensor& v,
                                              const AnyTensor& out,
                                              const AttentionOptions& options) {
  AttentionProblem problem = problem_of(q, k, v, out, options);
  problem.wants_all = true;
  return names_of(candidates_for(stream, problem));
}

}  // namespace cubist::kernels
