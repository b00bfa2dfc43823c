#pragma once

#include <string>
#include <vector>

#include "base/dump.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/llvm/nvptx/target.hpp"
#include "trace/record/box_tensor.hpp"

namespace cubist::nvptx {

struct Code {
  std::string ptx;
  std::string entry;  ///< The kernel's name as far as PTX can spell it.
  std::vector<trace::BoxTensor> box_tensors;
};

/// The kernel's parameters are `abi::Words`, then a tensor map for each of `box_tensors`.
/// Its block is one-dimensional, and all its shared memory is dynamic.
Code generate(ir::Kernel kernel, const Processor& processor, const Dump& dump);

}  // namespace cubist::nvptx
