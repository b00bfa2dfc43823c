// The part of AsyncEmitter that emits wgmma.
//
// Matrices in registers are local arrays, which LLVM turns into values. It does not know that wgmma
// is asynchronous, so each wait passes all of them through its operands: nothing that reads or
// overwrites them can then move above it.

#include <bit>
#include <string>

#include <llvm/Support/FormatVariadic.h>
#include <mlir/IR/TypeUtilities.h>

#include "compiler/llvm/lanewise.hpp"
#include "compiler/llvm/nvptx/assembly.hpp"
#include "compiler/llvm/nvptx/async.hpp"

namespace cubist::nvptx {
namespace {

using cubist::detail::PanelShape;
using llvm::Twine;
using llvm::Value;
using lowering::Builder;
using lowering::Values;

/// The K extent of one wgmma, in bytes.
constexpr unsigned step_bytes = 32;

/// A local array as 32-bit registers.
class Registers {
 public:
  Registers(Builder& builder, ir::LocalOp array, Value* address)
      : b_(builder),
        address_(address),
        piece_(lowering::to_llvm(builder.getContext(), array.getElement())),
        pieces_(array.getCount()),
        words_(llvm::FixedVectorType::get(
            piece_->getScalarSizeInBits() == 32 ? piece_->getScalarType() : builder.getInt32Ty(),
            ir::bytes_of(array.getElement()) / 4)) {}

  [[nodiscard]] std::size_t size() const { return pieces_ * words_->getNumElements(); }
  [[nodiscard]] llvm::Type* word() const { return words_->getElementType(); }

  // Whole pieces, as the kernel's own accesses are, so that each becomes one value.
  [[nodiscard]] Values load() const {
    Values values;
    for (std::size_t k = 0; k < pieces_; ++k) {
      Value* piece = b_.CreateBitCast(b_.CreateLoad(piece_, place(k)), words_);
      for (unsigned lane = 0; lane < words_->getNumElements(); ++lane) {
        values.push_back(b_.CreateExtractElement(piece, lane));
      }
    }
    return values;
  }

  /// Takes its values from the front.
  void store(llvm::ArrayRef<Value*>& values) const {
    for (std::size_t k = 0; k < pieces_; ++k) {
      Value* piece = llvm::PoisonValue::get(words_);
      for (unsigned lane = 0; lane < words_->getNumElements(); ++lane) {
        piece = b_.CreateInsertElement(piece, values.consume_front(), lane);
      }
      b_.CreateStore(b_.CreateBitCast(piece, piece_), place(k));
    }
  }

 private:
  [[nodiscard]] Value* place(std::size_t k) const {
    return b_.CreateConstGEP1_32(piece_, address_, k);
  }

  Builder& b_;
  Value* address_;
  llvm::Type* piece_;
  std::size_t pieces_;
  llvm::FixedVectorType* words_;
};

/// A matrix descriptor counts in multiples of 16 bytes. Its low word has the address and the
/// distance between panels; its high word the distance between groups of 8 rows, and the swizzle.
struct Descriptor {
  PanelShape panels;

  [[nodiscard]] unsigned panel_stride() const { return 8U * panels.row_groups * panels.bytes; }

  Value* low(Builder& b, Value* address) const {
    // In a cluster, the address also holds the cube's rank.
    Value* start = b.CreateAnd(b.CreatePtrToInt(address, b.getInt32Ty()), 0x3ffff);
    const unsigned leading = panels.rows_are_depth ? panel_stride() / 16 : 1;
    return b.CreateOr(b.CreateLShr(start, 4), (leading & 0x3fffU) << 16U);
  }

