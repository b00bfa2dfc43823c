#pragma once

// A call of `matmul` as its algorithms see it.

#include <cstdint>
#include <optional>

#include "cubist/kernels/matmul.hpp"
#include "kernels/dispatch/candidates.hpp"
#include "kernels/numerics/summation.hpp"

namespace cubist::kernels {

/// The tensors have the same batch axes, at least one and as few as their strides allow; where one
/// is broadcast, or has an extent of 1, its stride is 0. The output is not empty.
struct MatmulProblem {
  /// Checks the arguments. Messages call `a` and `b` by these descriptions, if they only stand in.
  static MatmulProblem of(const AnyTensor& a, const AnyTensor& b, const AnyTensor& out,
                          const MatmulOptions& options, const std::string& a_is = {},
                          const std::string& b_is = {});

  AnyTensor a;    ///< `{..., m, k}`
  AnyTensor b;    ///< `{..., k, n}`
  AnyTensor out;  ///< `{..., m, n}`
  std::uint64_t batches;
  std::uint64_t m;
  std::uint64_t n;
  std::uint64_t k;  ///< Only the `direct` algorithm is asked for 0.
  Type operand;  ///< That of `a`, or `Tf32` if the user allows it. `b` may be the other fp8. If one
                 ///< is `U8`, that.
  Type accumulator;  ///< `F64`, `F32` or `I32`.
  float scale = 1;
  std::optional<AnyTensor> a_scale{};  ///< Broadcast to the output's shape.
  std::optional<AnyTensor> b_scale{};
  std::optional<AnyTensor> offsets{};  ///< The same, of `I32`. 128 times these are added first.
  MatmulEpilogue epilogue{};
  bool wants_all = false;  ///< Also the candidates that are not worth timing.

  /// Some of the rows or the columns, or of the first batch axis that has several matrices.
  [[nodiscard]] MatmulProblem sliced(int axis, std::uint64_t first, std::uint64_t count) const;
  /// The extents of the batch axes.
  [[nodiscard]] Dimensions batch_shape() const;
  /// Present if the accumulators are floats, and K is longer than one block.
  [[nodiscard]] std::optional<Spill> spill() const {
    return accumulator.is_float() ? Spill::for_length(k) : std::nullopt;
  }
  /// For `launch<kernel>.doing`.
  [[nodiscard]] Work work() const;
};

using MatmulCandidates = Candidates<MatmulProblem>;

// Each algorithm adds those of its configurations that can do the problem, its best guess first.
// That may depend only on the device and on the tuning key, which matmul.cpp makes.
void add_warpgroup_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                              MatmulCandidates& candidates);
void add_cooperative_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                                MatmulCandidates& candidates);
void add_double_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                           MatmulCandidates& candidates);
void add_tile_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                         MatmulCandidates& candidates);
void add_few_row_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                            MatmulCandidates& candidates);
void add_register_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                             MatmulCandidates& candidates);
void add_direct_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                           MatmulCandidates& candidates);

/// Runs a problem that is not empty, by the named algorithm or else the tuner's.
void multiply(const Stream& stream, const MatmulProblem& problem, const std::string& algorithm);
/// A product of `I8` and `U8` as one of a single type.
MatmulProblem with_one_signedness(const Stream& stream, const MatmulProblem& problem);

/// Whether the `warpgroups` algorithm can do the problem. It splits K by itself.
bool takes_warpgroups(const MatmulProblem& problem, const DeviceProperties& device);

/// Those of the algorithms that take a tile of the output at a time.
MatmulCandidates tiled_candidates(const DeviceProperties& device, const MatmulProblem& problem);
/// Adds `whole`, and beside it split-K, which runs one of those on slices of K.
void add_split_k_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                            const MatmulCandidates& whole, MatmulCandidates& candidates);
/// Runs `multiply` on the problem, or if K is over `longest` on slices of it, whose results it
/// adds.
void run_in_slices(const Stream& stream, const MatmulProblem& problem, std::uint64_t longest,
                   const Algorithm<MatmulProblem>& multiply);
/// The reduction of split-K, with the epilogue. `sums` has a dense output for each slice of K.
void reduce_split_k(const Stream& stream, const AnyBuffer& sums, const MatmulProblem& problem);

/// Whether `I32` accumulators could wrap on their way to results that have room for them.
bool needs_wide_sums(const MatmulProblem& problem);
/// For such a problem. `multiply` does each slice of K, which is too short to wrap.
void multiply_in_wide_sums(
    const Stream& stream, const MatmulProblem& problem,
    const std::function<void(const MatmulProblem&, bool is_whole)>& multiply);
MatmulProblem first_wide_part(const Stream& stream, const MatmulProblem& problem);

}  // namespace cubist::kernels
