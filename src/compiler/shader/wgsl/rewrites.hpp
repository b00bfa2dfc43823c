#pragma once

// The passes that only WGSL needs.

#include "compiler/ir/kernel.hpp"
#include "compiler/shader/wgsl/profile.hpp"

namespace cubist::wgsl {

/// Makes a plane's barrier the cube's where the whole cube arrives, and tells whether any is left.
/// That is a failure if the profile has none.
mlir::FailureOr<bool> widen_plane_barriers(ir::Kernel kernel, const Profile& profile);

/// WGSL lets a driver rewrite float arithmetic, and has no literal for an infinity or a NaN. This
/// hides values from the driver, with a `passes::HiddenZero`.
void protect_arithmetic(ir::Kernel kernel, const Profile& profile);

}  // namespace cubist::wgsl
