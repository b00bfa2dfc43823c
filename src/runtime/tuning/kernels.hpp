#pragma once

// The tuner's own kernels.

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/tuner.hpp"

namespace cubist::runtime {

struct Difference {
  /// Between two elements. Infinite if they differ and are not both finite floats.
  double largest = 0;
  double largest_expected = 0;  ///< The largest finite magnitude of a float.
};

/// Compares two tensors of one type and shape on their device, and waits. NaN equals NaN.
Difference difference_between(const Stream& stream, const AnyTensor& expected,
                              const AnyTensor& found);

/// Keeps a GPU busy for about a tenth of a millisecond. What is queued meanwhile then runs without
/// gaps, so that its time is the device's and not the host's.
void hold_back(const Stream& stream);

/// Launches each kernel that a contest with these outputs needs, for a warm-up to compile.
void queue_contest_kernels(const Stream& stream, std::span<const TuningOutput> outputs);

/// Random numbers that depend only on each byte's address in the original. Integers of over 8 bits
/// may be indices or counts, and so are 0.
void fill_decoy(const Stream& stream, const AnyBuffer& bytes, Type type, std::uint64_t address);

}  // namespace cubist::runtime
