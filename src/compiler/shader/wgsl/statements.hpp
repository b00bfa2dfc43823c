#pragma once

#include <string>

#include "compiler/shader/wgsl/module.hpp"

namespace cubist::wgsl {

/// The body of the entry point.
std::string print_statements(ir::Kernel kernel, Module& module);

}  // namespace cubist::wgsl
