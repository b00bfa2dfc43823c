#pragma once

#include "base/shared_library.hpp"

namespace cubist::hip {

/// The HIP runtime that the process already uses, or else the newest that is installed. Throws
/// `ErrorKind::unavailable` if there is none, or nothing for it to run on.
base::SharedLibrary open_runtime();

}  // namespace cubist::hip
