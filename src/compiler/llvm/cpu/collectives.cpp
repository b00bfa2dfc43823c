#include "compiler/llvm/cpu/collectives.hpp"

#include <functional>

#include "compiler/ir/butterfly.hpp"
#include "compiler/llvm/lanewise.hpp"

namespace cubist::cpu {
namespace {

using llvm::Value;

Value* with_identity_elsewhere(Plane& plane, Mask which, ir::Combiner kind, mlir::Value value) {
  return plane.blend(
      which, plane.spread(plane[value]),
      plane.spread(Lanes::uniform(lowering::identity_of(plane.b, kind, value.getType()))));
}

Value* partners(Plane& plane, Value* totals, unsigned group) {
  return plane.shuffle(totals, plane.size, [&](unsigned lane) { return lane ^ group; });
}

/// Makes the value opaque to LLVM. It would otherwise merge the shuffle that follows with the blend
/// before it, and a scan would need three times as many.
Value* opaque(Plane& plane, Value* values) {
  llvm::Type* type = values->getType();
  llvm::Type* real = type->getWithNewType(type->getScalarSizeInBits() == 64 ? plane.b.getDoubleTy()
                                                                            : plane.b.getFloatTy());
  return plane.b.CreateBitCast(
      plane.b.CreateArithmeticFence(plane.b.CreateBitCast(values, real), real), type);
}

Value* scan(Plane& plane, ir::ScanOp op) {
  const ir::Combiner kind = op.getKind();
  Value* totals = with_identity_elsewhere(plane, plane.mask, kind, op.getValue());
  Value* result = totals;
  if (op.getExclusive()) result = plane.spread(Lanes::uniform(lowering::empty_scan(plane.b, op)));
  lowering::Builder& b = plane.b;
  return ir::butterfly_scan(
      plane.size, totals, result, std::bind_front(partners, std::ref(plane)),
      [&](Value* x, Value* y) { return lowering::combine(b, kind, x, y); },
      [&](unsigned group) {
        return b.CreateIsNotNull(b.CreateAnd(plane.ramp(b.getInt32Ty()), group));
      },
      [&](Value* test, Value* yes, Value* no) { return b.CreateSelect(test, yes, no); });
}

Lanes shuffle(Plane& plane, Lanes value, Lanes source) {
  if (value.is_uniform()) return value;
  lowering::Builder& b = plane.b;
  Value* values = opaque(plane, plane.spread(value));
  Value* own = plane.ramp(b.getInt32Ty());
  Value* sources = plane.spread(source);
  // A small cube's vector is shorter than a plane.
  sources = b.CreateSelect(
      b.CreateICmpULT(sources, llvm::ConstantInt::get(own->getType(), plane.size)), sources, own);
  if (plane.mask != nullptr) {
    llvm::Type* word = own->getType()->getWithNewBitWidth(std::max(plane.size, 32U));
    Value* active = b.CreateVectorSplat(
        plane.size, b.CreateZExt(plane.bits(plane.mask), word->getScalarType()));
    Value* is_active =
        b.CreateTrunc(b.CreateLShr(active, b.CreateZExt(sources, word)), plane.mask->getType());
    sources = b.CreateSelect(plane.where(is_active), sources, own);
  }
  // LLVM knows this pattern as one permutation.
  Value* result = llvm::PoisonValue::get(values->getType());
  for (unsigned lane = 0; lane < plane.size; ++lane) {
    result = b.CreateInsertElement(
        result, b.CreateExtractElement(values, b.CreateExtractElement(sources, lane)), lane);
  }
  return Lanes::varying(result);
}

}  // namespace

Value* reduce_lanes(Plane& plane, Mask which, ir::Combiner kind, mlir::Value value) {
  Value* totals = ir::butterfly_reduce(
      plane.size, with_identity_elsewhere(plane, which, kind, value),
      std::bind_front(partners, std::ref(plane)),
      [&](Value* x, Value* y) { return lowering::combine(plane.b, kind, x, y); });
  return plane.b.CreateExtractElement(totals, std::uint64_t{0});
}

bool emit_collective(Plane& plane, mlir::Operation* op) {
  if (auto ballot = llvm::dyn_cast<ir::BallotOp>(op)) {
    Value* votes = plane.bits(plane.where(plane.spread(plane[ballot.getCondition()])));
    plane.bind(ballot, Lanes::uniform(plane.b.CreateZExt(votes, plane.b.getInt64Ty())));
  } else if (auto exchange = llvm::dyn_cast<ir::ShuffleOp>(op)) {
    plane.bind(exchange, shuffle(plane, plane[exchange.getValue()], plane[exchange.getSource()]));
  } else if (auto reduce = llvm::dyn_cast<ir::ReduceOp>(op)) {
    plane.bind(reduce, Lanes::uniform(
                           reduce_lanes(plane, plane.mask, reduce.getKind(), reduce.getValue())));
  } else if (auto prefix = llvm::dyn_cast<ir::ScanOp>(op)) {
    plane.bind(prefix, Lanes::varying(scan(plane, prefix)));
  } else {
    return false;
  }
  return true;
}

}  // namespace cubist::cpu
