#pragma once

// The options of a call, inside its kernels: which keys a query sees, where they lie, and what
// becomes of their scores.

#include "cubist/tiles.hpp"
#include "kernels/attention/problem.hpp"

namespace cubist::kernels {

struct PageTable {
  Tensor<const Int> pages;
  Divisor page_size;
  Index count;  ///< Of the cache's pages.
};

/// A kernel's parameter.
struct AttentionRules {
  static AttentionRules of(const AttentionProblem& problem);

  [[nodiscard]] bool has_masks() const { return mask || mask_function; }
  [[nodiscard]] bool changes_scores() const { return bias || score_function; }
  /// Whether scores must be looked at one by one.
  [[nodiscard]] bool takes_pairs() const { return has_masks() || changes_scores(); }
  /// What a row's accumulators are multiplied by, given the inverse of its total.
  [[nodiscard]] F32 normaliser(const F32& inverse) const {
    return value_scale ? inverse * *value_scale : inverse;
  }

  F32 scale;
  Comptime<bool> causal;
  Index queries;  ///< The most that a sequence has.
  Index keys;
  std::optional<Tensor<const U8>> mask;
  Function<Bool(Index, Index, Index, Index)> mask_function;
  ScoreFunction score_function;
  std::optional<Tensor<const Number>> bias;
  std::optional<Tensor<const Int>> key_lengths;
  std::optional<Tensor<const Int>> query_lengths;
  std::optional<PageTable> page_table;
  std::optional<F32> value_scale;
  std::optional<Tensor<F32>> log_sum_exp;
};

/// Makes a length or a page that is out of range an error at the next read or sync. The other
/// kernels only keep it from doing harm.
void check_sequences(const Stream& stream, const AttentionProblem& problem);

/// One batch under the rules. Queries past its last are computed as if they were that one, and end
/// up as 0.
class Sequence {
 public:
  Sequence(const AttentionRules& given, const Index& number);

  /// @{
  /// The last one in place of those past it.
  [[nodiscard]] Index clamped_query(const Index& query) const;
  [[nodiscard]] Index clamped_key(const Index& key) const;
  /// @}
  /// The first key that the lengths or the causal mask hide. It grows with the query.
  [[nodiscard]] Index end_of_keys(const Index& query) const;
  /// The first query from which they do not hide the key.
  [[nodiscard]] Index first_query_of(const Index& key) const;
  /// Whether those alone leave the query without a key.
  [[nodiscard]] Bool sees_nothing(const Index& query) const;

  /// @{
  /// For a query and a key that exist: whether the masks let it through; and the bias too.
  [[nodiscard]] Bool passes_masks(const Index& head, const Index& query, const Index& key) const;
  [[nodiscard]] Bool allows(const Index& head, const Index& query, const Index& key) const;
  /// @}
  /// A scaled score, after the user's function and the bias.
  [[nodiscard]] F32 changed(const F32& score, const Index& head, const Index& query,
                            const Index& key) const;

  /// The key's position on the first three axes of `k` and `v`.
  [[nodiscard]] Coordinates place_of(const Index& key_head, const Index& key) const;
  /// A head's keys or values. What lies past the sequence's length is never read, since a NaN there
  /// would send the cube to the slow path.
  [[nodiscard]] TileSource cache(const TiledTensor<const Number>& tensor, const Index& key_head,
                                 Type type, int width) const;

  /// `result` for a query that exists.
  [[nodiscard]] F32 or_zero(const F32& result, const Index& query) const;
  /// If it is asked for. The query may be past the tensor's last.
  void store_log_sum_exp(const Index& head, const Index& query, const F32& value) const;

  const AttentionRules& rules;
  Index batch;
  Index queries;
  Index keys;
};

/// `count` rows of a tensor with aligned rows, which `place_of` finds on its first three axes.
TileSource gathered_rows(const Tensor<const Number>& tensor, const Index& count, Type type,
                         int width, const std::function<Coordinates(const Index&)>& place_of);
/// The `width` for those of both tensors.
int gather_width(const Target& target, const AnyTensor& a, const AnyTensor& b);

}  // namespace cubist::kernels
