#include "parts.hpp"

namespace cubist::python {

void bind_library(nb::module_& /*module*/) {}

}  // namespace cubist::python
