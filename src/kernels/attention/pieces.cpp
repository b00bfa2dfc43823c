#include "kernels/attention/pieces.hpp"

#include "kernels/dispatch/bindings.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

/// The user's functions, for a piece that starts at a later batch and head.
struct Shifted {
  Function<Bool(Index, Index, Index, Index)> mask;
  ScoreFunction score;
  Index first_batch;
  Index first_head;

  Bool operator()(const Index& batch, const Index& head, const Index& query,
                  const Index& key) const {
    return mask(first_batch + batch, first_head + head, query, key);
  }
  F32 operator()(const F32& given, const Index& batch, const Index& head, const Index& query,
                 const Index& key) const {
    return score(given, first_batch + batch, first_head + head, query, key);
  }
};

/// A tensor whose second axis is the heads.
struct Member {
  AnyTensor* tensor;
  bool is_output = false;
  bool has_batches = true;
};

bool fits_bindings(const Stream& stream, const AttentionProblem& p,
                   const std::optional<AttentionGradients>& gradients) {
  const auto fits = [&](const std::optional<AnyTensor>& tensor) {
    return !tensor || !exceeds_binding(stream, *tensor);
  };
  return !exceeds_binding(stream, p.q, p.k, p.v, p.out) && fits(p.options.mask) &&
         fits(p.options.bias) && fits(p.options.log_sum_exp) &&
         (!gradients ||
          (!exceeds_binding(stream, gradients->out, gradients->q, gradients->k, gradients->v) &&
           fits(gradients->bias)));
}

std::vector<Member> members_of(AttentionProblem& p, std::optional<AttentionGradients>& gradients) {
  AttentionOptions& options = p.options;
  const bool is_paged = options.page_table.has_value();
  std::vector<Member> all{
      {&p.q}, {&p.k, false, !is_paged}, {&p.v, false, !is_paged}, {&p.out, !gradients}};
  const auto add = [&](std::optional<AnyTensor>& tensor, bool is_output) {
    if (tensor) all.push_back({&*tensor, is_output});
  };
  add(options.mask, false);
  add(options.bias, false);
  add(options.log_sum_exp, !gradients);
  if (!gradients) return all;
  all.insert(
      all.end(),
      {{&gradients->out}, {&gradients->q, true}, {&gradients->k, true}, {&gradients->v, true}});
  add(gradients->bias, true);
  return all;
}

/// The inverse of splitting the heads into key heads and their groups.
AnyTensor with_whole_heads(const AnyTensor& split, const AnyTensor& model) {
  return split.reshape(with_axis(with_axis(model.shape(), 0, split.shape()[0]), 1,
                                 split.shape()[1] * split.shape()[2]));
}

}  // namespace

void attend_in_pieces(const Stream& stream, const AttentionProblem& problem,
                      const std::optional<AttentionGradients>& gradients,
                      const AttentionPiece& run) {
  if (fits_bindings(stream, problem, gradients)) return run(problem, gradients);
  AttentionProblem piece = problem;
  std::optional<AttentionGradients> own = gradients;
  const std::vector<Member> members = members_of(piece, own);
  std::vector<Piecewise> split;
  for (const auto [tensor, is_output, has_batches] : members)
    split.push_back({split_axis(*tensor, 1, problem.key_heads), has_batches ? 3U : 2U, is_output});
  in_pieces(stream, split, [&](const std::vector<AnyTensor>& parts, const Dimensions& origin) {
    for (std::size_t k = 0; k < parts.size(); ++k)
      *members[k].tensor = with_whole_heads(parts[k], *members[k].tensor);
    piece.batches = piece.q.shape()[0];
    piece.heads = piece.q.shape()[1];
    piece.key_heads = piece.k.shape()[1];
    const AttentionOptions& all = problem.options;
    AttentionOptions& options = piece.options;
    for (const auto member : {&AttentionOptions::key_lengths, &AttentionOptions::query_lengths,
                              &AttentionOptions::page_table}) {
      if (const auto& whole = all.*member)
        options.*member = whole->slice(0, origin[0], piece.batches);
    }
    const auto shifted = [&](const ScoreFunction& score) {
      return Shifted{all.mask_function.function, score, origin[0], origin[1] * problem.group()};
    };
    if (all.mask_function.function) options.mask_function.function = shifted({});
    if (all.score_function) options.score_function = shifted(all.score_function);
    if (own && gradients && gradients->score_derivative)
      own->score_derivative = shifted(gradients->score_derivative);
    run(piece, own);
  });
}

}  // namespace cubist::kernels
