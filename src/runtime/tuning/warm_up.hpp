#pragma once

#include <cstddef>

#include "cubist/runtime/tuner.hpp"

namespace cubist::runtime {

/// Compiles the kernels of some of a contest's candidates, side by side, and runs none. They are
/// recorded on this thread. What fails is left for a real run to report.
void compile_candidates(const detail::Contest& contest, std::size_t first, std::size_t count);

}  // namespace cubist::runtime
