#pragma once

#include "cubist/runtime/launch.hpp"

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

}  // namespace cubist::kernels
