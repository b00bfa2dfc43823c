#pragma once

/// @file
/// Memory and streams shared with other libraries, without copies. `cuda` and `hip` share both;
/// `cpu` and `check` share memory. Other devices throw `ErrorKind::unsupported`.

#include <cstddef>
#include <functional>

#include "cubist/export.hpp"
#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace cubist {

/// For `adopt`.
struct AdoptOptions {
  /// Called once, on any thread, when the last handle is gone and the device has finished. If
  /// `adopt` throws, it is not called. Without it, the memory must outlast the work that uses it.
  std::function<void()> release{};
  /// Any call that may write the buffer then throws.
  bool read_only = false;
};

/// A buffer over the user's memory, which the earlier work on `stream` may still be writing.
CUBIST_API AnyBuffer adopt(const Stream& stream, Type type, void* pointer, std::size_t count,
                           const AdoptOptions& options = {});
template <Storable T>
Buffer<T> adopt(const Stream& stream, T* pointer, std::size_t count,
                const AdoptOptions& options = {}) {
  return adopt(stream, detail::storage_type<T>(), pointer, detail::storage_count<T>(count), options)
      .template as<T>();
}
/// A pointer to `const` gives a read-only buffer.
template <Storable T>
Buffer<T> adopt(const Stream& stream, const T* pointer, std::size_t count,
                AdoptOptions options = {}) {
  options.read_only = true;
  return adopt(stream, const_cast<T*>(pointer), count, options);
}

/// The address of the first element, for the user's own work on `stream`. That stream first waits
/// for the buffer's uses on others, and their later uses wait for it. Null for an empty buffer.
CUBIST_API void* pointer_of(const Stream& stream, const AnyBuffer& buffer);
template <Storable T>
T* pointer_of(const Stream& stream, const Buffer<T>& buffer) {
  return static_cast<T*>(pointer_of(stream, static_cast<const AnyBuffer&>(buffer)));
}

/// A stream over a `CUstream` of the GPU's primary context; null is CUDA's legacy default stream.
/// On `hip` it is a `hipStream_t`. It must outlast the handles, and the buffers adopted or handed
/// out on it. `CU_STREAM_PER_THREAD` is refused.
CUBIST_API Stream adopt_stream(const Device& device, void* native);
/// The stream's `CUstream` or `hipStream_t`.
CUBIST_API void* native_handle(const Stream& stream);

/// Takes over a DLPack tensor whose contents are ready on `stream`, and calls its deleter when
/// done. If this throws, the tensor is still the caller's.
CUBIST_API AnyTensor from_dlpack(const Stream& stream, DLManagedTensor* tensor);
/// The same for DLPack 1.x. A tensor with the read-only flag gives a read-only buffer.
CUBIST_API AnyTensor from_dlpack(const Stream& stream, DLManagedTensorVersioned* tensor);

/// Exports a DLPack 1.x tensor, for a consumer that works on `stream`. The memory lives until it
/// calls the deleter.
CUBIST_API DLManagedTensorVersioned* to_dlpack_versioned(const Stream& stream,
                                                         const AnyTensor& tensor);
/// `to_dlpack_versioned` for a consumer from before DLPack 1.0. Throws for a read-only buffer.
CUBIST_API DLManagedTensor* to_dlpack(const Stream& stream, const AnyTensor& tensor);

}  // namespace cubist
