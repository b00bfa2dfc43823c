#pragma once

#include <optional>

#include "compiler/shader/spirv/profile.hpp"

namespace cubist::vulkan {

struct Report;
spirv::Profile profile_of(const Report& report, std::optional<int> plane_size);

}  // namespace cubist::vulkan
