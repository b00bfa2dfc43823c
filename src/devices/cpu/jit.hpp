#pragma once

#include <memory>
#include <string>

namespace cubist::cpu {

/// Links an object file into the process, and gives the address of its `symbol`. The object stays
/// as long as that pointer. Thread-safe.
std::shared_ptr<void> load_object(const std::string& object, const std::string& symbol);

}  // namespace cubist::cpu
