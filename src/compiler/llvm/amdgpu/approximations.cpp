#include "compiler/llvm/amdgpu/approximations.hpp"

#include <numbers>

#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "compiler/llvm/simt/lanes.hpp"
#include "trace/record/record.hpp"

namespace cubist::amdgpu {
namespace {

namespace Intrinsic = llvm::Intrinsic;  // NOLINT(readability-identifier-naming)
using llvm::Value;
using lowering::Builder;

/// There is no instruction, so this is `1 - 2 / (exp(2x) + 1)`. Near 0 that cancels, and `x` is
/// closer.
Value* emit_tanh(Builder& b, Value* x) {
  const auto real = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  Value* power = b.CreateUnaryIntrinsic(Intrinsic::amdgcn_exp2,
                                        b.CreateFMul(x, real(2 * std::numbers::log2e)));
  Value* reciprocal = b.CreateUnaryIntrinsic(Intrinsic::amdgcn_rcp, b.CreateFAdd(power, real(1)));
  Value* is_small = b.CreateFCmpOLT(b.CreateUnaryIntrinsic(Intrinsic::fabs, x), real(0x1p-7));
  return b.CreateSelect(is_small, x, b.CreateFMA(reciprocal, real(-2), real(1)));
}

}  // namespace

Value* emit_approximation(Builder& builder, ir::RoutineOp routine, Value* operand) {
  const auto instruction = [&](Intrinsic::ID id) {
    return simt::map_lanes(builder, operand,
                           [&](Value* lane) { return builder.CreateUnaryIntrinsic(id, lane); });
  };
  switch (routine.opcode()) {
    case trace::Op::exp2: return instruction(Intrinsic::amdgcn_exp2);
    case trace::Op::log2: return instruction(Intrinsic::amdgcn_log);
    case trace::Op::rsqrt: return instruction(Intrinsic::amdgcn_rsq);
    // LLVM scales these to the turns that the instructions take.
    case trace::Op::sin: return instruction(Intrinsic::sin);
    case trace::Op::cos: return instruction(Intrinsic::cos);
    case trace::Op::tanh:
      return simt::map_lanes(builder, operand,
                             [&](Value* lane) { return emit_tanh(builder, lane); });
    default: return nullptr;
  }
}

}  // namespace cubist::amdgpu
