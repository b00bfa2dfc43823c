#pragma once

// A launch of a Python kernel whose arguments have been taken apart.

#include <span>

#include "arrays.hpp"

namespace cubist::python {

struct IndirectCubes {
  Array cubes;
  Extent units;
};

/// `variant` is a `cubist._runtime.kernel.Variant`, and `grid` a `Grid` or an `IndirectGrid`.
void launch(nb::handle variant, std::span<PyObject* const> leaves, nb::handle place,
            nb::handle grid);

/// `kernel[grid]`, and its call.
void bind_launcher(nb::module_& module);

}  // namespace cubist::python
