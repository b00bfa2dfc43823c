#pragma once

#include "compiler/exporter.hpp"

namespace cubist::amdgpu {

extern const compiler::Exporter exporter;

}  // namespace cubist::amdgpu
