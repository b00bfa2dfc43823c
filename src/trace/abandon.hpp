#pragma once

// Stops a kernel function that does not end. An exception does that, unless it meets a destructor
// or another `noexcept` function, where C++ would end the process. The function's frames are then
// abandoned, and what they own is leaked.

#include <functional>

#include "cubist/error.hpp"

namespace cubist::trace {

/// Returns early if `function` is abandoned.
void run_abandonable(const std::function<void()>& function);
[[noreturn]] void throw_or_abandon(const Error& error);

}  // namespace cubist::trace
