#pragma once

// While Python ends, it stops a daemon thread that wants the GIL by unwinding it, which C++'s
// destructors and handlers would turn into an abort. Such a thread sleeps instead, as from Python
// 3.14 on.

#include <cxxabi.h>
#include <unistd.h>

#include "precompiled.hpp"

namespace cubist::python {

template <class Work>
void sleep_if_stopped(const Work& work) {
  try {
    work();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    sleep_if_stopped([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// For a bound function that needs no GIL.
using Unlocked = nb::call_guard<ReleasedGil>;

template <class Work>
void with_gil(const Work& work) {
  std::optional<nb::gil_scoped_acquire> locked;
  sleep_if_stopped([&] {
    locked.emplace();
    work();
  });
}

}  // namespace cubist::python
