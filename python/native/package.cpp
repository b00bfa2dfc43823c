#include "package.hpp"

namespace cubist::python {

nb::handle package_member(const char* module, const char* name) {
  return nb::object(nb::module_::import_(module).attr(name)).release();
}

nb::object untraced(nb::handle function) {
  // No guarded static: an import lets go of the GIL, and a thread that had it would then deadlock.
  static nb::handle wrap;
  if (!wrap.is_valid()) wrap = package_member("cubist._front.dynamo", "untraced");
  return wrap(function);
}

}  // namespace cubist::python
