#pragma once

// What the instructions of a program name.

#include <cstdint>

namespace cubist::check {

/// An index into `Program::lines`.
using Line = std::uint32_t;
/// An index into `Program::arrays`.
using ArrayId = std::uint32_t;

/// Where a value is held.
struct Register {
  std::uint32_t slot = 0;
  std::uint8_t lanes = 1;
  std::uint8_t lane_bits = 0;
  bool is_uniform = true;  ///< Held once, in `Program::uniforms`, rather than once for each unit.

  [[nodiscard]] std::size_t lane_bytes() const { return (lane_bits + 7) / 8; }
  [[nodiscard]] std::size_t bytes() const { return lane_bytes() * lanes; }
};

struct Place {
  ArrayId array;
  Register index;
  Register guard;
  Line line;
};

}  // namespace cubist::check
