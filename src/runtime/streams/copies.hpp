#pragma once

// Copies and clears of any range, from the aligned ones that a queue takes.

#include "runtime/streams/stream_state.hpp"

namespace cubist::runtime {

/// The buffer is on the stream's device.
void clear(StreamState& stream, const AnyBuffer& buffer);
/// For a buffer straight from the pool, whose padding may be cleared too.
void clear_new(StreamState& stream, const AnyBuffer& buffer);

/// The two have one type and one size, which is not 0.
void copy(StreamState& stream, const AnyBuffer& from, const AnyBuffer& to);

}  // namespace cubist::runtime
