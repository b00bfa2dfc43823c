#pragma once

// A call of `attention` as its algorithms see it.

#include <cstdint>

#include "cubist/kernels/attention.hpp"
#include "kernels/dispatch/candidates.hpp"
#include "kernels/dispatch/launch.hpp"

namespace cubist::kernels {

/// The output is not empty. Only the `direct` algorithm is asked when `keys` or `size` is 0.
struct AttentionProblem {
  /// Checks the arguments.
  static AttentionProblem of(const Checker& check, const AnyTensor& q, const AnyTensor& k,
                             const AnyTensor& v, const AnyTensor& out,
                             const AttentionOptions& options);

  AnyTensor q;    ///< `{batches, heads, queries, size}`
  AnyTensor k;    ///< `{batches, key_heads, keys, size}`, or pages
  AnyTensor v;    ///< `{batches, key_heads, keys, value_size}`
  AnyTensor out;  ///< `{batches, heads, queries, value_size}`
  std::uint64_t batches;
  std::uint64_t heads;
  std::uint64_t key_heads;
  std::uint64_t queries;
  std::uint64_t keys;
  std::uint64_t size;
  std::uint64_t value_size;
  Type type;
  bool causal;  ///< Query `i` sees the keys below `i + 1 + keys - queries`, which may be none.
  float scale;  ///< With the keys' own.
  AttentionOptions options;  ///< With its mask and its bias broadcast.
  bool wants_all = false;    ///< Also the candidates that are not worth timing.

  /// The query heads that share a key head: above 1 for GQA and MQA.
  [[nodiscard]] std::uint64_t group() const { return heads / key_heads; }
  /// The scale with log2(e) folded in, for `exp2`.
  [[nodiscard]] float binary_scale() const;
  [[nodiscard]] bool has_narrow_cache() const { return k.element_type() != type; }
  /// For a tuning key: a bit for each option that changes the kernel.
  [[nodiscard]] unsigned features() const;
  /// For a tuner's callback: see `realistic_counts`.
  [[nodiscard]] AttentionProblem with_realistic_lengths(const Stream& stream) const;
  /// For `launch<kernel>.doing`.
  [[nodiscard]] Work work() const;
};

template <auto Kernel, class... Arguments>
void launch_attention(const Stream& stream, const AttentionProblem& problem, const Grid& grid,
                      const Arguments&... arguments) {
  launch_with<Kernel>(problem.options.mask_function.function || problem.options.score_function,
                      problem.work(), stream, grid, arguments...);
}

using AttentionCandidates = Candidates<AttentionProblem>;

// Each algorithm adds those of its configurations that can do the problem, its best guess first.
// That may depend only on the device and on the tuning key, which attention.cpp makes.
void add_warpgroup_candidates(const AttentionProblem& problem, const DeviceProperties& device,
                              AttentionCandidates& candidates);
void add_decoding_candidates(const AttentionProblem& problem, const DeviceProperties& device,
                             AttentionCandidates& candidates);
void add_tile_candidates(const AttentionProblem& problem, const DeviceProperties& device,
                         AttentionCandidates& candidates);
void add_team_candidates(const AttentionProblem& problem, const DeviceProperties& device,
                         AttentionCandidates& candidates);
void add_direct_candidates(const AttentionProblem& problem, const DeviceProperties& device,
                           AttentionCandidates& candidates);

}  // namespace cubist::kernels
