// Stands in for HIP: its memory, which is all the host's.

#include <cstring>
#include <map>
#include <new>

#include "hip/stand_in/state.hpp"

using namespace cubist::test::stand_in;

namespace {

constexpr std::align_val_t alignment{256};

struct Block {
  std::size_t bytes;
  int gpu;
  bool is_pinned;
};

auto& blocks = *new std::map<const std::byte*, Block, std::greater<>>;

/// Null unless one block holds all the bytes.
const Block* block_of(const void* pointer, std::size_t bytes = 1) {
  const auto* first = static_cast<const std::byte*>(pointer);
  const auto found = blocks.lower_bound(first);
  if (found == blocks.end() || first + bytes > found->first + found->second.bytes) return nullptr;
  return &found->second;
}

hipError_t allocate(void** pointer, std::size_t bytes, bool is_pinned) {
  if (breaks_a_capture()) return refuse(hipErrorStreamCaptureUnsupported);
  Model& model = hip_stand_in();
  if (!is_pinned && bytes > model.memory_bytes - model.bytes_in_use)
    return refuse(hipErrorOutOfMemory);
  if (!is_pinned) model.bytes_in_use += bytes;
  *pointer = operator new(bytes, alignment);
  blocks[static_cast<std::byte*>(*pointer)] = {bytes, current_gpu, is_pinned};
  return hipSuccess;
}

hipError_t release(void* pointer, bool is_pinned) {
  if (breaks_a_capture()) return refuse(hipErrorStreamCaptureUnsupported);
  if (pointer == nullptr) return hipSuccess;
  const auto found = blocks.find(static_cast<std::byte*>(pointer));
  if (found == blocks.end() || found->second.is_pinned != is_pinned)
    return refuse(hipErrorInvalidValue);
  finish_all_work();
  if (!is_pinned) hip_stand_in().bytes_in_use -= found->second.bytes;
  blocks.erase(found);
  operator delete(pointer, alignment);
  return hipSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
hipError_t hipMalloc(void** pointer, std::size_t bytes) { return allocate(pointer, bytes, false); }
hipError_t hipFree(void* pointer) { return release(pointer, false); }
hipError_t hipHostFree(void* pointer) { return release(pointer, true); }

/// HIP takes other flags too, but the host may then read stale bytes after an event.
hipError_t hipHostMalloc(void** pointer, std::size_t bytes, unsigned flags) {
  if (flags != 0 && (flags & hipHostMallocCoherent) == 0) return refuse(hipErrorInvalidValue);
  return allocate(pointer, bytes, true);
}

hipError_t hipPointerGetAttribute(void* value, hipPointer_attribute attribute, void* pointer) {
  const Block* block = block_of(pointer);
  if (block == nullptr) return refuse(hipErrorInvalidValue);
  if (attribute == HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
    *static_cast<int*>(value) = block->gpu;
  } else if (attribute == HIP_POINTER_ATTRIBUTE_MEMORY_TYPE) {
    // ROCm 6 put `hipMemoryTypeUnregistered` in front of the host's and the device's.
    *static_cast<int*>(value) = (block->is_pinned ? 0 : 1) + (is_at_least(6, 0) ? 1 : 0);
  } else {
    return refuse(hipErrorNotSupported);
  }
  return hipSuccess;
}

hipError_t hipMemsetD8Async(void* to, unsigned char value, std::size_t bytes, hipStream_t stream) {
  if (block_of(to, bytes) == nullptr) return refuse(hipErrorInvalidValue);
  return enqueue(stream, [=] { std::memset(to, value, bytes); });
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream) {
  const Block* target = block_of(to, bytes);
  if (kind != hipMemcpyDefault || target == nullptr || block_of(from, bytes) == nullptr)
    return refuse(hipErrorInvalidValue);
  return enqueue(stream, [=, is_to_host = target->is_pinned] {
    std::memcpy(to, from, bytes);
    if (is_to_host) hip_stand_in().after_copy_to_host({static_cast<std::byte*>(to), bytes});
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
