#include "devices/cpu/allocator.hpp"

#include <sys/mman.h>

#include <string>

#include <llvm/Support/MathExtras.h>

#include "cubist/error.hpp"
#include "hal/device.hpp"

namespace cubist::cpu {

Bytes allocate_bytes(std::size_t count) {
  constexpr std::size_t huge_page = 2 << 20;
  const std::size_t alignment = count >= 2 * huge_page ? huge_page : hal::allocation_alignment;
  const std::size_t whole = llvm::alignTo(count, alignment);
  Bytes bytes(static_cast<std::byte*>(std::aligned_alloc(alignment, whole)));
  if (bytes == nullptr) {
    throw Error(ErrorKind::out_of_memory,
                "out of memory: cpu cannot allocate " + std::to_string(count) + " bytes");
  }
  // Only advice: streaming through small pages spends much of its time on the TLB.
  if (alignment == huge_page) madvise(bytes.get(), whole, MADV_HUGEPAGE);
  return bytes;
}

}  // namespace cubist::cpu
