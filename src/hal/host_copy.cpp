#include "hal/host_copy.hpp"

#include <cstring>
#include <functional>

#include "base/parallel.hpp"

namespace cubist::hal {
namespace {

constexpr std::size_t least_shared_bytes = 2 << 20;
constexpr std::size_t piece_bytes = 256 << 10;

void in_pieces(std::size_t bytes, const std::function<void(std::size_t, std::size_t)>& work) {
  base::all_cores().parallel_for(
      0, bytes, piece_bytes, [&](std::size_t first, std::size_t end) { work(first, end - first); });
}

}  // namespace

void copy_on_host(const std::byte* from, std::byte* to, std::size_t bytes) {
  const std::less<const std::byte*> is_before;
  if (bytes < least_shared_bytes || (is_before(from, to + bytes) && is_before(to, from + bytes))) {
    std::memmove(to, from, bytes);
    return;
  }
  in_pieces(bytes,
            [&](std::size_t at, std::size_t size) { std::memcpy(to + at, from + at, size); });
}

void clear_on_host(std::byte* to, std::size_t bytes) {
  if (bytes < least_shared_bytes) {
    std::memset(to, 0, bytes);
    return;
  }
  in_pieces(bytes, [&](std::size_t at, std::size_t size) { std::memset(to + at, 0, size); });
}

}  // namespace cubist::hal
