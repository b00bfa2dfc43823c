#include "compiler/llvm/memory.hpp"

#include <algorithm>

#include "compiler/ir/kernel.hpp"

namespace cubist::lowering {
namespace {

llvm::AtomicRMWInst::BinOp update_of(ir::Combiner kind, bool is_float) {
  using enum llvm::AtomicRMWInst::BinOp;
  switch (kind) {
    case ir::Combiner::add: return is_float ? FAdd : Add;
    case ir::Combiner::minimum: return is_float ? FMinimum : Min;
    case ir::Combiner::maximum: return is_float ? FMaximum : Max;
    case ir::Combiner::umin: return UMin;
    case ir::Combiner::umax: return UMax;
    case ir::Combiner::bit_and: return And;
    case ir::Combiner::bit_or: return Or;
    case ir::Combiner::bit_xor: return Xor;
    default: return Xchg;
  }
}

}  // namespace

llvm::Value* address_of(Builder& builder, llvm::Value* base, mlir::Type element,
                        llvm::Value* index) {
  return builder.CreateGEP(llvm::ArrayType::get(builder.getInt8Ty(), ir::bytes_of(element)), base,
                           index);
}

llvm::Align alignment_of(mlir::Value memory, mlir::Type element) {
  return llvm::Align(std::min<std::uint64_t>(ir::alignment_of(memory), ir::bytes_of(element)));
}

llvm::GlobalVariable* emit_table(Builder& builder, ir::TableOp table, unsigned address_space) {
  llvm::Constant* bytes = llvm::ConstantDataArray::get(builder.getContext(), table.getBytes());
  auto* global =
      new llvm::GlobalVariable(*builder.GetInsertBlock()->getModule(), bytes->getType(), true,
                               llvm::GlobalValue::PrivateLinkage, bytes, "table", nullptr,
                               llvm::GlobalValue::NotThreadLocal, address_space);
  global->setAlignment(llvm::Align(ir::alignment_of(table)));
  return global;
}

llvm::AtomicOrdering to_llvm(ir::Order order) {
  using enum llvm::AtomicOrdering;
  static constexpr std::array table{Monotonic, Acquire, Release, AcquireRelease,
                                    SequentiallyConsistent};
  return table[static_cast<std::size_t>(order)];
}

llvm::Value* emit_atomic(Builder& builder, ir::Combiner kind, llvm::Value* address,
                         llvm::Value* value, Ordering ordering) {
  llvm::Type* type = value->getType();
  const llvm::Align alignment(type->getScalarSizeInBits() / 8);
  if (kind == ir::Combiner::load) {
    llvm::LoadInst* load = builder.CreateAlignedLoad(type, address, alignment);
    load->setAtomic(ordering.order, ordering.scope);
    return load;
  }
  if (kind == ir::Combiner::store) {
    builder.CreateAlignedStore(value, address, alignment)
        ->setAtomic(ordering.order, ordering.scope);
    return llvm::Constant::getNullValue(type);
  }
  if (kind == ir::Combiner::exchange)
    value = builder.CreateBitCast(value, builder.getIntNTy(type->getScalarSizeInBits()));
  return builder.CreateBitCast(
      builder.CreateAtomicRMW(update_of(kind, type->isFloatingPointTy()), address, value, alignment,
                              ordering.order, ordering.scope),
      type);
}

llvm::Value* emit_compare_exchange(Builder& builder, llvm::Value* address, llvm::Value* expected,
                                   llvm::Value* desired, Ordering ordering) {
  const llvm::AtomicOrdering on_failure =
      llvm::AtomicCmpXchgInst::getStrongestFailureOrdering(ordering.order);
  return builder.CreateExtractValue(
      builder.CreateAtomicCmpXchg(address, expected, desired, {}, ordering.order, on_failure,
                                  ordering.scope),
      0);
}

}  // namespace cubist::lowering
