#pragma once

#include "compiler/ir/kernel.hpp"

namespace cubist::passes {

/// Inlines the calls of the kernel's module, but for those of a large function that is called
/// often. Where most of such a function is on a rare branch, only that branch stays a call. A pure
/// call on constants is always inlined, so that it folds. Removes the functions that are left
/// unused.
void inline_calls(ir::Kernel kernel);

/// Inlines every call that the function has now.
void inline_calls_in(ir::Function caller);

/// Leaves the kernel alone in its module.
void inline_everything(ir::Kernel kernel);

}  // namespace cubist::passes
