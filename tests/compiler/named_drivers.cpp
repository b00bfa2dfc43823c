#include "named_drivers.hpp"

#include "compiler/llvm/amdgpu/compile.hpp"
#include "compiler/llvm/cpu/compile.hpp"
#include "compiler/llvm/nvptx/compile.hpp"
#include "compiler/shader/spirv/compile.hpp"
#include "compiler/shader/wgsl/compile.hpp"
#include "trace/recorder.hpp"

namespace cubist::test {
namespace {

/// The last stage that has this extension.
template <class Description>
std::string stage_of(Kernel kernel, const Description& description, std::string_view extension) {
  // On a CPU, a mask is a constant only in a cube of one plane.
  const int units = description.target.backend == "cpu" ? description.target.plane_size : 128;
  const trace::Signature signature{.name = "kernel",
                                   .units = units,
                                   .checks = trace::BoundsChecks::off,
                                   .buffers = {{type_of<U32>, true, 16, 0}},
                                   .scalars = {}};
  const trace::Record record =
      trace::Recorder(signature, description.target, trace::no_sampling).record([&] {
        trace::Recorder::begin_run();
        kernel(detail::Access::wrap<Slice<U32>>(
            detail::next_parameter(detail::Op::buffer, type_of<U32>)));
      });
  std::string stage;
  compiler_for(description).compile(record, [&](std::string_view kind, std::string_view text) {
    if (kind == extension) stage = text;
  });
  return stage;
}

template <class Description>
Subject subject(std::string name, Kernel kernel, const Description& description,
                std::string_view extension, void (*finish)(Description&) = nullptr) {
  return {std::move(name), description.workarounds, [=](Workarounds workarounds) {
            Description changed = description;
            changed.workarounds = workarounds;
            if (finish != nullptr) finish(changed);
            return stage_of(kernel, changed, extension);
          }};
}

void give_planes_and_floats(shader::Profile& profile) {
  Target& target = profile.target;
  target.plane_size = 32;
  target.max_units = 256;
  target.supports.int64 = target.supports.float64 = true;
  target.guarantees = {};
  for (const Feature feature :
       {Feature::fused_fma, Feature::exact_division, Feature::f16_conversion})
    target.features.add(feature);
  profile.planes_are_subgroups = profile.has_plane_barrier = true;
}

}  // namespace

Subject avx512_assembly(Kernel kernel) {
  cpu::Processor processor = cpu::describe_host({.plane_size = 4});
  processor.machine.processor = "skylake-avx512";
  processor.machine.features = "";
  processor.masks_are_free = true;
  return subject("x86", kernel, processor, "s");
}

Subject hopper_ptx(Kernel kernel) {
  return subject("PTX", kernel, nvptx::describe_gpu(90, 48 << 10, nvptx::newest_ptx, 13), "ptx");
}

Subject amd_assembly(const char* chip, Kernel kernel) {
  return subject(chip, kernel, amdgpu::describe_gpu(chip), "s");
}

Subject spirv(VulkanDriver driver, Kernel kernel) {
  spirv::Profile profile = spirv::least_profile(
      driver.name,
      workarounds_for(Language::spirv, {identify_vulkan_driver(driver.name, driver.info)}));
  give_planes_and_floats(profile);
  profile.target.features.add(Feature::narrow_integers);
  profile.target.features.add(Feature::f16_matrices);
  profile.target.matrix_tiles = spirv::matrix_shapes.front();
  profile.f16 = profile.f32 = profile.f64 = {true, true, true};
  profile.aliases_shared_memory = profile.has_independent_rounding = true;
  return subject<spirv::Profile>(
      std::string("SPIR-V for ") + driver.info, kernel, profile, "spv",
      [](spirv::Profile& changed) { shader::offer_narrow_arithmetic(changed); });
}

Subject wgsl(VulkanDriver driver, Kernel kernel) {
  wgsl::Profile profile = wgsl::standard_profile(wgsl::Dialect::wgpu);
  profile.workarounds = workarounds_for(
      Language::wgsl,
      {{DriverVersion::Name::wgpu, 27}, identify_vulkan_driver(driver.name, driver.info)});
  give_planes_and_floats(profile);
  return subject(std::string("WGSL for ") + driver.info, kernel, profile, "wgsl");
}

}  // namespace cubist::test
