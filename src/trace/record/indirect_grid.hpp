#pragma once

// A kernel whose grid is in a buffer takes that buffer last, with three words: the cubes along each
// axis. Its type says so, since no other buffer can hold `Index`.

#include "trace/record/record.hpp"

namespace cubist::trace {

inline constexpr Type grid_buffer_type{Element::index};

inline bool has_grid_buffer(const Signature& signature) {
  return !signature.buffers.empty() && signature.buffers.back().type == grid_buffer_type;
}

}  // namespace cubist::trace
