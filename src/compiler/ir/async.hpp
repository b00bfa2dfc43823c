#pragma once

// What the backends read from the operations of async.td.

#include <bit>
#include <cstdint>

#include "compiler/ir/kernel.hpp"
#include "trace/record/box_tensor.hpp"

namespace cubist::ir {

/// Of a `cubist.load_box` or a `cubist.store_box`.
trace::BoxTensor box_tensor_of(mlir::Operation* box_copy);

inline cubist::detail::WarpgroupProduct shape_of(WarpgroupMultiplyOp product) {
  return std::bit_cast<cubist::detail::WarpgroupProduct>(product.getShape());
}

/// The registers that each unit starts with, in a kernel that uses `setmaxnreg`.
unsigned initial_registers(Kernel kernel);

}  // namespace cubist::ir
