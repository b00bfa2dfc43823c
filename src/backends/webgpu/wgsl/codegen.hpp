#pragma once

#include "backends/webgpu/wgsl/code.hpp"
#include "backends/webgpu/wgsl/profile.hpp"
#include "trace/dump.hpp"
#include "trace/record.hpp"

namespace cubist::wgsl {

/// Compiles a kernel that was recorded for `profile.target`. It needs no device.
Code generate(const trace::Record& record, const Profile& profile, const Dump& dump);

}  // namespace cubist::wgsl
