#pragma once

#include "backends/webgpu/batches.hpp"
#include "backends/webgpu/driver.hpp"
#include "backends/webgpu/wgsl/profile.hpp"

namespace cubist::webgpu {

/// From the adapter's limits and features, and a shader that measures what they do not tell.
wgsl::Profile describe_adapter(const Adapter& adapter, const Connection& connection,
                               Batches& batches);

}  // namespace cubist::webgpu
