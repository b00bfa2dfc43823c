#pragma once

#include <cstdint>

namespace cubist::kernels {

constexpr std::uint64_t divide_up(std::uint64_t count, std::uint64_t size) {
  return (count / size) + (count % size != 0 ? 1 : 0);
}

}  // namespace cubist::kernels
