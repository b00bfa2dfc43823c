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

}  // namespace cubist::trace
