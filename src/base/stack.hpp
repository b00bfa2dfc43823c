#pragma once

// Compilers recurse deeply, and a thread or a fiber may have a stack of a few pages.

#include <cstddef>
#include <functional>

namespace cubist::base {

/// What recording and compiling a kernel, or opening a driver, may use.
inline constexpr std::size_t compiler_stack_bytes = std::size_t{3} << 20U;

/// The bytes of stack below the caller; 0 on a fiber, whose bounds are unknown.
std::size_t stack_left();
/// The lowest address to which the user's function may grow the stack, with room left to throw.
/// Null on a fiber.
const char* stack_floor();

/// Runs `work` on this thread, but on a stack of 8 MB. It may throw.
void on_large_stack(const std::function<void()>& work);

template <class Work>
void with_stack(std::size_t bytes, const Work& work) {
  if (stack_left() >= bytes) return work();
  on_large_stack(std::cref(work));
}

/// For work that needs a little room, and is too frequent to swap a fiber's stack, whose size is
/// unknown.
template <class Work>
void with_headroom(const Work& work) {
  constexpr std::size_t headroom_bytes = 128 << 10;
  const std::size_t left = stack_left();
  if (left == 0 || left >= headroom_bytes) return work();
  on_large_stack(std::cref(work));
}

}  // namespace cubist::base
