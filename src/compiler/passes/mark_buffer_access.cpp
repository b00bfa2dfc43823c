#include <array>

#include "compiler/analysis/buffer_access.hpp"
#include "compiler/passes/passes.hpp"

namespace cubist::passes {

void mark_buffer_access(ir::Kernel kernel) {
  static constexpr std::array names{"none", "read", "write", "read_write"};
  const analysis::BufferAccess access(kernel);
  for (const mlir::BlockArgument buffer : kernel.getArguments()) {
    if (!llvm::isa<ir::MemoryType>(buffer.getType())) continue;
    const analysis::BufferAccess::Use use = access.of(buffer);
    kernel.setArgAttr(buffer.getArgNumber(), "cubist.access",
                      mlir::StringAttr::get(kernel.getContext(),
                                            names[(use.reads ? 1 : 0) + (use.writes ? 2 : 0)]));
  }
}

}  // namespace cubist::passes
