#pragma once

#include "base/dump.hpp"
#include "compiler/shader/wgsl/code.hpp"
#include "compiler/shader/wgsl/profile.hpp"
#include "trace/record/record.hpp"

namespace cubist::wgsl {

/// Compiles a kernel that was recorded for `profile.target`. It needs no device.
Code generate(const trace::Record& record, const Profile& profile, const Dump& dump);

}  // namespace cubist::wgsl
