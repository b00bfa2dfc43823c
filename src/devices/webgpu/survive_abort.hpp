#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

namespace cubist::webgpu {

/// Gives false if the call ended in `abort`. wgpu-native has no other way to say that a submission
/// or a wait has found the device lost, and has let go of its locks by then.
///
/// The first call installs a handler for SIGABRT, which passes any other abort on.
bool survive_abort(llvm::function_ref<void()> call);

}  // namespace cubist::webgpu
