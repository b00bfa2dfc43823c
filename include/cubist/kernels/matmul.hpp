#pragma once

/// @file
/// Batched GEMM, on tensor cores where the device has them, with scaling and a fused epilogue.

#include <optional>
#include <string>
#include <vector>

#include "cubist/kernels/quantize.hpp"
#include "cubist/lang/function.hpp"
#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// A fused epilogue, such as a bias and an activation. It takes the scaled accumulators for
/// neighbouring columns of one row, and gives what is stored there, after a cast to the output's
/// type. They are `F32`; `F64` for such operands; or `I32` for integers without scales.
///
/// Every lane is inside the output, and `column`, that of the first, is a multiple of the width.
/// `batch` counts the output's matrices in row-major order.
using MatmulEpilogue =
    Function<Vec<Number>(Vec<Number> results, Index batch, Index row, Index column)>;

/// For `matmul`.
struct MatmulOptions {
  /// Lets `F32` operands be cut to TF32's 10 bits of mantissa, so that tensor cores take them.
  bool tf32 = false;
  /// Multiplies the accumulators: BLAS's alpha.
  float scale = 1;
  /// @{
  /// Per-tensor, per-row or per-column scales, as for FP8 and int8. Each is of `F32`, and
  /// broadcasts to `{..., M, 1}` for `a`, and to `{..., 1, N}` for `b`.
  std::optional<AnyTensor> a_scale{};
  std::optional<AnyTensor> b_scale{};
  /// @}
  MatmulEpilogue epilogue{};  ///< Runs after the scales.
  /// One of `matmul_algorithms`. By default it is autotuned.
  std::string algorithm{};
};

/// `out {..., M, N} = a {..., M, K} * b {..., K, N}`, with any strides, so a transposed operand is
/// `tensor.permute({1, 0})`. The operands' batch axes broadcast to those of the output.
///
/// The operands are both of `F64`, `F32`, `F16` or `BF16`; or each is `I8` or `U8`; or each is an
/// 8-bit float. Accumulators are `F64`, `F32` or `I32`. The output holds any number type, and
/// overlaps no input.
CUBIST_API void matmul(const Stream& stream, const AnyTensor& a, const AnyTensor& b,
                       const AnyTensor& out, const MatmulOptions& options = {});

/// Activations of `F32`, `F16` or `BF16` by quantised weights, which may be rounded to that type.
/// For few rows it is fastest if they are packed along K: `weights.transposed()`, for `{N, K}`.
CUBIST_API void matmul(const Stream& stream, const AnyTensor& a, const QuantizedTensor& b,
                       const AnyTensor& out, const MatmulOptions& options = {});

/// Both quantised. Two of 8-bit floats, or two of 8-bit integers, that have no zero points and
/// whose blocks along K are multiples of 32 go to the tensor cores as they are, and each block's
/// sums are scaled.
CUBIST_API void matmul(const Stream& stream, const QuantizedTensor& a, const QuantizedTensor& b,
                       const AnyTensor& out, const MatmulOptions& options = {});

/// For `complex_matmul`.
struct ComplexMatmulOptions {
  /// @{
  /// Takes an operand's conjugate.
  bool conjugates_a = false;
  bool conjugates_b = false;
  /// @}
  bool tf32 = false;  ///< As in `MatmulOptions`.
};

/// `matmul` of complex floats. Each tensor has a last axis of 2, for the real and the imaginary
/// part, as a buffer of `std::complex` has: `a` is `{..., M, K, 2}`.
CUBIST_API void complex_matmul(const Stream& stream, const AnyTensor& a, const AnyTensor& b,
                               const AnyTensor& out, const ComplexMatmulOptions& options = {});

/// A product for each expert of a mixture, in one launch: the rows of `a {M, K}` from `offsets[g]`
/// up to `offsets[g + 1]` by matrix `g` of `b {groups, K, N}`, into the same rows of `out {M, N}`.
/// All are floats. Other rows stay as they are. The epilogue's batch is the group, and `b_scale`
/// broadcasts to `{groups, 1, N}`.
///
/// The offsets are integers that are read on the device. If they fall, or pass M, the next read or
/// sync throws.
CUBIST_API void grouped_matmul(const Stream& stream, const AnyTensor& a, const AnyTensor& b,
                               const AnyTensor& offsets, const AnyTensor& out,
                               const MatmulOptions& options = {});

/// For `pack_weights`: the products that the weights are for.
struct PackOptions {
  std::uint64_t rows = 1024;  ///< Their usual M. The result serves any other too.
  bool tf32 = false;          ///< As in their `MatmulOptions`.
};

/// A copy of `b {..., K, N}` with the strides that the stream's device multiplies fastest. Pack
/// weights once, and no call of `matmul` has to transpose or align them.
CUBIST_API AnyTensor pack_weights(const Stream& stream, const AnyTensor& b,
                                  const PackOptions& options = {});

/// @{
/// The algorithms with which the stream's device can do that call, by name.
CUBIST_API std::vector<std::string> matmul_algorithms(const Stream& stream, const AnyTensor& a,
                                                      const QuantizedTensor& b,
                                                      const AnyTensor& out,
                                                      const MatmulOptions& options = {});
CUBIST_API std::vector<std::string> matmul_algorithms(const Stream& stream, const AnyTensor& a,
                                                      const AnyTensor& b, const AnyTensor& out,
                                                      const MatmulOptions& options = {});
/// @}

}  // namespace cubist::kernels
