#pragma once

/// @file
/// Fast Fourier transforms of any length, with NumPy's signs and scaling. Tensors hold `F32` or
/// `F64`. A complex one has a last axis of 2, for the real and the imaginary part, as a buffer of
/// `std::complex` has: `{buffer, {batch, n, 2}}`.

#include <cstdint>

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// Which direction is divided by the number of elements that are transformed together.
enum class FftScaling : std::uint8_t {
  backward,  ///< The inverse.
  ortho,     ///< Both, by the square root.
  forward,   ///< The forward transform.
  none,      ///< Neither, as in cuFFT and FFTW.
};

/// For `fft` and its kin.
struct FftOptions {
  /// How many axes are transformed, from 1 to 3. They are the last, but for a complex tensor's axis
  /// of 2. The others are a batch; use `permute` to choose.
  int dimensions = 1;
  FftScaling scaling = FftScaling::backward;  ///< NumPy's `norm`.
};

/// @{
/// From complex to complex, forwards and back. The output may be the input.
CUBIST_API void fft(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                    const FftOptions& options = {});
CUBIST_API void ifft(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                     const FftOptions& options = {});
/// @}

/// From real `{..., n}` to the half of its spectrum that is not redundant, `{..., n / 2 + 1, 2}`.
CUBIST_API void rfft(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                     const FftOptions& options = {});
/// The inverse of `rfft`. The output's shape says whether `n` is odd. It ignores the imaginary
/// parts that a real signal's spectrum cannot have.
CUBIST_API void irfft(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                      const FftOptions& options = {});

}  // namespace cubist::kernels
