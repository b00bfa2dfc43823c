#pragma once

#include "cubist/lang/control.hpp"
#include "cubist/runtime/launch.hpp"
#include "trace/record/bounds.hpp"

namespace cubist::kernels {

/// The library's own accesses are in range. Those of a user's functor are checked, as they are in
/// any kernel.
template <auto Kernel, class... Arguments>
void launch_with(bool has_users_code, const Work& work, const Arguments&... arguments) {
  if (has_users_code) {
    launch<Kernel>.doing(work)(arguments...);
  } else {
    launch_unchecked<Kernel>.doing(work)(arguments...);
  }
}

/// Drops the checks of a kernel's own accesses even in such a launch. In a main loop they are
/// costly, and their branches make ptxas serialise wgmmas. The kernel must reach every functor of
/// the user's through `call_users_code`.
class OwnCode {
  trace::BoundsScope in_bounds_{trace::Bounds::proved};
};

template <class Body>
auto call_users_code(const Body& body, Location where = Location::current()) {
  const trace::BoundsScope checked(trace::Bounds::of_launch);
  return call(body, where);
}

}  // namespace cubist::kernels
