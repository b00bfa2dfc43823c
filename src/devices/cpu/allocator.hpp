#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace cubist::cpu {

struct Free {
  void operator()(std::byte* bytes) const { std::free(bytes); }
};
using Bytes = std::unique_ptr<std::byte, Free>;

/// Aligned to `hal::allocation_alignment`. Throws `ErrorKind::out_of_memory`.
Bytes allocate_bytes(std::size_t count);

}  // namespace cubist::cpu
