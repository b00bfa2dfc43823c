#pragma once

#include <map>

#include "compiler/analysis/buffer_access.hpp"
#include "compiler/shader/spirv/arguments.hpp"

namespace cubist::spirv {

/// Writes arrays, accesses, atomics and barriers, in the Vulkan memory model.
class Memories {
 public:
  Memories(Writer& writer, ir::Kernel kernel, const Arguments& arguments);

  /// At the start of each function.
  void enter_function();
  void declare(ir::LocalOp array);
  /// A load, a store, an atomic or a compare-exchange. The memory's own operand is ignored.
  Values access(ir::Access op, const Values& operands);
  void fence(ir::SyncScope scope, ir::Order order);
  void barrier(ir::BarrierKind kind);

  /// A pointer, with the memory operands for a load or a store through it.
  struct Place {
    Id pointer;
    mlir::Type type;  ///< May differ from the access's as floats do from integers.
    Words operands;
  };
  Place locate(mlir::Value memory, Value index, mlir::Type type);

 private:
  Place in_buffer(mlir::Value memory, Value index, mlir::Type type);
  Place in_shared(ir::SharedOp array, Value index, mlir::Type type);
  Id block_of(Id array, mlir::Type element, std::uint64_t offset);

  Values unguarded(ir::Access op, const Values& in);
  Value atomic(ir::AtomicOp op, Id pointer, Value value);
  /// Calls `access` with a scope and relaxed semantics, between the fences that `order` needs.
  Value in_order(ir::SyncScope scope, ir::Order order,
                 llvm::function_ref<Value(Value, Value)> access);

  Writer& w_;
  ir::Kernel kernel_;
  const Arguments& arguments_;
  analysis::BufferAccess access_;
  bool aliases_shared_;
  /// Added to each index of a buffer where the driver must not know that it is uniform.
  Value divergent_zero_;
  llvm::DenseMap<mlir::Value, Id> locals_;
  /// For each memory and type: a shared variable, or a buffer's block type.
  llvm::DenseMap<std::pair<mlir::Value, mlir::Type>, Id> views_;
};

}  // namespace cubist::spirv
