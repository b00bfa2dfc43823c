#pragma once

#include "compiler/exporter.hpp"

namespace cubist::spirv {

extern const compiler::Exporter exporter;

}  // namespace cubist::spirv
