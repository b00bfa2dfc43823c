#pragma once

#include "cubist/export.hpp"
#include "cubist/location.hpp"
#include "cubist/runtime/grid.hpp"

namespace cubist {

/// The units in a cube of the kernel that is being recorded, as host numbers.
CUBIST_API Extent cube_shape(Location where = Location::current());

}  // namespace cubist
