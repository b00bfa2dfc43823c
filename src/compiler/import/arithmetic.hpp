#pragma once

// The language's lane-wise operations in IR, with every case defined that `arith` leaves poison.

#include <cstdint>

#include "compiler/ir/builder.hpp"
#include "trace/record/record.hpp"

namespace cubist::ir {

/// Applies a lane-wise `op` to operands of `element`.
mlir::Value build_lanewise(Builder& builder, trace::Op op, Element element,
                           std::uint8_t relaxations, mlir::ValueRange operands);

mlir::Value build_cast(Builder& builder, mlir::Value value, Element from, Element to);

/// The element in which arithmetic on `element` is done: F32 for the narrower floats, and a plain
/// unsigned type for Index.
Element computed_as(Element element, unsigned index_bits);

}  // namespace cubist::ir
