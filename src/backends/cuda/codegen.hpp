#pragma once

#include <string>

#include "backends/cuda/target.hpp"
#include "ir/kernel.hpp"
#include "trace/dump.hpp"

namespace cubist::cuda {

struct Code {
  std::string ptx;
  std::string entry;  ///< The kernel's name as far as PTX can spell it.
};

/// The kernel's parameters are `hal::ArgumentWords`. Its block is one-dimensional, and all its
/// shared memory is dynamic.
Code generate(ir::Kernel kernel, const Processor& processor, const Dump& dump);

}  // namespace cubist::cuda
