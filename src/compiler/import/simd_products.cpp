// The part of Operations that imports what simd_products.td defines.

#include "compiler/import/operations.hpp"

namespace cubist::ir {

bool Operations::import_simd_product(trace::OpId id) {
  using trace::Op;
  const trace::Operation& operation = record_[id];
  if (operation.op == Op::packed_dot) {
    const mlir::Value sum = read(operand(id, 0));
    const mlir::Value a = read(operand(id, 1));
    define(id, b_.make<PackedDotOp>(sum, a, read(operand(id, 2)),
                                    Type{static_cast<Element>(operation.immediate)}.name()));
  } else if (operation.op == Op::block_product) {
    llvm::SmallVector<Address> blocks;
    llvm::SmallVector<std::int64_t> strides;
    for (const std::size_t k : {0, 2, 4}) {
      blocks.push_back(start_of(id, operand(id, k), 0));
      strides.push_back(
          static_cast<std::int64_t>(constant_integer(read(operand(id, k + 1))).value_or(0)));
    }
    b_.make<BlockProductOp>(blocks[0].memory, blocks[0].index, blocks[1].memory, blocks[1].index,
                            blocks[2].memory, blocks[2].index, strides, operation.immediate);
  } else if (operation.op == Op::prefetch) {
    const Address place = address_of(operand(id, 0));
    b_.make<PrefetchOp>(place.memory, place.index, type_of(record_[operand(id, 0)].type));
  } else {
    return false;
  }
  return true;
}

}  // namespace cubist::ir
