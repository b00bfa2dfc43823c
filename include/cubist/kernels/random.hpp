#pragma once

/// @file
/// Counter-based random numbers, from Philox. An element depends only on the `RandomSource` and on
/// its row-major position: not on the device, the strides or the tensor's size.
///
/// A block makes four elements, or two of 64 bits. With a `RandomSource`, each fill gives the one
/// that follows the blocks it has used. In a graph, the first replay draws those blocks, and each
/// later one takes another seed.

#include <cstdint>

#include "cubist/lang/vec.hpp"
#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// For use inside kernels: Philox4x32 with 10 rounds (Salmon, Moraes, Dror and Shaw, 2011).
CUBIST_API Vec<U32, 4> philox(const Vec<U32, 4>& counter, const Vec<U32, 2>& key);

/// A sequence of blocks of 128 random bits. Block `n` is `philox` with `seed` as the key and
/// `{first_block + n, sequence}` as the counter, low words first.
struct RandomSource {
  std::uint64_t seed = 0;         ///< The generator's key.
  std::uint64_t sequence = 0;     ///< Picks an independent stream, like cuRAND's subsequence.
  std::uint64_t first_block = 0;  ///< The offset into it.
};

/// A `RandomSource` in a device's memory, which each fill moves on as it runs. So each replay of a
/// graph continues the sequence. Copies of it share that memory.
class CUBIST_API DeviceRandomSource {
 public:
  /// Starts at `first`.
  DeviceRandomSource(const Device& device, const RandomSource& first);

  /// Waits for earlier fills, and gives the source that follows them.
  [[nodiscard]] RandomSource read() const;
  /// Starts again from there, after earlier fills.
  void write(const Stream& stream, const RandomSource& source) const;
  /// The seed, the sequence and the next block, low words first.
  [[nodiscard]] const Buffer<std::uint32_t>& words() const { return words_; }

 private:
  Buffer<std::uint32_t> words_;
};

/// Integers with every bit random, or `Bool`s.
CUBIST_API RandomSource random_bits(const Stream& stream, const RandomSource& source,
                                    const AnyTensor& output);
CUBIST_API void random_bits(const Stream& stream, const DeviceRandomSource& source,
                            const AnyTensor& output);

/// For `random_uniform`.
struct UniformOptions {
  double low = 0;   ///< Rounded to the output's type, which must hold it.
  double high = 1;  ///< The same. It is never drawn.
};

/// Floats from `low` up to but not including `high`.
CUBIST_API RandomSource random_uniform(const Stream& stream, const RandomSource& source,
                                       const AnyTensor& output, const UniformOptions& options = {});
CUBIST_API void random_uniform(const Stream& stream, const DeviceRandomSource& source,
                               const AnyTensor& output, const UniformOptions& options = {});

/// For `random_normal`.
struct NormalOptions {
  double mean = 0;       ///< The distribution's centre.
  double deviation = 1;  ///< The standard deviation.
};

/// Floats from a normal distribution, by the Box-Muller transform.
CUBIST_API RandomSource random_normal(const Stream& stream, const RandomSource& source,
                                      const AnyTensor& output, const NormalOptions& options = {});
CUBIST_API void random_normal(const Stream& stream, const DeviceRandomSource& source,
                              const AnyTensor& output, const NormalOptions& options = {});

}  // namespace cubist::kernels
