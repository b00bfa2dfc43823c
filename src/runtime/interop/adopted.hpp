#pragma once

#include <dlpack/dlpack.h>

#include <functional>
#include <memory>

#include "cubist/runtime/interop.hpp"
#include "hal/queue.hpp"

namespace cubist::runtime {

/// The user's memory, and where in it the elements start.
struct Adopted {
  std::unique_ptr<hal::Memory> memory;
  std::size_t offset = 0;
};

/// Whether other streams are ordered with the user's work on the memory.
enum class Ordering : bool { none, by_address };

/// `start` is the elements' address, or their offset in an aligned buffer. `find` is given their
/// size in bytes, unless that is 0.
AnyBuffer adopt_memory(const Stream& stream, Type type, std::size_t count, std::uintptr_t start,
                       const AdoptOptions& options,
                       const std::function<Adopted(std::size_t bytes)>& find,
                       Ordering ordering = Ordering::by_address);

/// `adopt`, with that choice.
AnyBuffer adopt_pointer(const Stream& stream, Type type, void* pointer, std::size_t count,
                        const AdoptOptions& options, Ordering ordering);

/// `from_dlpack` for a writable tensor, with no ownership and no ordering.
AnyTensor view_dlpack(const Stream& stream, const DLTensor& tensor);

}  // namespace cubist::runtime
