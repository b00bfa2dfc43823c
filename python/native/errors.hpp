#pragma once

// Exceptions that cross between C++ and Python, in calls that go back and forth.

#include <exception>

#include "precompiled.hpp"

namespace cubist::python {

/// A `KeyboardInterrupt` or its like, on its way through C++ that catches `std::exception`.
struct Interruption {
  std::exception_ptr error;
};

/// For C++ that has called Python: throws what Python's exception stands for.
[[noreturn]] void rethrow_natively(const nb::python_error& error);

}  // namespace cubist::python
