#pragma once

#include "hal/exporter.hpp"

namespace cubist::wgsl {

extern const hal::Exporter exporter;

}  // namespace cubist::wgsl
