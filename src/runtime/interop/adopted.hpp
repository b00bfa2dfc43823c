#pragma once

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

/// `start` is the elements' address, or their offset in an aligned buffer. `find` is given their
/// size in bytes, unless that is 0.
AnyBuffer adopt_memory(const Stream& stream, Type type, std::size_t count, std::uintptr_t start,
                       const AdoptOptions& options,
                       const std::function<Adopted(std::size_t bytes)>& find);

}  // namespace cubist::runtime
