#include "compiler/ir/kernel.hpp"

namespace cubist::ir {
namespace {

using mlir::MemoryEffects::EffectInstance;
using mlir::MemoryEffects::Read;
using mlir::MemoryEffects::Write;

/// Arithmetic, branches and loops.
bool is_plain(mlir::Operation* op) {
  return llvm::isa_and_present<mlir::arith::ArithDialect, mlir::math::MathDialect,
                               mlir::scf::SCFDialect>(op->getDialect()) ||
         llvm::isa<mlir::func::FuncOp, mlir::func::ReturnOp>(op);
}

}  // namespace

Facts facts_of(mlir::Operation* op) {
  if (is_plain(op)) return {Agreement::of_operands(), {}, false, false, false, false};
  auto described = llvm::dyn_cast<Described>(op);
  return described ? described.facts() : Facts{};
}

MemoryUse memory_use_of(mlir::OpOperand& memory) {
  mlir::Operation* op = memory.getOwner();
  if (mlir::isMemoryEffectFree(op)) return {};
  const MemoryUse stated{mlir::hasEffect<Read>(op, memory.get()),
                         mlir::hasEffect<Write>(op, memory.get())};
  return stated.reads || stated.writes ? stated : MemoryUse{.reads = true, .writes = true};
}

/// Even a load has a write, to nothing in particular, so that two are never merged.
void AtomicOp::getEffects(llvm::SmallVectorImpl<EffectInstance>& effects) {
  if (getKind() != Combiner::store) effects.emplace_back(Read::get(), &getMemoryMutable());
  if (getKind() != Combiner::load) effects.emplace_back(Write::get(), &getMemoryMutable());
  effects.emplace_back(Write::get());
}

void CallOp::getEffects(llvm::SmallVectorImpl<EffectInstance>& effects) {
  if (getIsPure()) return;
  effects.emplace_back(Read::get());
  effects.emplace_back(Write::get());
}

mlir::Speculation::Speculatability CallOp::getSpeculatability() {
  return getIsPure() ? mlir::Speculation::Speculatable : mlir::Speculation::NotSpeculatable;
}

}  // namespace cubist::ir
