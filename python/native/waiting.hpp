#pragma once

#include "precompiled.hpp"

namespace cubist::python {

/// Waits, but raises Python's `KeyboardInterrupt` at Ctrl-C, which a driver's own wait would not
/// notice. Call it without the GIL.
void wait_interruptibly(const Event& event);
/// `Stream::sync`, in the same way.
void sync_interruptibly(const Stream& stream);

}  // namespace cubist::python
