#pragma once

#include <span>

#include "runtime/memory/allocation.hpp"

namespace cubist::runtime {

/// Throws if a command that is about to run may not make these accesses.
void heed_cautions(std::span<const Access> accesses);
/// The part of that which also holds for a command in a capture.
void require_writable(std::span<const Access> accesses);

}  // namespace cubist::runtime
