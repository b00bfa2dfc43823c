// The dispatcher of `attention`: checks a call, normalises it into a problem, and autotunes.

#include "base/stack.hpp"
#include "kernels/attention/pieces.hpp"
#include "kernels/attention/rules.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

constexpr Checker check{"attention"};

/// The most promising first: the first candidate runs where nothing can be timed.
constexpr std::array algorithms{add_decoding_candidates, add_warpgroup_candidates,
                                add_tile_candidates, add_team_candidates, add_direct_candidates};

AttentionCandidates candidates_for(const Stream& stream, const AttentionProblem& problem) {
  const DeviceProperties& device = stream.device().properties();
  AttentionCandidates candidates;
  if (problem.k.size() == 0 || problem.keys == 0 || problem.out.size() == 0) {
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
  if (!stream.device().properties().is_gpu || problem.k.size() == 0 || problem.keys == 0)
    return std::nullopt;
  problem.queries = problem.keys = 1024;
  const auto [name, run] = candidates_for(stream, problem).front();
  return {{name, [run](const Stream& queue, AttentionProblem given) {
             given.causal |= given.queries == 1;
             run(queue, given);
           }}};
}

void attend(const Stream& stream, const AttentionProblem& problem) {
  if (!problem.options.algorithm.empty())
    return run_named(check, candidates_for(stream, problem), problem.options.algorithm, stream,
                     problem);

  static const LazyTuner<Algorithm<AttentionProblem>> tuner("attention");
  tuner.run(
      stream,
      {problem.type, problem.size, problem.value_size, problem.features(), problem.group(),
       bucket(problem.batches * problem.heads), bucket(problem.queries), bucket(problem.keys),
       layout_class(problem.q), layout_class(problem.k), layout_class(problem.v),
       layout_class(problem.out), problem.scale > 0},
      [&] {
        return LazyTuning<Algorithm<AttentionProblem>>{
            .tuning = {.candidates = candidates_for(stream, problem), .outputs = {problem.out}},
            .seconds = rough_seconds(problem.work(), stream.device().properties()),
            .stand_in = stand_in_for(stream, problem)};
      },
      [&](const Stream& queue, const Algorithm<AttentionProblem>& run) {
        run(queue, problem.with_realistic_lengths(queue));
      });
}

}  // namespace

void attention(const Stream& stream, const AnyTensor& q, const AnyTensor& k, const AnyTensor& v,
               const AnyTensor& out, const AttentionOptions& options) {
  base::with_headroom([&] {
    const AttentionProblem problem = AttentionProblem::of(check, q, k, v, out, options);
    if (out.size() == 0) return;
    const LibraryCall call(stream, check.function, {q, k, v});
    check_sequences(stream, problem);
    attend_in_pieces(
        stream, problem, std::nullopt,
        [&](const AttentionProblem& piece, const auto& /*gradients*/) { attend(stream, piece); });
  });
}

std::vector<std::string> attention_algorithms(const Stream& stream, const AnyTensor& q,
                                              const AnyTensor& k, const AnyTensor& v,
                                              const AnyTensor& out,
                                              const AttentionOptions& options) {
  AttentionProblem problem = AttentionProblem::of(check, q, k, v, out, options);
  problem.wants_all = true;
  return names_of(candidates_for(stream, problem));
}

}  // namespace cubist::kernels
