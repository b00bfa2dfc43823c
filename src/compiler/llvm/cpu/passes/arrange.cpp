#include "compiler/llvm/cpu/passes/arrange.hpp"

namespace cubist::cpu {

void arrange(ir::Kernel kernel, const Target& target, std::uint64_t min_streamed_row_bytes) {
  align_loops(kernel);
  split_at_barriers(kernel);
  specialise_interior(kernel);
  stream_outputs(kernel, min_streamed_row_bytes);
  prefetch_ahead(kernel);
  jam_planes(kernel, target);
}

}  // namespace cubist::cpu
