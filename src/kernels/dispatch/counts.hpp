#pragma once

// Counts are accumulated in a type that cannot overflow, and checked on the device as they are
// narrowed. The host knows only an upper bound, which is no reason to refuse a call.

#include "cubist/runtime/stream.hpp"
#include "kernels/dispatch/checks.hpp"

namespace cubist::kernels {

/// Whether sums of up to `length` of the input's elements are counts that the output may not hold.
bool counts_may_overflow(const AnyTensor& input, const AnyTensor& output, std::uint64_t length);

/// Copies counts of up to `most`. One that changes is an error at the next read or sync.
void store_counts(const Checker& check, const Stream& stream, const AnyTensor& counts,
                  const AnyTensor& output, std::uint64_t most);

}  // namespace cubist::kernels
