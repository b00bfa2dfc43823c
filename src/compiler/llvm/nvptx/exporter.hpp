#pragma once

#include "compiler/exporter.hpp"

namespace cubist::nvptx {

extern const compiler::Exporter exporter;

}  // namespace cubist::nvptx
