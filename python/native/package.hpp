#pragma once

// Calls from the native module into the package's Python. They need the GIL.

#include "precompiled.hpp"

namespace cubist::python {

/// A member of one of the package's modules. It is never released, so a static may hold it.
nb::handle package_member(const char* module, const char* name);

/// The function in a form that `torch.compile` does not trace.
nb::object untraced(nb::handle function);

/// Takes over the result of a call to Python's C API, or throws its exception.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

}  // namespace cubist::python
