#pragma once

// Positions, and operations across a plane, in terms of the dialect's few primitives.

#include <cstdint>

#include "compiler/ir/builder.hpp"
#include "trace/record/record.hpp"

namespace cubist::ir {

/// `immediate` is that of `Op::position`.
mlir::Value build_position(Builder& builder, const trace::Signature& signature,
                           std::uint64_t immediate);
/// As the user spells it: `unit_pos_x()`.
std::string position_name(std::uint64_t immediate);

/// For `Op::plane_reduce` and `Op::plane_scan`.
mlir::Value build_plane_combination(Builder& builder, const trace::Operation& operation,
                                    mlir::Value value);
/// For `Op::plane_shuffle` and `Op::plane_broadcast`. `source` has at least 32 bits.
mlir::Value build_plane_exchange(Builder& builder, trace::Op op, mlir::Value value,
                                 mlir::Value source);

Combiner to_ir(cubist::detail::Combine combine, Type type);

}  // namespace cubist::ir
