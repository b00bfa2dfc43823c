#pragma once

// The few kernels that the runtime's tests share, so that little is compiled.

#include <cstdint>
#include <numeric>
#include <vector>

#include "support/errors.hpp"
#include "support/every_device.hpp"

namespace cubist::test {

using Words = std::vector<std::uint32_t>;
using WordBuffer = Buffer<std::uint32_t>;

inline void add_kernel(Slice<const U32> from, U32 amount, Slice<U32> to) {
  if_ (absolute_pos() < to.size()) to[absolute_pos()] = from[absolute_pos()] + amount;
}

/// `to = from + amount`.
inline void add(const Stream& stream, const WordBuffer& from, std::uint32_t amount,
                const WordBuffer& to) {
  launch<add_kernel>(stream, cover(to.size()), from, amount, to);
}

inline void dawdle_kernel(U32 steps, Slice<U32> state) {
  U32 value = state[0];
  for ([[maybe_unused]] U32 step : range(steps)) value = (value * value) ^ (value >> 3) ^ 12345;
  state[0] = value;
}

/// Keeps a GPU's stream busy for milliseconds, so that work which fails to wait for it runs first.
inline void dawdle(const Stream& stream) {
  const std::uint32_t steps = stream.device().properties().is_gpu ? 500'000 : 10;
  launch<dawdle_kernel>(stream, {}, steps, stream.zeros<std::uint32_t>(1));
}

/// `first`, `first + 1`, and so on.
inline Words count_from(std::uint32_t first, std::size_t count) {
  Words words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

/// The same hardware with a pool of its own, which is empty.
inline Device with_cap(const Device& device, std::size_t bytes) {
  const Device capped = Device::open(device.properties().name, {.memory_cap_bytes = bytes});
  capped.trim();
  return capped;
}

inline bool is(const Device& device, std::string_view backend) {
  return device.properties().target.backend == backend;
}

inline constexpr std::size_t mebibyte = 1 << 20;

}  // namespace cubist::test
