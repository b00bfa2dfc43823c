// x86's and Arm's instructions for products of narrow numbers.

#include "compiler/llvm/cpu/products.hpp"

#include <array>
#include <bit>

#include <llvm/IR/IntrinsicsAArch64.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

#include "compiler/ir/kernel.hpp"
#include "trace/record/matrix_tile.hpp"

namespace cubist::cpu {
namespace {

using llvm::Value;
using namespace llvm::Intrinsic;

constexpr int tile_rows = 16;
constexpr int tile_row_bytes = 64;
constexpr int tile_registers = 8;

/// `ids` are for 128, 256 and 512 bits.
Value* call_for_width(Plane& plane, const std::array<ID, 3>& ids, llvm::ArrayRef<Value*> words) {
  llvm::Function* function = getOrInsertDeclaration(plane.b.GetInsertBlock()->getModule(),
                                                    ids.at(llvm::Log2_32(plane.size) - 2));
  lowering::Values arguments;
  for (const auto [word, parameter] : llvm::zip_equal(words, function->args()))
    arguments.push_back(plane.b.CreateBitCast(word, parameter.getType()));
  return plane.b.CreateCall(function, arguments);
}

Value* neon_dot(lowering::Builder& builder, std::optional<Element> element, Value* sum, Value* a,
                Value* b) {
  const bool is_float = element == Element::bf16;
  llvm::Type* parts = is_float ? llvm::FixedVectorType::get(builder.getBFloatTy(), 8)
                               : llvm::FixedVectorType::get(builder.getInt8Ty(), 16);
  const ID id = is_float                 ? aarch64_neon_bfdot
                : element == Element::i8 ? aarch64_neon_sdot
                                         : aarch64_neon_udot;
  return builder.CreateIntrinsic(
      id, {sum->getType(), parts},
      {sum, builder.CreateBitCast(a, parts), builder.CreateBitCast(b, parts)});
}

Value* packed_dot(Plane& plane, ir::PackedDotOp op) {
  Value* sum = plane.spread(plane[op.getSum()]);
  Value* a = plane.spread(plane[op.getA()]);
  Value* b = plane.spread(plane[op.getB()]);
  const std::optional<Element> element = ir::element_named(op.getElement());
  if (plane.b.GetInsertBlock()->getModule()->getTargetTriple().isAArch64())
    return neon_dot(plane.b, element, sum, a, b);
  if (element == Element::bf16) {
    return call_for_width(
        plane,
        {x86_avx512bf16_dpbf16ps_128, x86_avx512bf16_dpbf16ps_256, x86_avx512bf16_dpbf16ps_512},
        {sum, a, b});
  }
  if (element == Element::i16) {
    return plane.b.CreateAdd(
        sum, call_for_width(plane, {x86_sse2_pmadd_wd, x86_avx2_pmadd_wd, x86_avx512_pmaddw_d_512},
                            {a, b}));
  }
  if (element == Element::u8) std::swap(a, b);  // the unsigned bytes come first
  return call_for_width(plane,
                        {x86_avx512_vpdpbusd_128, x86_avx512_vpdpbusd_256, x86_avx512_vpdpbusd_512},
                        {sum, a, b});
}

/// Registers 0 to 3 hold the sums, 4 and 5 those of `a`, and 6 and 7 those of `b`.
class BlockProduct {
 public:
  BlockProduct(Plane& plane, ir::BlockProductOp op)
      : b_(plane.b),
        shape_(std::bit_cast<detail::BlockImmediate>(op.getShape())),
        strides_(op.getStrides()) {
    for (const unsigned k : {sums, left, right}) {
      starts_[k] = b_.CreatePtrAdd(
          plane[op->getOperand(2 * k)].value,
          b_.CreateZExt(plane.first(plane[op->getOperand((2 * k) + 1)]), b_.getInt64Ty()));
    }
  }

  void emit() {
    for_each_sum([&](int row, int column) {
      shape_.accumulates != 0 ? move(x86_tileloadd64, (2 * row) + column, sums, row, column)
                              : call(x86_tilezero, {(2 * row) + column});
    });
    const ID multiply = shape_.operand == Element::bf16 ? x86_tdpbf16ps
                        : shape_.operand == Element::i8 ? x86_tdpbssd
                                                        : x86_tdpbuud;
    for (int step = 0; std::cmp_less(step, shape_.depth); ++step) {
      for_each_sum([&](int row, int column) {
        // The caller reuses the panel of `b`, so `a` is hinted not to displace it from L1.
        if (column == 0) move(x86_tileloaddt164, 4 + row, left, row, step);
        if (row == 0) move(x86_tileloadd64, 6 + column, right, step, column);
        call(multiply, {(2 * row) + column, 4 + row, 6 + column});
      });
    }
    for_each_sum([&](int row, int column) {
      move(x86_tilestored64, (2 * row) + column, sums, row, column);
    });
  }

 private:
  enum Block : std::uint8_t { sums, left, right };

  void for_each_sum(llvm::function_ref<void(int row, int column)> visit) const {
    for (int k = 0; k < shape_.rows * shape_.columns; ++k)
      visit(k / shape_.columns, k % shape_.columns);
  }

  void call(ID id, llvm::ArrayRef<int> registers) {
    b_.CreateIntrinsic(
        id, llvm::map_to_vector(registers, [&](int tile) -> Value* { return b_.getInt8(tile); }));
  }

  void move(ID id, int tile, Block block, std::int64_t down, std::int64_t across) {
    const std::int64_t offset = (down * tile_rows * strides_[block]) + (across * tile_row_bytes);
    b_.CreateIntrinsic(id, {b_.getInt8(tile), b_.CreatePtrAdd(starts_[block], b_.getInt64(offset)),
                            b_.getInt64(strides_[block])});
  }

  lowering::Builder& b_;
  detail::BlockImmediate shape_;
  llvm::ArrayRef<std::int64_t> strides_;
  std::array<Value*, 3> starts_{};
};

}  // namespace

bool emit_product(Plane& plane, mlir::Operation* op) {
  if (auto dot = llvm::dyn_cast<ir::PackedDotOp>(op)) {
    plane.bind(dot, Lanes::varying(packed_dot(plane, dot)));
  } else if (auto block = llvm::dyn_cast<ir::BlockProductOp>(op)) {
    BlockProduct(plane, block).emit();
  } else {
    return false;
  }
  return true;
}

void configure_amx(llvm::Function& function) {
  llvm::Module* module = function.getParent();
  if (getDeclarationIfExists(module, x86_tilestored64) == nullptr) return;
  std::array<std::uint8_t, 64> configuration{1};  // the palette
  for (int tile = 0; tile < tile_registers; ++tile) {
    configuration[16 + (2 * tile)] = tile_row_bytes;
    configuration[48 + tile] = tile_rows;
  }
  lowering::Builder b(&*function.front().getFirstNonPHIOrDbgOrAlloca());
  llvm::Constant* bytes = llvm::ConstantDataVector::get(b.getContext(), configuration);
  Value* slot = lowering::allocate_on_stack(b, configuration.size(), llvm::Align(64));
  b.CreateStore(bytes, slot);
  b.CreateIntrinsic(x86_ldtilecfg, {slot});
  for (llvm::BasicBlock& block : function) {
    if (!llvm::isa<llvm::ReturnInst>(block.getTerminator())) continue;
    b.SetInsertPoint(block.getTerminator());
    b.CreateIntrinsic(x86_tilerelease, {});
  }
}

}  // namespace cubist::cpu
