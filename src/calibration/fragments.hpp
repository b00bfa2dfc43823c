#pragma once

#include "hal/device.hpp"

namespace cubist::calibration {

/// The target's cooperative matrices, with those layouts filled in that are permutations of bits.
MatrixTiles measure_fragments(hal::Device& device, const Target& target);

}  // namespace cubist::calibration
