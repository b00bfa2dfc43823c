#pragma once

#include "compiler/shader/hidden_zero.hpp"

namespace cubist::passes {

/// Rewrites the loops that a driver could miscount or crash on, or makes their values opaque to it.
void protect_loops(ir::Kernel kernel, HiddenZero& zero);

}  // namespace cubist::passes
