#pragma once

#include <string>

#include "compiler/shader/wgsl/module.hpp"

namespace cubist::wgsl {

/// The body of the entry point. The functions that it calls are added to the module.
std::string print_statements(ir::Kernel kernel, Module& module);

}  // namespace cubist::wgsl
