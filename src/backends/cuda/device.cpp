// The cuda device: one stream in the GPU's primary context.

#include <algorithm>
#include <array>
#include <string>

#include "backends/cuda/backend.hpp"
#include "backends/cuda/codegen.hpp"
#include "backends/cuda/driver.hpp"
#include "backends/cuda/exporter.hpp"
#include "cubist/error.hpp"
#include "hal/argument_words.hpp"
#include "hal/grid_parts.hpp"
#include "passes/pipeline.hpp"

namespace cubist::cuda {
namespace {

/// The driver's handles that last as long as the process, as the device does.
struct Queue {
  const Driver& api;
  Context context = nullptr;
  Stream stream = nullptr;

  [[nodiscard]] CurrentContext enter() const { return {api, context}; }
  void wait() const { api.check(api.cuStreamSynchronize(stream), "finish its work"); }
};

class DeviceMemory : public hal::AddressedMemory {
 public:
  DeviceMemory(const Queue& queue, Address address) : AddressedMemory(address), queue_(queue) {}
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  // A failure here is the device's, and its next call reports it.
  ~DeviceMemory() override {
    const CurrentContext current = queue_.enter();
    queue_.api.cuStreamSynchronize(queue_.stream);
    queue_.api.cuMemFree(address_of(*this));
  }

 private:
  const Queue& queue_;
};

struct Unload {
  void operator()(Module module) const { driver().cuModuleUnload(module); }
};

struct LoadedKernel : hal::Kernel {
  std::unique_ptr<OpaqueModule, Unload> module;
  Function function = nullptr;
  unsigned units = 0;
  unsigned shared_bytes = 0;
};

void* as_pointer(std::uintptr_t value) {
  return reinterpret_cast<void*>(value);
}  // NOLINT(performance-no-int-to-ptr)

DeviceHandle handle_of(int ordinal) {
  DeviceHandle handle = 0;
  driver().check(driver().cuDeviceGet(&handle, ordinal), "find the GPU");
  return handle;
}

int query(DeviceHandle handle, int attribute) {
  int value = 0;
  driver().check(driver().cuDeviceGetAttribute(&value, attribute, handle), "describe the GPU");
  return value;
}

std::string name_of(DeviceHandle handle) {
  std::array<char, 256> name{};
  driver().check(driver().cuDeviceGetName(name.data(), name.size(), handle), "name the GPU");
  return name.data();
}

Processor processor_of(DeviceHandle handle) {
  return describe_gpu((10 * query(handle, attribute::compute_capability_major)) +
                          query(handle, attribute::compute_capability_minor),
                      query(handle, attribute::max_shared_memory_per_block_optin));
}

std::vector<std::string> enumerate() {
  int count = 0;
  driver().check(driver().cuDeviceGetCount(&count), "count the GPUs");
  if (count == 0) throw Error(ErrorKind::unavailable, "NVIDIA's driver finds no GPU");
  std::vector<std::string> names(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) names[ordinal] = name_of(handle_of(ordinal));
  return names;
}

class CudaDevice : public hal::Device {
 public:
  explicit CudaDevice(int ordinal)
      : api_(driver()),
        handle_(handle_of(ordinal)),
        processor_(processor_of(handle_)),
        queue_{api_},
        properties_{.name = "cuda:" + std::to_string(ordinal),
                    .description = name_of(handle_),
                    .is_gpu = true,
                    .multiprocessors = query(handle_, attribute::multiprocessor_count),
                    .cubes_make_progress = true,
                    .target = processor_.target} {
    const auto most_along = [&](int axis) { return query(handle_, attribute::max_grid_x + axis); };
    max_cubes_ = {most_along(0), most_along(1), most_along(2)};
    api_.check(api_.cuDeviceTotalMem(&properties_.memory_bytes, handle_),
               "measure the GPU's memory");
    api_.check(api_.cuDevicePrimaryCtxRetain(&queue_.context, handle_), "open the GPU");
    const CurrentContext current = queue_.enter();
    api_.check(api_.cuStreamCreate(&queue_.stream, stream_non_blocking), "make a stream");
  }

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }

  std::unique_ptr<hal::Memory> allocate(std::size_t bytes) override {
    const CurrentContext current = queue_.enter();
    Address address = 0;
    api_.check(api_.cuMemAlloc(&address, bytes), "allocate " + std::to_string(bytes) + " bytes");
    return std::make_unique<DeviceMemory>(queue_, address);
  }

