// Which drivers get which workarounds.

#include <string_view>
#include <vector>

#include <gmock/gmock.h>

#include "compiler/workarounds/workarounds.hpp"

namespace cubist {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;
using Names = std::vector<std::string_view>;

Workarounds on(Language language, std::string_view name, std::string_view info = {}) {
  return workarounds_for(language, {identify_vulkan_driver(name, info)});
}

/// Those in `flags` but not in `others`.
Names beyond(Workarounds flags, Workarounds others = {}) {
  Names names;
  for (std::size_t k = 0; k < workaround_count; ++k) {
    const auto flag = static_cast<Workaround>(k);
    if (flags.has(flag) && !others.has(flag)) names.push_back(name_of(flag));
  }
  return names;
}

TEST(Drivers, AKnownOtherGetsOnlyWhatAnyDriverMayDo) {
  for (const Language language : {Language::spirv, Language::wgsl}) {
    EXPECT_THAT(beyond(on(language, "radv", "Mesa 25.1.0")),
                UnorderedElementsAre("opaque_fma_constants", "opaque_min_max_constants",
                                     "opaque_f16_roundings"));
  }
}

TEST(Drivers, AnUnknownOneGetsAllOfNvidiasRewritesAndNoneOfLavapipes) {
  const Workarounds unknown = on(Language::spirv, "SwiftShader driver");
  // These two only choose what an opened device asks of its driver.
  EXPECT_THAT(beyond(on(Language::spirv, "NVIDIA", "580.95.05"), unknown),
              ElementsAre("avoid_narrow_arithmetic", "omit_f32_rounding_mode"));
  EXPECT_THAT(beyond(unknown, on(Language::spirv, "NVIDIA")), ElementsAre());
  const Workarounds wgpu_on_nvidia = workarounds_for(
      Language::wgsl, {{DriverVersion::Name::wgpu, 27}, identify_vulkan_driver("NVIDIA")});
  EXPECT_THAT(beyond(wgpu_on_nvidia, on(Language::wgsl, "")), ElementsAre());
}

TEST(Drivers, LavapipeRunsNvidiasRewrites) {
  EXPECT_THAT(beyond(on(Language::spirv, ""), on(Language::spirv, "llvmpipe", "Mesa 26.2.3")),
              ElementsAre("reduce_by_shuffles"));
}

TEST(Drivers, AnUnknownOrLaterVersionKeepsEveryRewrite) {
  for (const Language language : {Language::spirv, Language::wgsl}) {
    for (const std::string_view version : {"", "unknown", "Mesa 24.0.0", "999.1"}) {
      EXPECT_THAT(beyond(on(language, "NVIDIA", "580.95.05"), on(language, "NVIDIA", version)),
                  ElementsAre());
      EXPECT_THAT(beyond(on(language, "llvmpipe", "Mesa 23.3.6 (LLVM 15.0.6)"),
                         on(language, "llvmpipe", version)),
                  ElementsAre("refuse_for_short_loops"));
    }
  }
}

}  // namespace
}  // namespace cubist
