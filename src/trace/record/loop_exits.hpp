#pragma once

#include "trace/record/record.hpp"

namespace cubist::trace {

/// Throws for a loop that has no exit that can be taken. One whose exits do not change between
/// iterations is correct only if it ends in its first, so it is made to fail an assertion at its
/// second.
void require_exits(Record& record);

}  // namespace cubist::trace
