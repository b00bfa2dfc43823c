#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "base/stack.hpp"

namespace cubist::runtime {

/// Gives the result of `work`, which may need more stack than a small thread has.
template <class Work>
auto deep(const Work& work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    base::with_stack(base::compiler_stack_bytes, work);
  } else {
    std::optional<decltype(work())> result;
    deep([&] { result.emplace(work()); });
    return std::move(result).value();
  }
}

/// For a call of a driver that compiles nothing.
template <class Work>
void call_driver(const Work& work) {
  base::with_headroom(work);
}

}  // namespace cubist::runtime
