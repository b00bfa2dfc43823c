#pragma once

// A launch on `cpu` holds the calling thread, so Python cannot act on a signal until it is stopped.

#include <optional>

#include "devices/cpu/stopping.hpp"
#include "precompiled.hpp"

namespace cubist::python {

/// While one lives, Ctrl-C stops this thread's launches on `cpu`, if Python is going to raise
/// `KeyboardInterrupt` here. Make it without the GIL.
class StopOnCtrlC {
 public:
  explicit StopOnCtrlC(const Stream& stream);

 private:
  std::optional<cpu::StoppableLaunches> stoppable_;
};

/// At import. Python raises `KeyboardInterrupt` only there.
void note_main_thread();
/// Sets Python's exception for a launch that was stopped.
void raise_keyboard_interrupt();

}  // namespace cubist::python
