#include "cpu/pocl.hpp"

#include <dlfcn.h>

#include <array>
#include <fstream>
#include <iterator>
#include <vector>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "cpu/peers.hpp"
#include "host.hpp"

namespace cubist::bench {
namespace {

/// OpenCL is opened at run time, so that the program starts without it.
void* find_function(const char* name) {
  static void* const library = dlopen("libOpenCL.so.1", RTLD_NOW);
  if (library == nullptr) throw Skipped("OpenCL is not installed");
  return dlsym(library, name);
}
#define OPENCL(name) reinterpret_cast<decltype(&(name))>(find_function(#name))

void require(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

/// Calls a function whose last parameter receives the status.
template <class Function, class... Arguments>
auto create(Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  const auto made = function(arguments..., &status);
  require(status);
  return made;
}

cl_device_id find_device() {
  std::array<cl_platform_id, 16> platforms{};
  OPENCL(clGetPlatformIDs)(platforms.size(), platforms.data(), nullptr);
  for (cl_platform_id platform : platforms) {
    if (platform == nullptr) break;
    std::array<char, 256> name{};
    require(
        OPENCL(clGetPlatformInfo)(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr));
    if (std::string_view(name.data()) != "Portable Computing Language") continue;
    cl_device_id device = nullptr;
    require(OPENCL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
    return device;
  }
  throw Skipped("PoCL is not installed");
}

/// Lives as long as the process.
struct Pocl {
  explicit Pocl(const Device& beside) {
    if (is_held_to_avx2(beside)) {
      setenv("POCL_LLVM_CPU_NAME", "skylake", 1);
      setenv("POCL_KERNELLIB_NAME", "avx2", 1);
    }
    cl_device_id device = find_device();
    context = create(OPENCL(clCreateContext), nullptr, 1, &device, nullptr, nullptr);
    queue = create(OPENCL(clCreateCommandQueue), context, device, 0);
    std::ifstream file(beside_program("share/bench/gpu_style.cl"));
    const std::string source(std::istreambuf_iterator<char>(file), {});
    const char* text = source.c_str();
    program = create(OPENCL(clCreateProgramWithSource), context, 1, &text, nullptr);
    require(OPENCL(clBuildProgram)(program, 1, &device, "-cl-fast-relaxed-math", nullptr, nullptr));
  }

  cl_context context;
  cl_command_queue queue;
  cl_program program;
};

}  // namespace

PoclKernel::PoclKernel(const Device& beside, const std::string& name, std::span<std::byte> in,
                       std::span<std::byte> out, std::uint32_t n) {
  static const Pocl pocl(beside);
  queue_ = pocl.queue;
  cl_kernel kernel = create(OPENCL(clCreateKernel), pocl.program, name.c_str());
  kernel_.reset(kernel, OPENCL(clReleaseKernel));
  const auto bind = [&](cl_uint position, std::span<std::byte> bytes) {
    cl_mem buffer = create(OPENCL(clCreateBuffer), pocl.context, CL_MEM_USE_HOST_PTR, bytes.size(),
                           bytes.data());
    const std::shared_ptr<void> owner(buffer, OPENCL(clReleaseMemObject));
    require(OPENCL(clSetKernelArg)(kernel, position, sizeof(cl_mem), static_cast<void*>(&buffer)));
    return owner;
  };
  in_ = bind(0, in);
  out_ = bind(1, out);
  require(OPENCL(clSetKernelArg)(kernel, 2, sizeof n, &n));
}

void PoclKernel::run(const Grid& grid) const {
  const std::array<std::size_t, 2> local{grid.units.x, grid.units.y};
  const std::array<std::size_t, 2> global{grid.cubes.x * local[0], grid.cubes.y * local[1]};
  auto* queue = static_cast<cl_command_queue>(queue_);
  require(OPENCL(clEnqueueNDRangeKernel)(queue, static_cast<cl_kernel>(kernel_.get()), 2, nullptr,
                                         global.data(), local.data(), 0, nullptr, nullptr));
  require(OPENCL(clFinish)(queue));
}

}  // namespace cubist::bench
