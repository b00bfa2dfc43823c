#pragma once

#include "ir/kernel.hpp"

namespace cubist::cpu {

/// Removes the cube's barriers by putting the code between them into `cubist.each_plane`.
///
/// A value that crosses a barrier becomes a result if the whole cube agrees on it, is computed
/// again if that is cheap, and otherwise waits in a local array.
void split_at_barriers(ir::Kernel kernel);

}  // namespace cubist::cpu
