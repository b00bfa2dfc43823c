#pragma once

/// @file
/// The shape of a cube at comptime.

#include "cubist/export.hpp"
#include "cubist/location.hpp"
#include "cubist/runtime/grid.hpp"

namespace cubist {

/// `blockDim` as host numbers, for the kernel that is being recorded. An array's length may depend
/// on it.
CUBIST_API Extent cube_shape(Location where = Location::current());

}  // namespace cubist
