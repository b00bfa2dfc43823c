#include "backends/vulkan/collectives.hpp"

namespace cubist::vulkan {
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

}  // namespace

bool has_plane_instruction(mlir::Operation* op, const Processor& processor) {
  if (llvm::isa<ir::ReduceOp>(op) && !processor.reduces_planes) return false;
  return !llvm::isa<ir::ShuffleOp>(op) && op->getResult(0).getType().isInteger(32);
}

Value emit_collective(Writer& w, mlir::Operation* op, const Values& operands) {
  const Value plane = w.word(spv::Scope::Subgroup);
  const Value value = operands[0];
  if (llvm::isa<ir::BallotOp>(op)) {
    w.require(spv::Capability::GroupNonUniformBallot);
    const Value votes =
        w.make(OpGroupNonUniformBallot, ir::with_lanes(w.integers(32), 4), {plane, value});
    // Then it is only truncated, which does nothing to a word.
    if (!w.processor().target.supports.int64)
      return w.make(OpCompositeExtract, w.integers(32), {votes, 0});
    const Value low =
        w.make(OpVectorShuffle, ir::with_lanes(w.integers(32), 2), {votes, votes, 0, 1});
    return w.reinterpret(low, w.integers(64));
  }
  if (llvm::isa<ir::ShuffleOp>(op)) {
    w.require(spv::Capability::GroupNonUniformShuffle);
    return w.make(OpGroupNonUniformShuffle, value.type, {plane, value, operands[1]});
  }
  w.require(spv::Capability::GroupNonUniformArithmetic);
  using enum spv::GroupOperation;
  if (auto reduce = llvm::dyn_cast<ir::ReduceOp>(op))
    return w.make(instruction_for(reduce.getKind()), value.type, {plane, Reduce, value});
  auto scan = llvm::cast<ir::ScanOp>(op);
  return w.make(instruction_for(scan.getKind()), value.type,
                {plane, scan.getExclusive() ? ExclusiveScan : InclusiveScan, value});
}

}  // namespace cubist::vulkan
