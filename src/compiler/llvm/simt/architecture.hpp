#pragma once

// What differs between the GPUs that LLVM compiles for, one thread at a time.

#include <optional>

#include <llvm/ADT/DenseMap.h>

#include "compiler/ir/kernel.hpp"
#include "compiler/llvm/flow.hpp"
#include "compiler/llvm/memory.hpp"

namespace cubist::simt {

using ValueMap = llvm::DenseMap<mlir::Value, llvm::Value*>;

struct Plane;

/// Serves one kernel. A mask is an integer with a bit for each unit of a plane.
class Architecture {
 public:
  struct Traits {
    unsigned global_space;
    unsigned shared_space;
    llvm::StringRef cube_scope;  ///< The names of LLVM's synchronisation scopes.
    llvm::StringRef device_scope;
    /// Whether a load from a buffer that nothing writes may move to the start of the kernel.
    bool may_hoist_loads;
  };

  Architecture(llvm::Function* entry, Traits own)
      : traits(own), b(llvm::BasicBlock::Create(entry->getContext(), "", entry)) {}
  virtual ~Architecture() = default;

  const Traits traits;
  // The walker's state, which `emit` shares.
  lowering::Builder b;
  ValueMap values;

  /// Positions in the cube and in this part of the grid, as `i32`.
  virtual llvm::Value* unit() = 0;
  virtual llvm::Value* cube(unsigned axis) = 0;

  virtual void sync_cube() = 0;
  virtual void sync_plane(llvm::Value* mask) = 0;
  virtual llvm::Value* ballot(llvm::Value* mask, llvm::Value* condition) = 0;
  /// An `i32` from an active lane: the one at `source`, or at this one's number xor `distance`.
  virtual llvm::Value* shuffle(llvm::Value* mask, llvm::Value* word, llvm::Value* source) = 0;
  virtual llvm::Value* butterfly(llvm::Value* mask, llvm::Value* word, unsigned distance) = 0;

  /// The same value, made opaque to LLVM.
  virtual llvm::Value* opaque(llvm::Value* value) = 0;

  /// A `cubist.atomic` or a `cubist.compare_exchange` whose guard holds.
  virtual llvm::Value* atomic(ir::Access op, llvm::Value* address, lowering::Ordering ordering);

  /// Before the kernel's first operation.
  virtual void begin_kernel(const Plane& /*plane*/) {}
  /// Is called for every operation in turn, and gives nothing for those that it leaves to the
  /// walker.
  virtual std::optional<lowering::Values> emit(mlir::Operation* op,
                                               const lowering::Values& operands,
                                               const Plane& plane) = 0;
};

}  // namespace cubist::simt
