#include "cubist/vulkan.hpp"

#include "cubist/error.hpp"
#include "hal/graphics.hpp"
#include "runtime/host/background.hpp"
#include "runtime/host/deep.hpp"
#include "runtime/interop/adopted.hpp"
#include "runtime/profile/profiler.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/device_state.hpp"

namespace cubist {
namespace {

using detail::RuntimeAccess;

hal::Graphics& graphics_of(const Device& device) {
  hal::Graphics* graphics = RuntimeAccess::state(device).backend().graphics();
  if (graphics == nullptr) {
    throw Error(ErrorKind::unsupported,
                device.properties().name +
                    " shares no handles with an application: use a device from adopt_device");
  }
  return *graphics;
}

hal::Graphics& graphics_for(const Stream& stream, const char* doing) {
  if (stream.is_capturing()) runtime::reject_during_capture(doing);
  return graphics_of(stream.device());
}

}  // namespace

void release_device(const Device& device) {
  hal::Graphics& graphics = graphics_of(device);
  runtime::DeviceState& state = RuntimeAccess::state(device);
  if (state.is_closed()) return;
  runtime::finish_background_work();
  const auto release = [&] {
    state.close();
    runtime::deep([&] { graphics.release(); });
  };
  try {
    device.trim();
    // Its timestamps cannot be read later.
    if (runtime::Profiler* profiler = runtime::profiler_of(device)) profiler->profile();
  } catch (const Error&) {
    // The caller may destroy its device while this error unwinds.
    release();
    throw;
  }
  release();
}

AnyBuffer adopt_buffer(const Stream& stream, Type type, VkBuffer_T* buffer, std::size_t count,
                       std::size_t offset_bytes, const AdoptOptions& options) {
  hal::Graphics& graphics = graphics_of(stream.device());
  return runtime::adopt_memory(stream, type, count, offset_bytes, options, [&](std::size_t bytes) {
    return runtime::Adopted{graphics.adopt_buffer(buffer, offset_bytes + bytes), offset_bytes};
  });
}

TimelinePoint submit(const Stream& stream) {
  hal::Graphics& graphics = graphics_for(stream, "submit work for the application");
  return runtime::deep([&] { return graphics.submit(); });
}

void wait_for(const Stream& stream, TimelinePoint point) {
  hal::Graphics& graphics = graphics_for(stream, "wait for the application");
  if (point.semaphore == nullptr)
    throw Error(ErrorKind::invalid_argument, "cannot wait for a null semaphore");
  runtime::deep([&] { graphics.wait_for(point); });
}

}  // namespace cubist
