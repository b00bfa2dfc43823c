// Stands in for HIP: its code objects and launches.

#include <elf.h>

#include <cstring>

#include "hip/stand_in/state.hpp"

using namespace cubist::test::stand_in;

namespace {

/// A module has one function, which has the same handle.
struct Module {
  int gpu;
  const char* image;  ///< HIP does not copy it.
  std::string bytes;

  [[nodiscard]] bool is_intact() const { return bytes == std::string_view(image, bytes.size()); }
};

Module& module_of(void* handle) { return *static_cast<Module*>(handle); }

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
hipError_t hipModuleLoadDataEx(hipModule_t* module, const void* image, unsigned /*option_count*/,
                               hipJitOption* /*options*/, void** /*values*/) {
  if (breaks_a_capture()) return refuse(hipErrorStreamCaptureUnsupported);
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  constexpr int amdgpu_hsa = 64;
  constexpr int code_object_v5 = 3;  // the newest that ROCm 5.7 loads
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_AMDGPU ||
      header.e_type != ET_DYN || header.e_ident[EI_OSABI] != amdgpu_hsa ||
      header.e_ident[EI_ABIVERSION] > code_object_v5) {
    return refuse(hipErrorInvalidImage);
  }
  const auto* start = static_cast<const char*>(image);
  const std::string bytes(start, header.e_shoff + (header.e_shnum * sizeof(Elf64_Shdr)));
  const std::string& chip = hip_stand_in().chips[current_gpu];
  const std::string target = "amdgcn-amd-amdhsa--" + chip.substr(0, chip.find(':'));
  if (!hip_stand_in().loads_code || bytes.find(target) == std::string::npos)
    return refuse(hipErrorNoBinaryForGpu);
  *module = reinterpret_cast<hipModule_t>(new Module{current_gpu, start, bytes});
  ++hip_stand_in().modules_loaded;
  return hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) {
  delete &module_of(module);
  return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  const std::string descriptor = std::string(name) + ".kd";
  if (module_of(module).bytes.find(descriptor) == std::string::npos)
    return refuse(hipErrorNotFound);
  *function = reinterpret_cast<hipFunction_t>(module);
  return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                 void** parameters, void** extra) {
  const Module& module = module_of(function);
  if (module.gpu != current_gpu) return refuse(hipErrorInvalidDevice);
  if (!module.is_intact()) return refuse(hipErrorInvalidImage);
  if (parameters != nullptr || extra[0] != HIP_LAUNCH_PARAM_BUFFER_POINTER ||
      extra[2] != HIP_LAUNCH_PARAM_BUFFER_SIZE || extra[4] != HIP_LAUNCH_PARAM_END) {
    return refuse(hipErrorInvalidValue);
  }
  if (std::uint64_t{grid_x} * block_x > UINT32_MAX || grid_y > 65'536 || grid_z > 65'536)
    return refuse(hipErrorInvalidConfiguration);
  const auto* words = static_cast<const std::uint64_t*>(extra[1]);
  const Launch launch{{grid_x, grid_y, grid_z},
                      {block_x, block_y, block_z},
                      shared_bytes,
                      {words, words + (*static_cast<std::size_t*>(extra[3]) / sizeof *words)},
                      current_gpu};
  return enqueue(stream, [launch] { hip_stand_in().run(launch); });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
