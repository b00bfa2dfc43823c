#pragma once

#include <cstdint>
#include <span>

#include "cubist/detail/recording.hpp"
#include "trace/record/record.hpp"

namespace cubist::trace {

/// Whether the line is in the language or the kernel library. Their products are offsets into
/// tensors, which fit an `Index`, and their slices are aligned.
bool is_cubists_own(Location where);

/// The `hint` bits of a lane-wise operation on `type`.
std::uint64_t hints_for(Op op, Type type, std::span<const detail::Operand> operands,
                        Location where);

/// The immediate of `Op::element`.
struct ElementMode {
  bool axes_suffice = false;  ///< Whether its coordinates and extents bound the index.
  /// If not 0, the element is misaligned, and the index counts pieces of this size.
  std::uint64_t piece_bytes = 0;

  [[nodiscard]] std::uint64_t pack() const { return (piece_bytes << 1U) | (axes_suffice ? 1 : 0); }
  static ElementMode unpack(std::uint64_t bits) { return {(bits & 1U) != 0, bits >> 1U}; }
};

}  // namespace cubist::trace
