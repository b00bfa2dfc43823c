// Each function that stand_in.cpp leaves out does nothing, and succeeds.

#include "devices/cuda/driver.hpp"

#pragma GCC diagnostic ignored "-Wunused-parameter"

namespace cubist::cuda {

using namespace cuda_like;

// NOLINTBEGIN: NVIDIA's names and signatures
#define CUBIST_IDLE(name, suffix, parameters)             \
  [[gnu::weak]] Status name parameters asm(#name suffix); \
  Status name parameters { return Status::success; }
#define CUBIST_IDLE_SHARED(member, cuda, hip, parameters) CUBIST_IDLE(cuda, "", parameters)
CUBIST_CUDA_LIKE_FUNCTIONS(CUBIST_IDLE_SHARED)
CUBIST_CUDA_FUNCTIONS(CUBIST_IDLE)
CUBIST_IDLE(cuLaunchKernelEx, "", (const LaunchConfig*, Function, void**, void**))
// NOLINTEND

}  // namespace cubist::cuda
