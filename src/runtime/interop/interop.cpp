#include "cubist/runtime/interop.hpp"

#include <cstdint>
#include <string>

#include "cubist/error.hpp"
#include "runtime/interop/adopted.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/device_state.hpp"
#include "runtime/streams/rehearsal.hpp"

namespace cubist {
namespace {

using detail::BufferAccess;
using detail::RuntimeAccess;
using Exposure = runtime::StreamState::Exposure;

class AdoptedAllocation : public runtime::LoneAllocation {
 public:
  AdoptedAllocation(runtime::DeviceState& device, std::unique_ptr<hal::Memory> memory,
                    std::size_t size, bool read_only)
      : LoneAllocation(&device, std::move(memory), size) {
    is_internal = false;
    if (read_only) caution = runtime::Caution::read_only;
  }

  /// Not a handle, which would keep the user from destroying the streams that it was used on.
  std::shared_ptr<void> keep_memory() override { return lease; }

  /// Its end gives the memory back to the user.
  std::shared_ptr<void> lease;

 private:
  void reclaim() noexcept override {
    const std::unique_ptr<AdoptedAllocation> last_handle(this);
    if (lease == nullptr) return;
    try {
      bool is_in_capture = false;
      for (const runtime::Use& use : uses) {
        is_in_capture = is_in_capture || use.stream->is_captured_by_owner();
        if (!use.stream->has_finished(use.last())) runtime::stream_of(use).keep_until_done(lease);
      }
      // An earlier `release` may free memory, which a capture forbids.
      if (!is_in_capture) runtime::device_of(*this).dropped().collect();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a lost device is done with it too
    }
  }
};

[[noreturn]] void refuse(Type type, std::size_t count, const std::string& reason) {
  throw Error(ErrorKind::invalid_argument, "cannot adopt " + std::to_string(count) +
                                               " elements of " + type.name() + ": " + reason);
}

[[noreturn]] void reject_device(const Device& device, const std::string& what) {
  throw Error(ErrorKind::unsupported,
              device.properties().name + " shares no " + what + " with other libraries");
}

}  // namespace

AnyBuffer runtime::adopt_memory(const Stream& stream, Type type, std::size_t count,
                                std::uintptr_t start, const AdoptOptions& options,
                                const std::function<Adopted(std::size_t bytes)>& find,
                                Ordering ordering) {
  require_storable(type);
  StreamState& state = RuntimeAccess::state(stream);
  if (count > (UINTPTR_MAX - start) / type.bytes())
    refuse(type, count, "they would pass the end of memory");
  if (start % type.lane().bytes() != 0) {
    refuse(type, count,
           "their start is not a multiple of " + std::to_string(type.lane().bytes()) + " bytes");
  }
  const std::size_t bytes = count * type.bytes();
  auto [memory, offset] = bytes != 0 ? find(bytes) : Adopted{};
  auto* allocation =
      new AdoptedAllocation(state.device(), std::move(memory), offset + bytes, options.read_only);
  AnyBuffer buffer = BufferAccess::over(allocation, type, count, offset);
  if (bytes != 0 && ordering == Ordering::by_address) state.expose(buffer, Exposure::adopted);
  if (options.release) {
    allocation->lease = {allocation, [release = options.release](void* /*gone*/) { release(); }};
  }
  return buffer;
}

AnyBuffer runtime::adopt_pointer(const Stream& stream, Type type, void* pointer, std::size_t count,
                                 const AdoptOptions& options, Ordering ordering) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  const auto find = [&](std::size_t bytes) {
    if (pointer == nullptr) refuse(type, count, "the pointer is null");
    auto memory = RuntimeAccess::state(stream).device().backend().adopt(pointer, bytes);
    if (memory == nullptr) reject_device(stream.device(), "memory");
    return Adopted{std::move(memory), address % hal::full_alignment};
  };
  return adopt_memory(stream, type, count, address, options, find, ordering);
}

AnyBuffer adopt(const Stream& stream, Type type, void* pointer, std::size_t count,
                const AdoptOptions& options) {
  return runtime::adopt_pointer(stream, type, pointer, count, options,
                                runtime::Ordering::by_address);
}

void* pointer_of(const Stream& stream, const AnyBuffer& buffer) {
  runtime::StreamState& state = RuntimeAccess::state(stream);
  state.device().require_own(buffer, "the buffer", "the stream");
  if (state.has_capture()) runtime::reject_during_capture("give a pointer for other work");
  if (buffer.size() == 0) return nullptr;
  const AnyBuffer& used = runtime::redirect(
      buffer, BufferAccess::allocation(buffer)->caution != runtime::Caution::read_only);
  void* pointer = state.device().backend().pointer_to(BufferAccess::place(used));
  if (pointer == nullptr) reject_device(stream.device(), "memory");
  state.expose(used, Exposure::handed_out);
  return pointer;
}

Stream adopt_stream(const Device& device, void* native) {
  runtime::Streams& streams = RuntimeAccess::state(device).streams();
  if (!streams.this_threads().native()) reject_device(device, "streams");
  Stream stream = RuntimeAccess::handle(streams.acquire(native), true);
  // A program that leaves the waiting to another library may never sync.
  runtime::Held& kept = RuntimeAccess::state(device).kept_for_graphs();
  if (!kept.is_empty() && !stream.is_capturing()) kept.collect_all();
  return stream;
}

void* native_handle(const Stream& stream) {
  const std::optional<void*> native = RuntimeAccess::state(stream).native();
  if (!native) reject_device(stream.device(), "streams");
  return *native;
}

}  // namespace cubist
