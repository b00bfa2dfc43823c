#pragma once

#include "collectives/call.hpp"
#include "collectives/ranks.hpp"

namespace cubist::collectives {

/// Runs a call through the host's memory, for any device and element type.
void run_with_mpi(const Ranks& ranks, const Call& call);

}  // namespace cubist::collectives
