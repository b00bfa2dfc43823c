#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cubist/lang/function.hpp"
#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// Takes the scaled results for neighbouring columns of one row, and gives what is stored there,
/// after a cast to the output's type. They are `F32`, or `I32` for integers without scales.
///
/// Every lane is inside the output, and `column`, that of the first, is a multiple of the width.
/// `batch` counts the output's matrices in row-major order.
using MatmulEpilogue =
    Function<Vec<Number>(Vec<Number> results, Index batch, Index row, Index column)>;

struct MatmulOptions {
  /// Lets `F32` factors lose all but 10 bits of their fractions, so that tensor cores take them.
  bool tf32 = false;
  /// These multiply the sums. Each tensor is of `F32`, and broadcasts to `{..., M, 1}` for `a`, and
  /// to `{..., 1, N}` for `b`: one number, or one for each row of `a` or column of `b`.
  float scale = 1;
  std::optional<AnyTensor> a_scale{};
  std::optional<AnyTensor> b_scale{};
  MatmulEpilogue epilogue{};
  /// One of `matmul_algorithms`. By default the fastest is found by measuring.
  std::string algorithm{};
};

/// `out {..., M, N} = a {..., M, K} * b {..., K, N}`, with any strides, so a transposed factor is
/// `tensor.permute({1, 0})`. The leading axes of the factors broadcast to those of the output.
///
/// The factors are both of `F32`, `F16`, `BF16`, `I8` or `U8`, or are of either 8-bit float. Sums
/// are kept in `F32` or `I32`. The output holds any number type, and overlaps no input.
CUBIST_API void matmul(const Stream& stream, const AnyTensor& a, const AnyTensor& b,
                       const AnyTensor& out, const MatmulOptions& options = {});

/// The names of the ways in which the stream's device can do that call.
CUBIST_API std::vector<std::string> matmul_algorithms(const Stream& stream, const AnyTensor& a,
                                                      const AnyTensor& b, const AnyTensor& out,
                                                      const MatmulOptions& options = {});

}  // namespace cubist::kernels
