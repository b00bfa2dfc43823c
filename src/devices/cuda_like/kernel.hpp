#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "compiler/abi/arguments.hpp"
#include "devices/cuda_like/connection.hpp"
#include "hal/grid_parts.hpp"
#include "hal/queue.hpp"

namespace cubist::cuda_like {

/// Loading and launching are each backend's own.
class Kernel : public hal::Kernel {
 public:
  /// The context is current.
  virtual void launch(StreamHandle stream, const hal::Dispatch& dispatch) const = 0;
};

using GridSize = std::array<unsigned, 3>;

/// Calls `launch(size)` for each part of a grid, while `words` says where that part starts.
template <class Launch>
void launch_in_parts(Extent cubes, Extent most, std::span<std::uint64_t> words,
                     const Launch& launch) {
  hal::for_each_part(cubes, most, [&](Extent first, Extent part) {
    std::ranges::copy(std::array{first.x, first.y, first.z}, &words[abi::Words::first_cube]);
    launch(GridSize{static_cast<unsigned>(part.x), static_cast<unsigned>(part.y),
                    static_cast<unsigned>(part.z)});
  });
}

/// A launch's `extra`, which passes all the arguments as one block.
class ArgumentBlock {
 public:
  ArgumentBlock(std::span<std::uint64_t> words, std::uintptr_t end_marker)
      : size_(words.size_bytes()),
        extra_{as_pointer(launch_buffer_pointer), words.data(), as_pointer(launch_buffer_size),
               &size_, as_pointer(end_marker)} {}
  ArgumentBlock(const ArgumentBlock&) = delete;
  ArgumentBlock& operator=(const ArgumentBlock&) = delete;

  void** extra() { return extra_.data(); }

 private:
  std::size_t size_;
  std::array<void*, 5> extra_;
};

}  // namespace cubist::cuda_like
