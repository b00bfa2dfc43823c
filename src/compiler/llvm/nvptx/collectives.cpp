#include "compiler/llvm/nvptx/collectives.hpp"

#include <optional>

#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/llvm/lanewise.hpp"

namespace cubist::cuda {
namespace {

namespace Intrinsic = llvm::Intrinsic;  // NOLINT(readability-identifier-naming)
using llvm::Value;
using lowering::Builder;

constexpr unsigned warp_size = 32;

bool is_whole(const Warp& warp) { return warp.mask == warp.b.getInt32(~0U); }

Value* own_lane(Builder& b) {
  return b.CreateAnd(b.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_tid_x, {}), warp_size - 1);
}

/// `shfl.sync`, a word at a time.
Value* exchange(const Warp& warp, Intrinsic::ID mode, Value* value, Value* lane) {
  Builder& b = warp.b;
  const unsigned count = value->getType()->getScalarSizeInBits() / 32;
  Value* words = b.CreateBitCast(value, llvm::FixedVectorType::get(b.getInt32Ty(), count));
  for (unsigned k = 0; k < count; ++k) {
    Value* word = b.CreateIntrinsic(
        mode, {warp.mask, b.CreateExtractElement(words, k), lane, b.getInt32(warp_size - 1)});
    words = b.CreateInsertElement(words, word, k);
  }
  return b.CreateBitCast(words, value->getType());
}

/// The total of the group of `size` lanes that pairs with this lane's, where every active lane
/// holds its own group's. It is the identity if that group has no active lane.
Value* partner_total(const Warp& warp, Value* identity, Value* total, unsigned size) {
  Builder& b = warp.b;
  if (is_whole(warp))
    return exchange(warp, Intrinsic::nvvm_shfl_sync_bfly_i32, total, b.getInt32(size));
  Value* start = b.CreateAnd(b.CreateXor(own_lane(b), size), ~(size - 1));
  Value* active = b.CreateAnd(warp.mask, b.CreateShl(b.getInt32((1U << size) - 1), start));
  Value* has_any = b.CreateIsNotNull(active);
  Value* source = b.CreateSelect(
      has_any, b.CreateBinaryIntrinsic(Intrinsic::cttz, active, b.getFalse()), own_lane(b));
  return b.CreateSelect(has_any, exchange(warp, Intrinsic::nvvm_shfl_sync_idx_i32, total, source),
                        identity);
}

std::optional<Intrinsic::ID> integer_reduction(ir::Combiner kind) {
  switch (kind) {
    case ir::Combiner::add: return Intrinsic::nvvm_redux_sync_add;
    case ir::Combiner::minimum: return Intrinsic::nvvm_redux_sync_min;
    case ir::Combiner::maximum: return Intrinsic::nvvm_redux_sync_max;
    case ir::Combiner::umin: return Intrinsic::nvvm_redux_sync_umin;
    case ir::Combiner::umax: return Intrinsic::nvvm_redux_sync_umax;
    default: return std::nullopt;
  }
}

}  // namespace

Value* Warp::ballot(Value* condition) const {
  return b.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {mask, condition});
}

Value* Warp::shuffle(Value* value, Value* source) const {
  if (!is_whole(*this))
    source = b.CreateSelect(b.CreateTrunc(b.CreateLShr(mask, source), b.getInt1Ty()), source,
                            own_lane(b));
  return exchange(*this, Intrinsic::nvvm_shfl_sync_idx_i32, value, source);
}

Value* Warp::reduce(ir::ReduceOp op, Value* value) const {
  const ir::Combiner kind = op.getKind();
  if (const auto instruction = integer_reduction(kind);
      instruction && capability >= 80 && value->getType()->isIntegerTy(32)) {
    return b.CreateIntrinsic(*instruction, {value, mask});
  }
  for (unsigned size = 1; size < warp_size; size *= 2) {
    value = lowering::combine(
        b, kind, value,
        partner_total(*this, lowering::identity_of(b, kind, op.getType()), value, size));
  }
  return value;
}

Value* Warp::scan(ir::ScanOp op, Value* value) const {
  const ir::Combiner kind = op.getKind();
  Value* result = op.getExclusive() ? lowering::empty_scan(b, op) : value;
  for (unsigned size = 1; size < warp_size; size *= 2) {
    Value* other = partner_total(*this, lowering::identity_of(b, kind, op.getType()), value, size);
    result = b.CreateSelect(b.CreateIsNotNull(b.CreateAnd(own_lane(b), size)),
                            lowering::combine(b, kind, other, result), result);
    value = lowering::combine(b, kind, value, other);
  }
  return result;
}

}  // namespace cubist::cuda
