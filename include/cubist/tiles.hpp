#pragma once

/// @file
/// The tile layer, with the rest of the language: kernels that say what happens to whole tiles, as
/// in Triton, and reach the matrix units of every device.

#include "cubist/cubist.hpp"
#include "cubist/lang/tile.hpp"
#include "cubist/lang/tile_memory.hpp"
#include "cubist/lang/tiling.hpp"
