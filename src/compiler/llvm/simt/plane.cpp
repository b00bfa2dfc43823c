#include "compiler/llvm/simt/plane.hpp"

#include "compiler/ir/butterfly.hpp"
#include "compiler/llvm/lanewise.hpp"

namespace cubist::simt {
namespace {

using llvm::Value;
using lowering::Builder;

bool is_whole(const Plane& plane) {
  return plane.mask == llvm::Constant::getAllOnesValue(plane.mask->getType());
}

Value* own_lane(const Plane& plane) {
  return plane.isa.b.CreateAnd(plane.isa.unit(), plane.size - 1);
}

Value* map_words(Builder& b, Value* value, llvm::function_ref<Value*(Value*)> function) {
  const unsigned count = value->getType()->getScalarSizeInBits() / 32;
  Value* words = b.CreateBitCast(value, llvm::FixedVectorType::get(b.getInt32Ty(), count));
  for (unsigned k = 0; k < count; ++k)
    words = b.CreateInsertElement(words, function(b.CreateExtractElement(words, k)), k);
  return b.CreateBitCast(words, value->getType());
}

Value* from_active_lane(const Plane& plane, Value* value, Value* source) {
  return map_words(plane.isa.b, value,
                   [&](Value* word) { return plane.isa.shuffle(plane.mask, word, source); });
}

/// The total of the group of `size` lanes that pairs with this lane's, where every active lane
/// holds its own group's. It is the identity if that group has no active lane.
Value* partner_total(const Plane& plane, Value* identity, Value* total, unsigned size) {
  Builder& b = plane.isa.b;
  if (is_whole(plane))
    return map_words(b, total,
                     [&](Value* word) { return plane.isa.butterfly(plane.mask, word, size); });
  Value* start = b.CreateAnd(b.CreateXor(own_lane(plane), size), ~(size - 1));
  Value* group = b.CreateShl(b.getInt(llvm::APInt::getLowBitsSet(plane.size, size)),
                             b.CreateZExt(start, plane.mask->getType()));
  Value* active = b.CreateAnd(plane.mask, group);
  Value* has_any = b.CreateIsNotNull(active);
  Value* first = b.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, active, b.getFalse());
  Value* source = b.CreateSelect(has_any, b.CreateTrunc(first, b.getInt32Ty()), own_lane(plane));
  return b.CreateSelect(has_any, from_active_lane(plane, total, source), identity);
}

}  // namespace

Value* Plane::shuffle(Value* value, Value* source) const {
  Builder& b = isa.b;
  if (!is_whole(*this)) {
    Value* is_active =
        b.CreateTrunc(b.CreateLShr(mask, b.CreateZExt(source, mask->getType())), b.getInt1Ty());
    source = b.CreateSelect(is_active, source, own_lane(*this));
  }
  return from_active_lane(*this, value, source);
}

Value* Plane::reduce(ir::ReduceOp op, Value* value) const {
  Value* identity = lowering::identity_of(isa.b, op.getKind(), op.getType());
  return ir::butterfly_reduce(
      size, value,
      [&](Value* total, unsigned group) { return partner_total(*this, identity, total, group); },
      [&](Value* x, Value* y) { return lowering::combine(isa.b, op.getKind(), x, y); });
}

Value* Plane::scan(ir::ScanOp op, Value* value) const {
  Builder& b = isa.b;
  Value* identity = lowering::identity_of(b, op.getKind(), op.getType());
  return ir::butterfly_scan(
      size, value, op.getExclusive() ? lowering::empty_scan(b, op) : value,
      [&](Value* total, unsigned group) { return partner_total(*this, identity, total, group); },
      [&](Value* x, Value* y) { return lowering::combine(b, op.getKind(), x, y); },
      [&](unsigned group) { return b.CreateIsNotNull(b.CreateAnd(own_lane(*this), group)); },
      [&](Value* test, Value* yes, Value* no) { return b.CreateSelect(test, yes, no); });
}

}  // namespace cubist::simt
