#pragma once

#include <nvrtc.h>

#include <array>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace cubist::bench {

inline void require_nvrtc(nvrtcResult status) {
  if (status != NVRTC_SUCCESS) throw std::runtime_error(nvrtcGetErrorString(status));
}

/// Straight to machine code, which is NVRTC's shortest way.
inline std::vector<char> compile_with_nvrtc(const std::string& source,
                                            const std::string& architecture) {
  nvrtcProgram program = nullptr;
  require_nvrtc(nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program,
                                                                            nvrtcDestroyProgram);
  const std::string option = "--gpu-architecture=" + architecture;
  const std::array options{option.c_str()};
  require_nvrtc(nvrtcCompileProgram(program, options.size(), options.data()));
  std::size_t bytes = 0;
  require_nvrtc(nvrtcGetCUBINSize(program, &bytes));
  std::vector<char> cubin(bytes);
  require_nvrtc(nvrtcGetCUBIN(program, cubin.data()));
  return cubin;
}

}  // namespace cubist::bench
