#include "backends/cpu/arrange.hpp"

namespace cubist::cpu {

void arrange(ir::Kernel kernel, const Target& target) {
  align_loops(kernel);
  split_at_barriers(kernel);
  specialise_interior(kernel);
  stream_outputs(kernel);
  prefetch_ahead(kernel);
  jam_planes(kernel, target);
}

}  // namespace cubist::cpu
