// An operand's four registers are its four blocks of 8 lines by 16 bytes: the second has the later
// lines, and the third and the fourth lie further along K.

#include "compiler/llvm/nvptx/plane_matrices.hpp"

#include <string>

#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/llvm/memory.hpp"
#include "compiler/llvm/nvptx/assembly.hpp"

namespace cubist::nvptx {
namespace {

using llvm::Value;
using lowering::Values;

/// One `mma.sync`, with a 16 x 8 accumulator.
Values multiply(lowering::Builder& b, ir::MatrixMultiplyOp op, unsigned depth,
                llvm::ArrayRef<Value*> left, llvm::ArrayRef<Value*> right,
                llvm::ArrayRef<Value*> sums) {
  llvm::Type* sum = sums[0]->getType();
  const std::string sum_type = sum->isFloatTy() ? "f32" : "s32";
  const std::string sum_register = sum->isFloatTy() ? "f" : "r";
  std::string text = "mma.sync.aligned.m16n8k" + std::to_string(depth) + ".row.col." + sum_type +
                     "." + ptx_type(op.getLeftElement()) + "." + ptx_type(op.getRightElement()) +
                     "." + sum_type + " {$0, $1, $2, $3}";
  std::string constraints;
  for (int k = 0; k < 4; ++k) constraints += "=" + sum_register + ",";

  Values inputs;
  const auto add_group = [&](llvm::ArrayRef<Value*> words, llvm::Type* type) {
    const char* separator = ", {$";
    for (Value* word : words) {
      text += std::exchange(separator, ", $") + std::to_string(4 + inputs.size());
      constraints += type->isFloatTy() ? "f," : "r,";
      inputs.push_back(b.CreateBitCast(word, type));
    }
    text += "}";
  };
  add_group(left, b.getInt32Ty());
  add_group(right, b.getInt32Ty());
  add_group(sums, sum);
  constraints.pop_back();

  llvm::CallInst* call = emit_pure_assembly(b, llvm::StructType::get(sum, sum, sum, sum),
                                            text + ";", constraints, inputs);
  call->setConvergent();  // or it may sink into a branch that only some units take
  return members_of(b, call);
}

}  // namespace

Values emit_matrix_load(lowering::Builder& builder, ir::MatrixLoadOp op, const Values& operands,
                        Value* unit) {
  lowering::Builder& b = builder;
  const bool is_right = op.getUse() == ir::TileUse::right;
  const bool transposes = is_right != op.getColumnMajor();
  // Eight units give the row addresses of each block. The B operand's blocks are loaded in the
  // order in which an instruction takes them, since those must be neighbours in the register file.
  Value* second = b.CreateAnd(b.CreateLShr(unit, 3), 1);
  Value* third = b.CreateAnd(b.CreateLShr(unit, 4), 1);
  const bool second_is_below = is_right == transposes;
  Value* line = b.CreateAdd(b.CreateAnd(unit, 7), b.CreateShl(second_is_below ? second : third, 3));
  Value* word = b.CreateShl(second_is_below ? third : second, 2);
  const auto narrow = [&](Value* value) { return b.CreateTrunc(value, b.getInt32Ty()); };
  Value* own = b.CreateAdd(b.CreateMul(line, narrow(operands[2])), word);
  const mlir::Type word_type = op.getWords().front().getType();
  Value* address = lowering::address_of(b, lowering::address_of(b, operands[0], word_type, own),
                                        word_type, narrow(operands[1]));

  llvm::CallInst* call =
      b.CreateIntrinsic(transposes ? llvm::Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x4_trans_b16
                                   : llvm::Intrinsic::nvvm_ldmatrix_sync_aligned_m8n8_x4_b16,
                        {address->getType()}, {address});
  call->setConvergent();
  Values words = members_of(b, call);
  if (is_right) std::swap(words[1], words[2]);
  if (word_type.isF32()) {
    for (Value*& bits : words) bits = b.CreateBitCast(bits, b.getFloatTy());
  }
  return words;
}

Values emit_matrix_multiply(lowering::Builder& builder, ir::MatrixMultiplyOp op,
                            const Values& operands, int capability) {
  const llvm::ArrayRef<Value*> all(operands);
  const llvm::ArrayRef<Value*> left = all.take_front(4);
  const llvm::ArrayRef<Value*> right = all.slice(4, 4);
  Values result;
  for (std::size_t half = 0; half < 2; ++half) {
    Values sums(all.slice(8 + (4 * half), 4));
    if (capability >= 80) {
      sums = multiply(builder, op, op.getDepth(), left, {right[half], right[half + 2]}, sums);
    } else {  // Turing's instruction has half the K
      sums = multiply(builder, op, op.getDepth() / 2, left.take_front(2), right[half], sums);
      sums = multiply(builder, op, op.getDepth() / 2, left.take_back(2), right[half + 2], sums);
    }
    result.append(sums);
  }
  return result;
}

}  // namespace cubist::nvptx
