#pragma once

#include <string>

#include "base/dump.hpp"

namespace cubist::runtime {

/// Writes each stage of one compilation to `folder/NAME-NUMBER.EXTENSION`, numbering the process's
/// compilations. Gives no function if `folder` is empty, and throws if it cannot be made.
Dump dump_to(const std::string& folder, const std::string& kernel_name);

}  // namespace cubist::runtime