  void fill_with_zeros(hal::Memory& memory, std::size_t bytes) override {
    const CurrentContext current = queue_.enter();
    api_.check(api_.cuMemsetD8Async(DeviceMemory::address_of(memory), 0, bytes, queue_.stream),
               "clear a buffer");
  }

  void write(hal::Memory& memory, std::size_t offset, std::span<const std::byte> bytes) override {
    const CurrentContext current = queue_.enter();
    api_.check(api_.cuMemcpyHtoDAsync(DeviceMemory::address_of(memory) + offset, bytes.data(),
                                      bytes.size(), queue_.stream),
               "write a buffer");
    queue_.wait();
  }

  void read(hal::Memory& memory, std::size_t offset, std::span<std::byte> bytes) override {
    const CurrentContext current = queue_.enter();
    api_.check(api_.cuMemcpyDtoHAsync(bytes.data(), DeviceMemory::address_of(memory) + offset,
                                      bytes.size(), queue_.stream),
               "read a buffer");
    queue_.wait();
  }

  std::unique_ptr<hal::Kernel> compile(const trace::Record& record, const Dump& dump) override {
    const passes::Compilation compilation = passes::optimise(record, processor_.target, dump);
    const Code code = generate(compilation.kernel(), processor_, dump);
    const CurrentContext current = queue_.enter();
    auto kernel = std::make_unique<LoadedKernel>();
    kernel->log = compilation.log;
    kernel->units = ir::units_of(compilation.kernel());
    kernel->shared_bytes = ir::shared_bytes_of(compilation.kernel());
    kernel->module.reset(load_module(code));
    api_.check(
        api_.cuModuleGetFunction(&kernel->function, kernel->module.get(), code.entry.c_str()),
        "find " + code.entry);
    api_.check(api_.cuFuncSetAttribute(kernel->function, function_max_dynamic_shared_bytes,
                                       static_cast<int>(kernel->shared_bytes)),
               "reserve shared memory");
    return kernel;
  }

  void launch(const hal::Kernel& kernel, const hal::Dispatch& dispatch) override {
    const auto& loaded = static_cast<const LoadedKernel&>(kernel);
    hal::ArgumentWords arguments(dispatch);
    std::size_t size = arguments.words().size_bytes();
    std::array<void*, 5> extra{as_pointer(launch_buffer_pointer), arguments.words().data(),
                               as_pointer(launch_buffer_size), &size, nullptr};
    const CurrentContext current = queue_.enter();

    hal::for_each_part(dispatch.cubes, max_cubes_, [&](Extent first, Extent part) {
      std::ranges::copy(std::array{first.x, first.y, first.z},
                        &arguments.words()[hal::ArgumentWords::first_cube]);
      api_.check(api_.cuLaunchKernel(loaded.function, part.x, part.y, part.z, loaded.units, 1, 1,
                                     loaded.shared_bytes, queue_.stream, nullptr, extra.data()),
                 "launch a kernel");
    });
  }

  void sync() override {
    const CurrentContext current = queue_.enter();
    queue_.wait();
  }

 private:
  [[nodiscard]] Module load_module(const Code& code) const {
    std::array<char, 4096> log{};
    std::array options{jit_error_log_buffer, jit_error_log_buffer_size};
    std::array<void*, 2> values{log.data(), as_pointer(log.size() - 1)};
    Module module = nullptr;
    const Status status = api_.cuModuleLoadDataEx(&module, code.ptx.c_str(), options.size(),
                                                  options.data(), values.data());
    api_.check(status, "compile " + code.entry + " (" + log.data() + ")");
    return module;
  }

  const Driver& api_;
  DeviceHandle handle_;
  Processor processor_;
  Queue queue_;
  DeviceProperties properties_;
  Extent max_cubes_;
};

}  // namespace

const hal::Backend backend{
    .name = "cuda",
    .enumerate = enumerate,
    .open = [](int ordinal, const DeviceOptions& /*options*/) -> std::unique_ptr<hal::Device> {
      return std::make_unique<CudaDevice>(ordinal);
    },
    .numbers_its_devices = true,
    .may_be_default = [](int /*ordinal*/) { return true; },
    .exporter = &exporter};

}  // namespace cubist::cuda
