#pragma once

namespace cubist::trace {

/// How many branches and loops of the kernel are open where the next operation will be recorded.
int nesting() noexcept;

}  // namespace cubist::trace
