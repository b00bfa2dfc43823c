#pragma once

#include "compiler/shader/spirv/profile.hpp"

namespace cubist::vulkan {

struct Report;
spirv::Profile profile_of(const Report& report);

}  // namespace cubist::vulkan