  /// Sets the register `name` to the descriptor of one step, from the first one's low word.
  [[nodiscard]] std::string of_step(const char* name, std::size_t low_operand,
                                    unsigned step) const {
    const unsigned along = step * step_bytes;
    const unsigned offset = panels.rows_are_depth
                                ? step * 16 * panels.bytes
                                : (along / panels.bytes * panel_stride()) + (along % panels.bytes);
    const unsigned swizzle = 8 - std::countr_zero(panels.bytes);
    const unsigned high = (8U * panels.bytes / 16) | (swizzle << 30U);
    return llvm::formatv("\tadd.u32 low, ${0}, {1}; mov.b64 {2}, {{low, {3}};\n", low_operand,
                         offset / 16, name, high);
  }
};

/// The operands are the accumulators, the predicate, B's descriptor, and A.
std::string product_text(ir::WarpgroupMultiplyOp op, std::size_t sums) {
  const cubist::detail::WarpgroupProduct shape = ir::shape_of(op);
  const Type element{ir::element_named(op.getAElement()).value_or(Element::f16)};
  const bool a_is_shared = shape.a.bytes != 0;
  const std::string name =
      llvm::formatv("wgmma.mma_async.sync.aligned.m64n{0}k{1}.{2}.{3}.{4}", 8 * shape.column_groups,
                    step_bytes / element.bytes(), element.is_float() ? "f32" : "s32",
                    ptx_type(op.getAElement()), ptx_type(op.getBElement()));
  std::string modifiers = element.is_float() ? ", 1, 1" : "";
  if (element.bytes() == 2) {
    if (a_is_shared) modifiers += shape.a.rows_are_depth ? ", 1" : ", 0";
    modifiers += shape.b.rows_are_depth ? ", 1" : ", 0";
  }

  std::string text =
      "{ .reg .b64 left, right; .reg .b32 low; .reg .pred always; setp.eq.u32 always, 0, 0;\n"
      "\twgmma.fence.sync.aligned;\n";
  for (unsigned step = 0; step < shape.steps; ++step) {
    text += Descriptor{shape.b}.of_step("right", sums + 1, step);
    if (a_is_shared) text += Descriptor{shape.a}.of_step("left", sums + 2, step);
    text += llvm::formatv(
        "\t{0} {{{1}}, {2}, right, {3}{4};\n", name, operand_list(0, sums),
        a_is_shared ? "left" : "{" + operand_list(sums + 2 + (4 * std::size_t{step}), 4) + "}",
        step == 0 ? operand_list(sums, 1) : "always", modifiers);
  }
  return text + "\twgmma.commit_group.sync.aligned; }";
}

}  // namespace

bool uses_warpgroups(ir::Kernel kernel) {
  const auto visit = [](mlir::Operation* op) {
    auto wait = llvm::dyn_cast<ir::AsyncWaitOp>(op);
    const bool is_one = llvm::isa<ir::WarpgroupMultiplyOp, ir::SetRegistersOp>(op) ||
                        (wait && wait.getKind() == ir::Pending::products);
    return is_one ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
  };
  return kernel.walk(visit).wasInterrupted();
}

void AsyncEmitter::emit(ir::WarpgroupMultiplyOp op) {
  const cubist::detail::WarpgroupProduct shape = ir::shape_of(op);
  const auto registers_of = [&](mlir::Value memory) {
    return Registers(b_, memory.getDefiningOp<ir::LocalOp>(), in(memory));
  };
  Values inputs{in(op.getAccumulates()),
                Descriptor{shape.b}.low(b_, address(op.getB(), op.getBOffset(), 1))};
  if (shape.a.bytes != 0) {
    inputs.push_back(Descriptor{shape.a}.low(b_, address(op.getA(), op.getAOffset(), 1)));
  } else {
    // Every operand but the accumulators is a plain word to the instruction.
    for (Value* word : registers_of(op.getA()).load()) {
      inputs.push_back(b_.CreateBitCast(word, b_.getInt32Ty()));
    }
  }
  const Registers sums = registers_of(op.getSums());
  const std::string text = product_text(op, sums.size());
  // Accumulators that are overwritten need not stay live until here.
  const Values results =
      inputs[0] == b_.getFalse()
          ? emit_assembly(b_, text,
                          {inputs, llvm::SmallVector<llvm::Type*>(sums.size(), sums.word())})
          : emit_assembly(b_, text, {.inputs = inputs, .updated = sums.load()});
  llvm::ArrayRef<Value*> rest = results;
  sums.store(rest);
}

void AsyncEmitter::wait_for_products(ir::AsyncWaitOp op) {
  llvm::SmallVector<Registers> arrays;
  Values values;
  for (mlir::Operation* after = op; after != kernel_; after = after->getParentOp()) {
    for (ir::LocalOp array : after->getBlock()->getOps<ir::LocalOp>()) {
      if (!array->isBeforeInBlock(after) ||
          llvm::none_of(array->getUsers(), llvm::IsaPred<ir::WarpgroupMultiplyOp>)) {
        continue;
      }
      values.append(arrays.emplace_back(b_, array, in(array)).load());
    }
  }
  const Values results = emit_assembly(
      b_, "wgmma.wait_group.sync.aligned " + Twine(op.getPending()) + ";", {.updated = values});
  llvm::ArrayRef<Value*> rest = results;
  for (const Registers& array : arrays) array.store(rest);
}

void AsyncEmitter::emit(ir::StoreMatricesOp op) {
  Values inputs{address(op.getMemory(), op.getIndex(), 16)};
  for (unsigned k = 0; k < 4; ++k) inputs.push_back(b_.CreateExtractElement(in(op.getWords()), k));
  emit_assembly(b_, "stmatrix.sync.aligned.m8n8.x4.shared.b16 [$0], {$1, $2, $3, $4};", {inputs});
}

// `setmaxnreg` needs `.inc` or `.dec`, which depends on the path that the warpgroup took. So the
// count is kept in a variable, which LLVM folds away where all paths agree.
void AsyncEmitter::emit(ir::SetRegistersOp op) {
  if (held_registers_ == nullptr) {
    llvm::AllocaInst* variable = lowering::allocate_on_stack(b_, 4, llvm::Align(4));
    Builder(variable->getParent(), std::next(variable->getIterator()))
        .CreateStore(b_.getInt32(ir::initial_registers(kernel_)), variable);
    held_registers_ = variable;
  }
  Value* count = b_.getInt32(op.getCount());
  const auto change = [&](const char* direction) {
    return emit_assembly(
        b_, Twine("setmaxnreg.") + direction + ".sync.aligned.u32 " + Twine(op.getCount()) + ";");
  };
  lowering::choose(
      b_, b_.CreateICmpULT(count, b_.CreateLoad(count->getType(), held_registers_)),
      [&] { return change("dec"); }, [&] { return change("inc"); });
  b_.CreateStore(count, held_registers_);
}

}  // namespace cubist::nvptx
