#pragma once

#include "trace/record/record.hpp"

namespace cubist::trace {

/// A run cannot tell falling out of a block from jumping when nothing follows, and records the
/// longest jump. This merges the same jump in both arms of a branch, drops jumps that go where
/// falling through would, and turns those that only end the enclosing loop into a `break_out` of
/// it.
void shorten_jumps(Record& record);

}  // namespace cubist::trace
