#pragma once

#include "cubist/runtime/launch.hpp"

namespace cubist::runtime {

/// Queues a copy of the grid's size, as three words that the launch cannot overwrite. They are 0 if
/// the grid is too large, which the log then reports.
AnyBuffer checked_cubes(const Stream& stream, const IndirectGrid& grid);

/// The cubes to dispatch, where they loop over those of the grid.
std::uint64_t looping_cubes(const DeviceProperties& device, Extent units);

}  // namespace cubist::runtime
