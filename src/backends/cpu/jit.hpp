#pragma once

#include <string>

namespace cubist::cpu {

/// Links an object file into the process for good, and gives the address of its `symbol`.
/// Thread-safe.
void* load_object(const std::string& object, const std::string& symbol);

/// Readies LLVM for the host's processor.
void initialise_host_target();

}  // namespace cubist::cpu
