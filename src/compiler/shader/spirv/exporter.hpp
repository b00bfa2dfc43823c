#pragma once

#include "hal/exporter.hpp"

namespace cubist::vulkan {

extern const hal::Exporter exporter;

}  // namespace cubist::vulkan
