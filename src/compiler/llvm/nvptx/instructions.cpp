#include "compiler/llvm/nvptx/instructions.hpp"

#include <string>

#include "compiler/llvm/nvptx/assembly.hpp"
#include "compiler/llvm/simt/lanes.hpp"
#include "trace/record/record.hpp"

namespace cubist::nvptx {
namespace {

using llvm::Value;
using lowering::Builder;
using simt::map_lanes;

/// One that LLVM may also remove or move.
Value* pure_instruction(Builder& b, llvm::Type* result, const std::string& text,
                        llvm::StringRef constraints, llvm::ArrayRef<Value*> operands) {
  llvm::CallInst* call = emit_pure_assembly(b, result, text, constraints, operands);
  call->addFnAttr(llvm::Attribute::WillReturn);
  return call;
}

std::string fp8_pair(Element element) { return element == Element::e4m3 ? "e4m3x2" : "e5m2x2"; }

/// The instruction converts two values at once; the first operand goes to the high byte.
Value* to_fp8(Builder& b, Value* value, Element to) {
  const auto pair = [&](Value* low, Value* high) {
    return pure_instruction(b, b.getInt16Ty(),
                            "cvt.rn.satfinite." + fp8_pair(to) + ".f32 $0, $1, $2;", "=h,f,f",
                            {high, low});
  };
  auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  if (vector == nullptr) return b.CreateTrunc(pair(value, value), b.getInt8Ty());
  Value* pairs = llvm::PoisonValue::get(
      llvm::FixedVectorType::get(b.getInt16Ty(), vector->getNumElements() / 2));
  for (unsigned lane = 0; lane < vector->getNumElements(); lane += 2) {
    pairs = b.CreateInsertElement(
        pairs, pair(b.CreateExtractElement(value, lane), b.CreateExtractElement(value, lane + 1)),
        lane / 2);
  }
  return b.CreateBitCast(pairs, vector->getWithNewType(b.getInt8Ty()));
}

Value* from_fp8(Builder& b, Value* value, Element from) {
  const bool is_vector = value->getType()->isVectorTy();
  const unsigned lanes =
      is_vector ? llvm::cast<llvm::FixedVectorType>(value->getType())->getNumElements() : 1;
  Value* pairs = is_vector
                     ? b.CreateBitCast(value, llvm::FixedVectorType::get(b.getInt16Ty(), lanes / 2))
                     : b.CreateZExt(value, b.getInt16Ty());
  Value* halves = map_lanes(b, pairs, [&](Value* pair) {
    return pure_instruction(b, b.getInt32Ty(), "cvt.rn.f16x2." + fp8_pair(from) + " $0, $1;",
                            "=r,h", pair);
  });
  if (!is_vector) halves = b.CreateTrunc(halves, b.getInt16Ty());
  return b.CreateFPExt(b.CreateBitCast(halves, value->getType()->getWithNewType(b.getHalfTy())),
                       value->getType()->getWithNewType(b.getFloatTy()));
}

Value* emit_cast(Builder& b, Element from, Element to, Value* value) {
  if (to == Element::e4m3 || to == Element::e5m2) return to_fp8(b, value, to);
  if (from == Element::e4m3 || from == Element::e5m2) return from_fp8(b, value, from);
  // Only between these widths does the instruction turn NaN into 0.
  if (from != Element::f32 || (to != Element::i32 && to != Element::u32)) return nullptr;
  const std::string text =
      to == Element::i32 ? "cvt.rzi.s32.f32 $0, $1;" : "cvt.rzi.u32.f32 $0, $1;";
  return map_lanes(b, value, [&](Value* lane) {
    return pure_instruction(b, b.getInt32Ty(), text, "=r,f", lane);
  });
}

llvm::StringRef approximation(trace::Op op) {
  switch (op) {
    case trace::Op::exp2: return "ex2.approx.ftz";
    case trace::Op::log2: return "lg2.approx.ftz";
    case trace::Op::sin: return "sin.approx.ftz";
    case trace::Op::cos: return "cos.approx.ftz";
    case trace::Op::rsqrt: return "rsqrt.approx.ftz";
    case trace::Op::tanh: return "tanh.approx";
    default: return {};
  }
}

}  // namespace

Value* emit_routine(Builder& builder, ir::RoutineOp routine, Value* operand) {
  if (routine.opcode() == trace::Op::cast)
    return emit_cast(builder, routine.from_element(), routine.to_element(), operand);
  const llvm::StringRef name = approximation(routine.opcode());
  if (name.empty()) return nullptr;
  return map_lanes(builder, operand, [&](Value* lane) {
    return pure_instruction(builder, builder.getFloatTy(), name.str() + ".f32 $0, $1;", "=f,f",
                            lane);
  });
}

Value* emit_opaque(Builder& builder, Value* value) {
  Builder& b = builder;
  const auto bits = static_cast<unsigned>(value->getType()->getPrimitiveSizeInBits());
  if (bits < 32) {
    Value* half = b.CreateZExt(b.CreateBitCast(value, b.getIntNTy(bits)), b.getInt16Ty());
    half = pure_instruction(b, b.getInt16Ty(), "mov.b16 $0, $1;", "=h,h", half);
    return b.CreateBitCast(b.CreateTrunc(half, b.getIntNTy(bits)), value->getType());
  }
  Value* words = b.CreateBitCast(value, llvm::FixedVectorType::get(b.getInt32Ty(), bits / 32));
  words = map_lanes(b, words, [&](Value* word) {
    return pure_instruction(b, b.getInt32Ty(), "mov.b32 $0, $1;", "=r,r", word);
  });
  return b.CreateBitCast(words, value->getType());
}

Value* emit_exact_atomic_add(Builder& builder, Value* address, Value* value,
                             lowering::Ordering ordering) {
  using lowering::Values;
  Builder& b = builder;
  const auto by_exchange = [&]() -> Values {
    Value* first = lowering::emit_atomic(b, ir::Combiner::load, address, b.getInt32(0), ordering);
    const Values before = lowering::repeat(b, {first}, [&](const Values& guess) {
      Value* sum = b.CreateBitCast(b.CreateFAdd(b.CreateBitCast(guess[0], value->getType()), value),
                                   b.getInt32Ty());
      // Adding 0 is common, and need not compete with other units' updates.
      const Values found = lowering::choose(
          b, b.CreateICmpEQ(sum, guess[0]), [&] { return guess; },
          [&] {
            return Values{lowering::emit_compare_exchange(b, address, guess[0], sum, ordering)};
          });
      return lowering::Test{b.CreateICmpNE(found[0], guess[0]), found};
    });
    return {b.CreateBitCast(before[0], value->getType())};
  };
  // Beside a value this large a subnormal is rounded away, and no sum is subnormal.
  Value* is_large = b.CreateFCmpUGE(b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value),
                                    llvm::ConstantFP::get(value->getType(), 0x1p-100));
  return lowering::choose(
      b, is_large,
      [&] { return Values{lowering::emit_atomic(b, ir::Combiner::add, address, value, ordering)}; },
      by_exchange, lowering::Odds::likely)[0];
}

}  // namespace cubist::nvptx
