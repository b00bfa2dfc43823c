#include "compiler/llvm/nvptx/llvm_rewrites.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/llvm/nvptx/assembly.hpp"
#include "compiler/llvm/signed_zeros.hpp"
#include "compiler/llvm/simt/lanes.hpp"

namespace cubist::nvptx {
namespace {

void split_wide_copies(llvm::Function& function) {
  constexpr unsigned piece_bytes = 64;
  constexpr unsigned piece_words = piece_bytes / 4;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (store == nullptr || !llvm::isa<llvm::LoadInst>(store->getValueOperand())) continue;
    llvm::Value* value = store->getValueOperand();
    const unsigned bytes = function.getDataLayout().getTypeStoreSize(value->getType());
    if (bytes <= piece_bytes) continue;

    llvm::IRBuilder<> b(store);
    value = b.CreateBitCast(value, llvm::FixedVectorType::get(b.getInt32Ty(), bytes / 4));
    for (unsigned offset = 0; offset < bytes; offset += piece_bytes) {
      const unsigned words = std::min(piece_words, (bytes - offset) / 4);
      b.CreateAlignedStore(
          b.CreateShuffleVector(value, llvm::createSequentialMask(offset / 4, words, 0)),
          b.CreateConstGEP1_32(b.getInt8Ty(), store->getPointerOperand(), offset),
          llvm::commonAlignment(store->getAlign(), offset));
    }
    store->eraseFromParent();
  }
}

void freeze_narrow_indices(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (llvm::isa<llvm::SExtInst>(instruction) &&
        llvm::any_of(instruction.users(), llvm::IsaPred<llvm::GetElementPtrInst>)) {
      instruction.setOperand(
          0, llvm::IRBuilder<>(&instruction).CreateFreeze(instruction.getOperand(0)));
    }
  }
}

bool only_moves(const llvm::Value* value) {
  return llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::FreezeInst, llvm::ExtractElementInst,
                   llvm::InsertElementInst, llvm::ShuffleVectorInst>(value);
}

/// The instructions whose floats reach a cast to integers with their signs as they are.
llvm::SetVector<llvm::Instruction*> read_as_bits(llvm::Function& function) {
  llvm::SetVector<llvm::Instruction*> found;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (llvm::isa<llvm::BitCastInst>(instruction) && instruction.getType()->isIntOrIntVectorTy())
      found.insert(&instruction);
  }
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (llvm::Value* operand : found[next]->operands()) {
      if (operand->getType()->isFPOrFPVectorTy() &&
          (only_moves(operand) || llvm::isa<llvm::FPExtInst>(operand))) {
        found.insert(llvm::cast<llvm::Instruction>(operand));
      }
    }
  }
  return found;
}

llvm::Value* without_sign(lowering::Builder& b, llvm::Value* reals) {
  llvm::Type* type = reals->getType();
  const unsigned width = type->getScalarSizeInBits();
  // Instruction selection would turn a mask that it can see into `abs` again.
  llvm::Value* ones = emit_pure_assembly(b, b.getInt64Ty(), "mov.b64 $0, -1;", "=l", {});
  llvm::Value* mask = b.CreateTrunc(b.CreateLShr(ones, 65 - width), b.getIntNTy(width));
  if (auto* vector = llvm::dyn_cast<llvm::VectorType>(type))
    mask = b.CreateVectorSplat(vector->getElementCount(), mask);
  return b.CreateBitCast(b.CreateAnd(b.CreateBitCast(reals, mask->getType()), mask), type);
}

void clear_signs_by_mask(llvm::Function& function) {
  lowering::Builder b(function.getContext());
  for (llvm::Instruction* reader : read_as_bits(function)) {
    for (llvm::Use& use : reader->operands()) {
      auto* magnitude = llvm::dyn_cast<llvm::IntrinsicInst>(use.get());
      if (magnitude == nullptr || magnitude->getIntrinsicID() != llvm::Intrinsic::fabs) continue;
      b.SetInsertPoint(magnitude);
      use.set(without_sign(b, magnitude->getArgOperand(0)));
    }
  }
}

/// ptxas may find that it is a negation, as `i - x` is in the first trip of an unrolled loop.
bool may_be_negation(const llvm::Value* value) {
  using llvm::Instruction;
  llvm::SmallSetVector<const llvm::Value*, 8> sources;
  sources.insert(value);
  for (std::size_t next = 0; next < sources.size(); ++next) {
    const auto* source = llvm::dyn_cast<Instruction>(sources[next]);
    if (source == nullptr) continue;
    const unsigned opcode = source->getOpcode();
    if (source->isBinaryOp() && llvm::isa<llvm::ConstantInt>(source->getOperand(1))) continue;
    if (opcode == Instruction::Sub || opcode == Instruction::Mul) return true;
    if (opcode == Instruction::Add || only_moves(source))
      sources.insert(source->value_op_begin(), source->value_op_end());
  }
  return false;
}

/// Whether it is a signed minimum or maximum that ptxas may merge into the next, losing a negation.
bool is_inner_extremum(const llvm::IntrinsicInst& call) {
  using namespace llvm::Intrinsic;
  const ID id = call.getIntrinsicID();
  const bool is_abs = id == llvm::Intrinsic::abs;  // `expand_integer_abs` makes it a maximum.
  if (call.getType()->getScalarSizeInBits() != 32 || (!is_abs && id != smin && id != smax))
    return false;
  return (is_abs || llvm::any_of(call.args(), may_be_negation)) &&
         llvm::any_of(call.users(), [&](const llvm::User* user) {
           if (const auto* outer = llvm::dyn_cast<llvm::MinMaxIntrinsic>(user))
             return outer->getIntrinsicID() == (is_abs ? smax : id);
           return only_moves(user);
         });
}

/// A permutation that moves no byte, which ptxas keeps.
llvm::Value* copied(lowering::Builder& b, llvm::Value* words) {
  return simt::map_lanes(b, words, [&](llvm::Value* word) {
    return emit_pure_assembly(b, b.getInt32Ty(), "prmt.b32 $0, $1, 0, 0x3210;", "=r,r", {word});
  });
}

void separate_signed_extrema(llvm::Function& function) {
  llvm::SmallVector<llvm::IntrinsicInst*> inner;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call != nullptr && is_inner_extremum(*call)) inner.push_back(call);
  }
  lowering::Builder b(function.getContext());
  for (llvm::IntrinsicInst* call : inner) {
    b.SetInsertPoint(call);
    call->replaceAllUsesWith(copied(b, b.Insert(call->clone())));
    call->eraseFromParent();
  }
}

}  // namespace

void rewrite_for_llvm(llvm::Function& function, Workarounds workarounds) {
  if (workarounds.has(Workaround::split_wide_copies)) split_wide_copies(function);
  if (workarounds.has(Workaround::keep_signed_zeros)) lowering::keep_signed_zeros(function);
  if (workarounds.has(Workaround::freeze_narrow_indices)) freeze_narrow_indices(function);
  if (workarounds.has(Workaround::clear_signs_by_mask)) clear_signs_by_mask(function);
  if (workarounds.has(Workaround::separate_signed_extrema)) separate_signed_extrema(function);
}

}  // namespace cubist::nvptx
