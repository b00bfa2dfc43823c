#pragma once

// The meaning of each lane-wise operation, on bit patterns. The constant folder and the `check`
// device both use it, so a constant and a loaded operand give the same result.

#include <cstdint>
#include <optional>

#include "compiler/ir/dialect.hpp"

namespace cubist::ir {

/// One lane's bits, zero-extended.
using Bits = std::uint64_t;

/// Computes one lane. Operands that the operation lacks are ignored.
/// It needs the default floating-point environment.
struct Evaluator {
  Bits (*function)(const Evaluator& self, Bits a, Bits b, Bits c);
  unsigned operand_bits;
  unsigned result_bits;

  Bits operator()(Bits a, Bits b = 0, Bits c = 0) const { return function(*this, a, b, c); }
};

/// For the `arith` and `math` operations that kernels use, and `cubist.in_bounds`; nothing for
/// other operations and for constants. A scalar condition of `arith.select` serves every lane.
std::optional<Evaluator> evaluator_for(mlir::OpResult result);

/// For the step of an atomic or a plane operation on lanes of `type`. `exchange` and `store` give
/// the second operand, and `load` the first.
Evaluator evaluator_for(Combiner kind, mlir::Type type);

/// What leaves the other operand of `kind` unchanged.
Bits identity_of(Combiner kind, mlir::Type type);

/// The lanes of an integer, float or dense constant.
llvm::SmallVector<Bits> bits_of(mlir::Attribute constant);
/// One lane stands for all.
mlir::TypedAttr constant_of(mlir::Type type, llvm::ArrayRef<Bits> lanes);

/// The lanes of `to` that hold the same bits as these lanes of `from`; see `cubist.repack`.
llvm::SmallVector<Bits> repack(llvm::ArrayRef<Bits> lanes, mlir::Type from, mlir::Type to);

}  // namespace cubist::ir
