#pragma once

// The runtime drops what it holds on any thread, and under its own locks. Taking the GIL there
// could deadlock, so whatever needs the GIL waits in a queue.

#include <functional>
#include <memory>

#include "precompiled.hpp"

namespace cubist::python {

/// Any thread may call it. `release` runs soon, with the GIL.
void release_later(std::function<void()> release);
/// Runs those that wait. It needs the GIL.
void release_pending();

/// A Python object that may be copied and dropped without the GIL.
using SharedObject = std::shared_ptr<const nb::object>;
SharedObject share(nb::object object);

}  // namespace cubist::python
