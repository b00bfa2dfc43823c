#include "compiler/llvm/cpu/passes/arrange.hpp"

namespace cubist::cpu {

void arrange(ir::Kernel kernel, const Processor& processor) {
  align_loops(kernel);
  split_at_barriers(kernel);
  specialise_interior(kernel);
  stream_outputs(kernel, processor);
  prefetch_ahead(kernel);
  jam_planes(kernel, processor.target);
}

}  // namespace cubist::cpu
