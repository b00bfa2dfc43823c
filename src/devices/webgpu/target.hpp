#pragma once

#include "compiler/shader/wgsl/profile.hpp"
#include "devices/webgpu/batches.hpp"
#include "devices/webgpu/driver.hpp"
#include "hal/device.hpp"

namespace cubist::webgpu {

/// The adapter, its driver and wgpu's version.
std::string identity_of(const Adapter& adapter);

/// From the adapter's limits and features, and a shader that measures its subgroups and `f16`. The
/// guarantees on floats are those for `calibrate` to test.
wgsl::Profile describe_adapter(const Adapter& adapter, const Connection& connection,
                               Batches& batches, const hal::OpenRequest& request);

}  // namespace cubist::webgpu
