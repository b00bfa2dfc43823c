#pragma once

#include <optional>
#include <span>

#include "cubist/detail/recording.hpp"

namespace cubist::trace {

/// A host number takes the type of the device operand, which can change what an operation means.
/// This rejects such an operation on `type`, or records others with the meaning that C++ gives it
/// and returns their result. It returns nothing where the operation is right as it stands.
std::optional<detail::Handle> meet_host_operands(detail::Op op, Type type,
                                                 std::span<const detail::Operand> operands);

}  // namespace cubist::trace
