#include "ctrl_c.hpp"
#include "parts.hpp"

NB_MODULE(_native, module) {
  using namespace cubist::python;
  // Kernels and devices last until the process ends.
  nb::set_leak_warnings(false);
  module.attr("version") = CUBIST_VERSION_TEXT;
  note_main_thread();
  bind_errors(module);
  bind_target(module);
  bind_runtime(module);
  bind_arrays(module);
  bind_values(module);
  bind_composed_math(module);
  bind_control(module);
  bind_memory(module);
  bind_plane_matrices(module);
  bind_staging(module);
  bind_tiles(module);
  bind_launch(module);
  bind_services(module);
  bind_library(module);
}
