#pragma once

// The parts of the module `cubist._native`, in the order in which they are defined.

#include "precompiled.hpp"

namespace cubist::python {

void bind_errors(nb::module_& module);
void bind_target(nb::module_& module);
void bind_runtime(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_values(nb::module_& module);
void bind_composed_math(nb::module_& module);
void bind_control(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_plane_matrices(nb::module_& module);
void bind_staging(nb::module_& module);
void bind_tiles(nb::module_& module);
void bind_launch(nb::module_& module);
void bind_services(nb::module_& module);
void bind_library(nb::module_& module);

}  // namespace cubist::python
