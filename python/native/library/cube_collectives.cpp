// Cube-wide reductions and scans inside a Python kernel, on the leaves of any value.

#include "cubist/kernels/cube.hpp"
#include "library/families.hpp"

namespace cubist::python {
namespace {

using detail::Parts;
using Handles = std::vector<Handle>;

Parts parts_of(const Handles& handles) {
  Parts parts;
  parts.reserve(handles.size());
  for (const Handle handle : handles)
    parts.push_back(Access::wrap<AnyValue>(detail::make(handle.type(), {handle, here()})));
  return parts;
}

detail::PartsCombiner combiner_of(const nb::callable& combine) {
  const auto run = [](const void* context, const Parts& a, const Parts& b) {
    const auto& function = *static_cast<const nb::callable*>(context);
    return parts_of(nb::cast<Handles>(function(snapshots_of(a), snapshots_of(b))));
  };
  return {run, &combine};
}

}  // namespace

void bind_cube_collectives(nb::module_& module) {
  module.def("cube_reduce",
             traced([](const Handles& value, const nb::callable& combine, int group) {
               return snapshots_of(
                   detail::reduce_parts(parts_of(value), combiner_of(combine), group, here()));
             }));
  module.def("cube_scan", traced([](const Handles& value, const Handles& identity,
                                    const nb::callable& combine, int group) {
               const auto [inclusive, exclusive, total] = detail::scan_parts(
                   parts_of(value), parts_of(identity), combiner_of(combine), group, here());
               return std::tuple(snapshots_of(inclusive), snapshots_of(exclusive),
                                 snapshots_of(total));
             }));
}

}  // namespace cubist::python
