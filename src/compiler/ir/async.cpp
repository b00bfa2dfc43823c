#include "compiler/ir/async.hpp"

#include <algorithm>

namespace cubist::ir {
namespace {

template <class BoxOp>
trace::BoxTensor describe(BoxOp op) {
  auto kernel = op->template getParentOfType<Kernel>();
  const auto is_buffer = [](mlir::Value value) { return llvm::isa<MemoryType>(value.getType()); };
  const unsigned first_scalar = kernel.getArguments().take_while(is_buffer).size();
  const auto number = [&](mlir::Value value) -> trace::BoxTensor::Number {
    if (const auto constant = constant_integer(value))
      return {static_cast<std::uint32_t>(*constant)};
    return {llvm::cast<mlir::BlockArgument>(value).getArgNumber() - first_scalar, 1};
  };
  trace::BoxTensor tensor{.buffer = llvm::cast<mlir::BlockArgument>(op.getBuffer()).getArgNumber(),
                          .is_stored = std::is_same_v<BoxOp, StoreBoxOp>,
                          .rank = static_cast<std::uint32_t>(op.getBox().size()),
                          .element_bytes = op.getElementBytes(),
                          .swizzle_bytes = op.getSwizzleBytes()};
  llvm::copy(op.getBox(), tensor.box.begin());
  llvm::transform(op.getExtents(), tensor.extents.begin(), number);
  llvm::transform(op.getStrides(), tensor.strides.begin(), number);
  return tensor;
}

}  // namespace

trace::BoxTensor box_tensor_of(mlir::Operation* box_copy) {
  auto load = llvm::dyn_cast<LoadBoxOp>(box_copy);
  return load ? describe(load) : describe(llvm::cast<StoreBoxOp>(box_copy));
}

unsigned initial_registers(Kernel kernel) {
  return std::min(65'536 / units_of(kernel), 255U) / 8 * 8;
}

}  // namespace cubist::ir
