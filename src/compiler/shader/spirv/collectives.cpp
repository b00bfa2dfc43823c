#include "compiler/shader/spirv/collectives.hpp"

namespace cubist::spirv {
namespace {

using enum spv::Op;

spv::Op instruction_for(ir::Combiner kind) {
  switch (kind) {
    case ir::Combiner::add: return OpGroupNonUniformIAdd;
    case ir::Combiner::mul: return OpGroupNonUniformIMul;
    case ir::Combiner::minimum: return OpGroupNonUniformSMin;
    case ir::Combiner::maximum: return OpGroupNonUniformSMax;
    case ir::Combiner::umin: return OpGroupNonUniformUMin;
    case ir::Combiner::umax: return OpGroupNonUniformUMax;
    case ir::Combiner::bit_and: return OpGroupNonUniformBitwiseAnd;
    case ir::Combiner::bit_or: return OpGroupNonUniformBitwiseOr;
    default: return OpGroupNonUniformBitwiseXor;
  }
}

/// Where this unit's plane starts in its subgroup.
Value first_lane(Writer& w) {
  const auto size = static_cast<unsigned>(w.profile().target.plane_size);
  return w.binary(OpBitwiseAnd, w.builtin(spv::BuiltIn::SubgroupLocalInvocationId),
                  w.word(~(size - 1)));
}

/// Moves this plane's votes to the low bits of a subgroup's, as two words.
Value votes_of_plane(Writer& w, Value votes) {
  const Value first = first_lane(w);
  const Value place = w.binary(OpShiftRightLogical, first, w.word(5));
  const auto word_at = [&](Value k) { return w.make(OpVectorExtractDynamic, k.type, {votes, k}); };
  const int size = w.profile().target.plane_size;
  Value low = word_at(place);
  if (size < 32) {
    low = w.binary(OpShiftRightLogical, low, w.binary(OpBitwiseAnd, first, w.word(31)));
    low = w.binary(OpBitwiseAnd, low, w.word(llvm::maxUIntN(size)));
  }
  const Value high = size > 32 ? word_at(w.binary(OpIAdd, place, w.word(1))) : w.word(0);
  return w.make(OpCompositeConstruct, ir::with_lanes(low.type, 2), {low, high});
}

}  // namespace

Value emit_collective(Writer& w, mlir::Operation* op, const Values& operands) {
  const Value plane = w.word(spv::Scope::Subgroup);
  const Value value = operands[0];
  const bool is_subgroup = w.profile().planes_are_subgroups;
  if (llvm::isa<ir::BallotOp>(op)) {
    w.require(spv::Capability::GroupNonUniformBallot);
    Value votes =
        w.make(OpGroupNonUniformBallot, ir::with_lanes(w.integers(32), 4), {plane, value});
    if (!is_subgroup) votes = votes_of_plane(w, votes);
    // Then it is only truncated, which does nothing to a word.
    if (!w.profile().target.supports.int64)
      return w.make(OpCompositeExtract, w.integers(32), {votes, 0});
    const Value low =
        w.make(OpVectorShuffle, ir::with_lanes(w.integers(32), 2), {votes, votes, 0, 1});
    return w.reinterpret(low, w.integers(64));
  }
  if (llvm::isa<ir::ShuffleOp>(op)) {
    w.require(spv::Capability::GroupNonUniformShuffle);
    const Value source =
        is_subgroup ? operands[1] : w.binary(OpIAdd, w.resize(operands[1], 32), first_lane(w));
    return w.make(OpGroupNonUniformShuffle, value.type, {plane, value, source});
  }
  w.require(spv::Capability::GroupNonUniformArithmetic);
  using enum spv::GroupOperation;
  if (auto reduce = llvm::dyn_cast<ir::ReduceOp>(op))
    return w.make(instruction_for(reduce.getKind()), value.type, {plane, Reduce, value});
  auto scan = llvm::cast<ir::ScanOp>(op);
  return w.make(instruction_for(scan.getKind()), value.type,
                {plane, scan.getExclusive() ? ExclusiveScan : InclusiveScan, value});
}

}  // namespace cubist::spirv
