#include <optional>

#include "compiler/analysis/uniformity.hpp"
#include "compiler/ir/location.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::shader {

mlir::FailureOr<bool> widen_plane_barriers(ir::Kernel kernel, const Profile& profile) {
  std::optional<analysis::Uniformity> uniformity;
  ir::BarrierOp left;
  kernel.walk([&](ir::BarrierOp barrier) {
    if (ir::is_cube_barrier(barrier)) return;
    if (!uniformity) uniformity.emplace(kernel);
    if (uniformity->of(barrier->getBlock()) >= ir::Level::cube) {
      barrier.setKind(ir::BarrierKind::storage);
    } else if (!left) {
      left = barrier;
    }
  });
  if (!left || profile.has_plane_barrier) return left != nullptr;
  ir::reject(left.getLoc(), ErrorKind::unsupported)
      << "this " << profile.target.backend
      << " device has no plane barrier, so the whole cube must reach sync_plane()";
  return mlir::failure();
}

}  // namespace cubist::shader
