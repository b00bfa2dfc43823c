#pragma once

// A call of `matmul` as its algorithms see it.

#include <cstdint>
#include <optional>

#include "cubist/kernels/matmul.hpp"
#include "kernels/dispatch/candidates.hpp"
#include "kernels/numerics/summation.hpp"

namespace cubist::kernels {

/// The tensors have the same leading axes, at least one and as few as their strides allow; where
/// one is broadcast, or has an extent of 1, its stride is 0. The output is not empty.
struct MatmulProblem {
  AnyTensor a;    ///< `{..., m, k}`
  AnyTensor b;    ///< `{..., k, n}`
  AnyTensor out;  ///< `{..., m, n}`
  std::uint64_t batches;
  std::uint64_t m;
  std::uint64_t n;
  std::uint64_t k;  ///< Only the `direct` algorithm is asked for 0.
  Type factor;      ///< That of `a`, or `Tf32` if the user allows it. `b` may be the other fp8.
  Type sum;         ///< `F32` or `I32`.
  float scale = 1;
  std::optional<AnyTensor> a_scale{};  ///< Broadcast to the output's shape.
  std::optional<AnyTensor> b_scale{};
  MatmulEpilogue epilogue{};
  bool wants_all =
      false;  ///< Whether to offer also the configurations that are not worth measuring.

  /// The extents of the leading axes.
  [[nodiscard]] Dimensions batch_shape() const;
  /// Present if its sums round, and are too long for one block.
  [[nodiscard]] std::optional<Spill> spill() const {
    return sum.is_float() ? Spill::for_length(k) : std::nullopt;
  }
  /// For `launch<kernel>.doing`.
  [[nodiscard]] Work work() const;
};

using MatmulOffers = Offers<MatmulProblem>;

// Each algorithm adds those of its configurations that can do the problem, its best guess first.
// That may depend only on the device and on what is in the tuning key, which matmul.cpp makes.
void offer_warpgroup_matmul(const MatmulProblem& problem, const DeviceProperties& device,
                            MatmulOffers& offers);
void offer_plane_matmul(const MatmulProblem& problem, const DeviceProperties& device,
                        MatmulOffers& offers);
void offer_register_matmul(const MatmulProblem& problem, const DeviceProperties& device,
                           MatmulOffers& offers);
void offer_packed_matmul(const MatmulProblem& problem, const DeviceProperties& device,
                         MatmulOffers& offers);
void offer_direct_matmul(const MatmulProblem& problem, const DeviceProperties& device,
                         MatmulOffers& offers);

/// What all of those offer.
MatmulOffers whole_matmul_offers(const DeviceProperties& device, const MatmulProblem& problem);
/// Builds on their offers for parts of the sum.
void offer_split_matmul(const Stream& stream, const MatmulProblem& problem, MatmulOffers& offers);
/// Finishes a problem whose `sums` are a dense output for each part of the summed axis.
void add_matmul_parts(const Stream& stream, const AnyBuffer& sums, const MatmulProblem& problem);

/// Whether `I32` sums could wrap on their way to results that have room for them.
bool needs_wide_sums(const MatmulProblem& problem);
/// For such a problem. `multiply` does each of its parts, whose sums cannot wrap.
void multiply_in_wide_sums(
    const Stream& stream, const MatmulProblem& problem,
    const std::function<void(const MatmulProblem&, bool is_whole)>& multiply);
MatmulProblem first_wide_part(const Stream& stream, const MatmulProblem& problem);

}  // namespace cubist::kernels
