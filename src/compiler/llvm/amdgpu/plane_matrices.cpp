#include "compiler/llvm/amdgpu/plane_matrices.hpp"

#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "compiler/llvm/amdgpu/pins.hpp"
#include "compiler/llvm/lanewise.hpp"

namespace cubist::amdgpu {
namespace {

using llvm::Value;
using lowering::Builder;
using lowering::Values;
using Words = llvm::ArrayRef<Value*>;

constexpr unsigned word_bytes = 4;

Value* joined(Builder& b, Words parts) {
  Value* vector =
      llvm::PoisonValue::get(llvm::FixedVectorType::get(parts[0]->getType(), parts.size()));
  for (const auto [k, part] : llvm::enumerate(parts))
    vector = b.CreateInsertElement(vector, part, k);
  return vector;
}

Values split(Builder& b, Value* vector, llvm::Type* part) {
  const unsigned count =
      vector->getType()->getPrimitiveSizeInBits() / part->getPrimitiveSizeInBits();
  vector = b.CreateBitCast(vector, llvm::FixedVectorType::get(part, count));
  return llvm::map_to_vector<4>(llvm::seq(count),
                                [&](unsigned k) { return b.CreateExtractElement(vector, k); });
}

/// Where a unit's elements of a tile lie in memory: one vector, or else each by itself.
struct Pieces {
  llvm::Type* type;
  llvm::Align alignment;
  Values addresses;
};

template <class Access>
Pieces pieces_of(Builder& b, Access op, const Values& operands, const MatrixLayouts& layouts,
                 Value* lane) {
  const bool is_right = op.getUse() == ir::TileUse::right;
  const unsigned count = op.getRows() * op.getColumns() / layouts.plane_size;
  const unsigned words = op.getWords().size();
  const unsigned bytes = words * word_bytes / count;

  // Offsets count bytes, and have the width of `Index`.
  llvm::Type* index = operands[1]->getType();
  const auto number = [&](unsigned value) { return llvm::ConstantInt::get(index, value); };
  lane = b.CreateZExt(lane, index);
  Value* stride = b.CreateMul(b.CreateZExtOrTrunc(operands[2], index), number(word_bytes));
  const bool lines_are_dense = is_right == op.getColumnMajor();
  Value* across = lines_are_dense ? stride : number(bytes);
  Value* along = lines_are_dense ? number(bytes) : stride;
  Value* line = b.CreateURem(lane, number(tile_size));
  if (is_right && layouts.interleaves_accumulators)
    line = b.CreateAdd(b.CreateLShr(line, 1),
                       b.CreateMul(b.CreateAnd(line, 1), number(tile_size / 2)));
  Value* first = b.CreateMul(b.CreateUDiv(lane, number(tile_size)), number(count));
  // The unit's part comes first, so that tiles differ by an instruction's constant offset.
  Value* own = b.CreateInBoundsPtrAdd(
      operands[0], b.CreateAdd(b.CreateMul(line, across), b.CreateMul(first, along)));
  Value* start = b.CreateInBoundsPtrAdd(own, b.CreateMul(operands[1], number(word_bytes)));

  if (lines_are_dense) {
    return {llvm::FixedVectorType::get(b.getInt32Ty(), words),
            llvm::Align(std::min(16U, words * word_bytes)),
            {start}};
  }
  Pieces pieces{b.getIntNTy(8 * bytes), llvm::Align(bytes), {}};
  for (unsigned element = 0; element < count; ++element) {
    pieces.addresses.push_back(b.CreateInBoundsPtrAdd(start, b.CreateMul(along, number(element))));
  }
  return pieces;
}

/// The whole line of each unit: each instruction's words from the lower half of the plane, and then
/// those from the upper.
Values duplicated(Builder& b, Words own, unsigned count, Value* lane) {
  Value* is_lower = b.CreateICmpULT(lane, b.getInt32(tile_size));
  Values all(2 * own.size());
  for (const auto [k, word] : llvm::enumerate(own)) {
    // The two constants name the same place in the other half for each of 16 lanes.
    Value* other =
        b.CreateIntrinsic(word->getType(), llvm::Intrinsic::amdgcn_permlanex16,
                          {llvm::PoisonValue::get(word->getType()), word, b.getInt32(0x7654'3210),
                           b.getInt32(0xFEDC'BA98), b.getFalse(), b.getTrue()});
    const std::size_t place = (k / count * 2 * count) + (k % count);
    all[place] = b.CreateSelect(is_lower, word, other);
    all[place + count] = b.CreateSelect(is_lower, other, word);
  }
  return all;
}

/// LLVM has one intrinsic for each MFMA, and an overloaded one for the WMMAs of all generations.
bool is_wmma(llvm::Intrinsic::ID id) { return llvm::Intrinsic::isOverloaded(id); }

struct Operand {
  Words words;
  bool is_unsigned = false;
};

/// One instruction, with the operands swapped.
Value* issue(Builder& b, llvm::Intrinsic::ID id, Operand left, Operand right, Value* sums) {
  namespace Intrinsic = llvm::Intrinsic;  // NOLINT(readability-identifier-naming)
  Value* first = joined(b, right.words);
  Value* second = joined(b, left.words);
  const auto retype = [&](llvm::Type* type) {
    first = b.CreateBitCast(first, type);
    second = b.CreateBitCast(second, type);
  };
  if (!is_wmma(id)) {  // MFMA, without any of its broadcasts
    retype(Intrinsic::getType(b.getContext(), id)->getParamType(0));
    Value* none = b.getInt32(0);
    return b.CreateIntrinsic(id, {first, second, sums, none, none, none});
  }
  if (id == Intrinsic::amdgcn_wmma_i32_16x16x16_iu8) {
    Value* saturates = b.getFalse();
    return b.CreateIntrinsic(sums->getType(), id,
                             {b.getInt1(!right.is_unsigned), first, b.getInt1(!left.is_unsigned),
                              second, sums, saturates});
  }
  retype(llvm::FixedVectorType::get(
      id == Intrinsic::amdgcn_wmma_f32_16x16x16_f16 ? b.getHalfTy() : b.getInt16Ty(),
      2 * left.words.size()));
  return b.CreateIntrinsic(sums->getType(), id, {first, second, sums});
}

Value* multiply(Builder& b, MatrixInstruction instruction, Operand left, Operand right,
                Value* sums) {
  const bool has_signed_bytes_only = !is_wmma(instruction.intrinsic);
  if (has_signed_bytes_only && (left.is_unsigned || right.is_unsigned)) {
    // An unsigned byte is its low seven bits, less its top bit taken as signed.
    Operand& bytes = left.is_unsigned ? left : right;
    const Words whole = bytes.words;
    const auto add_product = [&](std::uint32_t mask, Value* to) {
      const Values part =
          llvm::map_to_vector<4>(whole, [&](Value* word) { return b.CreateAnd(word, mask); });
      bytes = {part};
      return multiply(b, instruction, left, right, to);
    };
    Value* low = add_product(0x7F7F7F7F, sums);
    return b.CreateSub(low, add_product(0x80808080, llvm::Constant::getNullValue(sums->getType())));
  }
  const unsigned count = instruction.operand_words;
  for (std::size_t first = 0; first < left.words.size(); first += count) {
    sums = issue(b, instruction.intrinsic, {left.words.slice(first, count), left.is_unsigned},
                 {right.words.slice(first, count), right.is_unsigned}, sums);
  }
  return sums;
}

}  // namespace

Values emit_matrix_load(Builder& builder, ir::MatrixLoadOp op, const Values& operands,
                        const MatrixLayouts& layouts, Value* lane) {
  const Pieces pieces = pieces_of(builder, op, operands, layouts, lane);
  const Values loaded = llvm::map_to_vector<4>(pieces.addresses, [&](Value* address) -> Value* {
    return builder.CreateAlignedLoad(pieces.type, address, pieces.alignment);
  });
  return split(builder, loaded.size() == 1 ? loaded[0] : joined(builder, loaded),
               lowering::to_llvm(builder.getContext(), op.getWords().front().getType()));
}

void emit_matrix_store(Builder& builder, ir::MatrixStoreOp op, const Values& operands,
                       const MatrixLayouts& layouts, Value* lane) {
  const Pieces pieces = pieces_of(builder, op, operands, layouts, lane);
  Value* all = joined(builder, Words(operands).take_back(op.getWords().size()));
  const Values parts =
      pieces.addresses.size() == 1 ? Values{all} : split(builder, all, pieces.type);
  for (const auto [part, address] : llvm::zip_equal(parts, pieces.addresses))
    builder.CreateAlignedStore(part, address, pieces.alignment);
}

Values emit_matrix_multiply(Builder& builder, ir::MatrixMultiplyOp op, const Values& operands,
                            const MatrixLayouts& layouts, Value* lane, Workarounds workarounds) {
  const llvm::StringRef element = op.getLeftElement();
  MatrixInstruction instruction = element == "F16"    ? layouts.f16
                                  : element == "BF16" ? layouts.bf16
                                                      : layouts.int8;
  const std::size_t count = op.getLeft().size();
  const Words all(operands);
  Values left(all.take_front(count));
  Values right(all.slice(count, count));
  if (layouts.duplicates_operands) {
    left = duplicated(builder, left, instruction.operand_words, lane);
    right = duplicated(builder, right, instruction.operand_words, lane);
    instruction.operand_words *= 2;
  }
  Value* sums =
      multiply(builder, instruction, {left, element == "U8"}, {right, op.getRightElement() == "U8"},
               joined(builder, all.drop_front(2 * count)));
  if (is_wmma(instruction.intrinsic) && workarounds.has(Workaround::pin_matrix_products))
    sums = pin(builder, sums);
  // LLVM would load the operands of many products at once, and spill.
  if (!layouts.has_accumulator_registers)
    builder.CreateIntrinsic(llvm::Intrinsic::amdgcn_sched_barrier, {builder.getInt32(0)});
  return split(builder, sums, all.back()->getType());
}

}  // namespace cubist::amdgpu
