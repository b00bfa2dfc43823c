#pragma once

#include "hal/exporter.hpp"

namespace cubist::cuda {

extern const hal::Exporter exporter;

}  // namespace cubist::cuda
