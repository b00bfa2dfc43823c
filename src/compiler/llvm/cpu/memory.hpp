#pragma once

#include <cstdint>
#include <string>

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/ir/kernel.hpp"
#include "compiler/llvm/cpu/plane.hpp"

namespace cubist::cpu {

/// Emits a plane's arrays, loads, stores and atomics.
///
/// Shared arrays, and local ones that are large or outlive a barrier, lie in the thread's scratch
/// memory. A local array holds each element in varying form, so that it is one vector access.
class Memory {
 public:
  /// `masks_are_free` if the processor masks any access at no cost.
  Memory(Plane& plane, ir::Kernel kernel, llvm::Value* scratch, bool masks_are_free);

  void bind_buffer(mlir::BlockArgument buffer, llvm::Value* address, llvm::Value* length) {
    plane_.bind(buffer, Lanes::uniform(address));
    lengths_[buffer] = length;
  }
  /// Emits `op` if it declares or accesses memory, and says whether it did.
  bool emit(mlir::Operation* op);
  /// The plane that the following operations run for.
  void enter_plane(llvm::Value* number) { plane_number_ = number; }
  /// Before the function returns: non-temporal stores are not ordered with the others.
  void finish_streaming();
  [[nodiscard]] std::uint64_t scratch_bytes() const { return scratch_bytes_; }

 private:
  /// One load or store, for the lanes of `mask`. A store has a value.
  struct Access {
    mlir::Value memory;
    llvm::Value* base;
    mlir::Type element;
    Mask mask;
    llvm::Value* stored;
    bool may_stream = false;
  };

  void declare_local(ir::LocalOp local);
  llvm::Value* base_of(mlir::Value memory);
  llvm::Value* tag(llvm::Instruction* instruction, mlir::Value memory);
  llvm::FixedVectorType* varying_type(mlir::Type element);
  lowering::Values under_guard(mlir::Value guard,
                               llvm::function_ref<lowering::Values(Mask)> access);

  void emit_prefetch(ir::PrefetchOp op);
  void emit_access(mlir::Operation* op, mlir::Value stored);
  lowering::Values access_one_element(Access access, llvm::Value* index, mlir::Value stored);
  lowering::Values access_local(const Access& access, Lanes index);
  lowering::Values access_lanes(const Access& access, mlir::Value index);
  lowering::Values access_run(const Access& access, llvm::Value* first, unsigned stride);
  lowering::Values access_scattered(const Access& access, llvm::Value* indices);
  lowering::Values access_lane_by_lane(const Access& access, llvm::Value* indices);
  lowering::Values gather_or_scatter(const Access& access, llvm::Value* addresses,
                                     llvm::Type* word);

  // In streaming.cpp.
  llvm::Value* is_streamed(mlir::Value buffer, mlir::Type element);
  lowering::Values stream_run(const Access& access, llvm::Value* address, llvm::Value* run,
                              llvm::function_ref<lowering::Values()> otherwise);

  // In atomics.cpp.
  void emit_atomic(mlir::Operation* op);
  llvm::Value* update_element(mlir::Operation* op, llvm::Value* index, const lowering::Values& in);
  llvm::Value* update_run(ir::AtomicOp atomic, Mask mask);
  void update_unrolled(ir::AtomicOp atomic, Mask mask);
  llvm::Value* update_lane_by_lane(mlir::Operation* op, Mask mask);

  Plane& plane_;
  lowering::Builder& b_;
  llvm::Value* scratch_;
  bool masks_are_free_;
  unsigned plane_count_;
  std::uint64_t scratch_bytes_;
  unsigned unrolled_atomics_ = 0;
  llvm::Value* plane_number_ = nullptr;
  llvm::DenseMap<mlir::Value, std::uint64_t> bytes_per_plane_;  ///< Of locals outside `each_plane`.
  llvm::DenseMap<mlir::Value, llvm::Value*> lengths_;
  llvm::SetVector<std::pair<mlir::Value, mlir::Type>> streamed_;
  llvm::MDNode* alias_root_;
  llvm::DenseMap<mlir::Value, llvm::MDNode*> alias_tags_;
};

}  // namespace cubist::cpu
