#pragma once

// The arguments of a launch as 64-bit words, for backends whose kernels take plain addresses:
// the grid's size, the position of the first cube, an address and a length for each buffer, and
// the scalars.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "hal/queue.hpp"

namespace cubist::hal {

class ArgumentWords {
 public:
  static constexpr std::size_t cube_count = 0;
  static constexpr std::size_t first_cube = 3;
  static constexpr std::size_t first_argument = 6;
  /// CUDA's 4 KB of parameters, less the words above and a buffer of Cubist's own.
  static constexpr std::size_t max_argument_words = 500;

  explicit ArgumentWords(
      const Dispatch& dispatch) {  // NOLINT(*-member-init): only `size_` are used
    for (const std::uint64_t count : {dispatch.cubes.x, dispatch.cubes.y, dispatch.cubes.z})
      add(count);
    while (size_ < first_argument) add(0);
    for (const Binding& buffer : dispatch.buffers) {
      add(address_of(buffer));
      add(buffer.length);
    }
    for (const std::uint64_t scalar : dispatch.scalars) add(scalar);
  }

  std::span<std::uint64_t> words() { return {words_.data(), size_}; }

 private:
  void add(std::uint64_t word) { words_[size_++] = word; }

  std::array<std::uint64_t, 512> words_;
  std::size_t size_ = 0;
};

}  // namespace cubist::hal
