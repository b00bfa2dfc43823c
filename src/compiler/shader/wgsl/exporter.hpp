#pragma once

#include "compiler/exporter.hpp"

namespace cubist::wgsl {

extern const compiler::Exporter exporter;

}  // namespace cubist::wgsl
