#pragma once

#include "cubist/runtime/stream.hpp"

namespace cubist::runtime {

/// After a fill whose replays would differ, though it reads no buffer. A capture of another stream
/// would otherwise take its result for a constant.
void note_fresh_numbers(const Stream& stream, const AnyBuffer& buffer);

}  // namespace cubist::runtime
