#pragma once

#include <llvm/ADT/DenseMap.h>

#include "compiler/ir/kernel.hpp"

namespace cubist::analysis {

/// What a kernel does to each of its buffers.
class BufferAccess {
 public:
  struct Use {
    bool reads = false;
    bool writes = false;
    bool is_atomic = false;
  };

  explicit BufferAccess(ir::Kernel kernel);

  /// Through this argument alone.
  [[nodiscard]] Use of(mlir::BlockArgument buffer) const { return uses_.lookup(buffer); }
  /// Whether nothing in the kernel writes this memory, through any argument that overlaps it.
  [[nodiscard]] bool is_invariant(mlir::Value memory) const;
  /// Whether each unit may treat the buffer as its own: no other argument overlaps it, and
  /// nothing in the kernel makes another unit's writes to it visible.
  [[nodiscard]] bool is_exclusive(mlir::BlockArgument buffer) const;

 private:
  struct Group {
    int members = 0;
    bool is_written = false;
  };

  llvm::DenseMap<mlir::Value, Use> uses_;
  llvm::DenseMap<unsigned, Group> groups_;
  bool orders_buffers_ = false;
};

}  // namespace cubist::analysis
