#pragma once

// The operations of ir/async.td as PTX.

#include <optional>
#include <vector>

#include "compiler/ir/async.hpp"
#include "compiler/llvm/simt/architecture.hpp"

namespace cubist::nvptx {

using simt::ValueMap;

/// The tensors of a kernel's TMA copies, each once. The launch passes a tensor map for each.
std::vector<trace::BoxTensor> box_tensors_of(ir::Kernel kernel);

/// Whether the kernel has instructions that only `sm_90a` takes.
bool uses_warpgroups(ir::Kernel kernel);

/// Whether the kernel uses programmatic dependent launch (PDL), and so may start while the previous
/// one still runs. It then sets up its barriers, and waits for that kernel before anything else.
/// Kernels that use warpgroups need not ask: they are persistent, with one cube per SM, so it
/// always pays.
inline bool starts_early(ir::Kernel kernel) {
  return kernel->hasAttr(ir::starts_early_attribute) || uses_warpgroups(kernel);
}

class AsyncEmitter {
 public:
  /// The function's last parameters are the tensor maps.
  AsyncEmitter(lowering::Builder& builder, ir::Kernel kernel, const ValueMap& values);

  void begin_function();
  /// Takes every operation in turn. Gives nothing for one of another kind.
  std::optional<lowering::Values> emit(mlir::Operation* op);

 private:
  [[nodiscard]] llvm::Value* in(mlir::Value value) const { return values_.at(value); }
  llvm::Value* address(mlir::Value memory, mlir::Value index, std::uint64_t bytes);
  llvm::Value* remote(llvm::Value* address, mlir::Value rank);
  llvm::Value* tensor_map(std::size_t number);
  llvm::Value* tensor_map(mlir::Operation* box_copy);
  llvm::Value* box_address(mlir::Value memory, mlir::Value offset);
  lowering::Values corner_of(mlir::ValueRange coordinates, unsigned element_bytes, bool stores);
  llvm::Value* lost_bytes_flag();
  void in_first_unit(llvm::function_ref<void()> body);

  void emit(ir::CopyAsyncOp op);
  void emit(ir::AsyncCommitOp op);
  void emit(ir::AsyncWaitOp op);
  void emit(ir::AsyncFenceOp op);
  void emit(ir::InitBarriersOp op);
  void emit(ir::ArriveOp op);
  void emit(ir::RemoteArriveOp op);
  void emit(ir::AwaitPhaseOp op);
  void emit(ir::NamedBarrierOp op);
  void emit(ir::LoadBoxOp op);
  lowering::Values emit_checked(ir::LoadBoxOp op);
  void count_bytes_of(ir::LoadBoxOp dropped);
  void emit(ir::StoreBoxOp op);
  void emit(ir::ClusterBarrierOp op);
  void emit(ir::RemoteStoreOp op);
  lowering::Values emit_remote_load(ir::RemoteLoadOp op);
  lowering::Values emit_inline(ir::InlinePtxOp op);

  // In warpgroup.cpp.
  void emit(ir::WarpgroupMultiplyOp op);
  void emit(ir::StoreMatricesOp op);
  void emit(ir::SetRegistersOp op);
  void wait_for_products(ir::AsyncWaitOp op);

  lowering::Builder& b_;
  ir::Kernel kernel_;
  const ValueMap& values_;
  std::vector<trace::BoxTensor> tensors_;
  bool may_drop_loads_;  ///< Whether a TMA load has a bounds check.
  /// Under PDL, the first operation that must wait for the previous kernel.
  mlir::Operation* first_dependent_ = nullptr;
  llvm::Value* held_registers_ = nullptr;  ///< The address of their count.
};

}  // namespace cubist::nvptx
