#include "compiler/ir/regroup.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::shader {
namespace {

namespace arith = mlir::arith;
using mlir::Value;

void split(ir::Builder& b, ir::Access access, unsigned piece_bytes) {
  b.stand_before(access);
  const mlir::Type piece = b.getIntegerType(8 * piece_bytes);
  const std::uint64_t count = ir::bytes_of(access.getAccessedType()) / piece_bytes;
  const Value first =
      b.make<arith::MulIOp>(access.getIndex(), b.constant_like(access.getIndex(), count));
  const auto index = [&](std::uint64_t k) -> Value {
    return b.make<arith::AddIOp>(first, b.constant_like(first, k));
  };
  if (auto store = llvm::dyn_cast<ir::StoreOp>(*access)) {
    for (const auto [k, part] : llvm::enumerate(ir::regroup(b, store.getValue(), piece)))
      b.make<ir::StoreOp>(access.getMemory(), index(k), access.getGuard(), part);
  } else {
    llvm::SmallVector<Value> parts;
    for (std::uint64_t k = 0; k < count; ++k)
      parts.push_back(b.make<ir::LoadOp>(piece, access.getMemory(), index(k), access.getGuard()));
    access->replaceAllUsesWith(ir::regroup(b, parts, access.getAccessedType()));
  }
  access->erase();
}

}  // namespace

void split_misaligned_lanes(ir::Function function) {
  ir::Builder b(function);
  function.walk([&](ir::Access access) {
    const unsigned alignment = ir::alignment_of(access.getMemory());
    if (llvm::isa<ir::LoadOp, ir::StoreOp>(*access) &&
        ir::width_of(access.getAccessedType()) > 8 * alignment) {
      split(b, access, alignment);
    }
  });
}

}  // namespace cubist::shader
