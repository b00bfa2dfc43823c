#include <optional>
#include <vector>

#include "analysis/uniformity.hpp"
#include "ir/location.hpp"
#include "passes/passes.hpp"

namespace cubist::passes {

mlir::LogicalResult verify_whole_planes(ir::Kernel kernel) {
  std::vector<mlir::Operation*> marks;
  kernel.walk([&](ir::WholePlaneOp mark) { marks.push_back(mark); });
  if (marks.empty()) return mlir::success();
  if (ir::units_of(kernel) % ir::plane_size_of(kernel) != 0) {
    return ir::reject(marks.front()->getLoc(), ErrorKind::invalid_kernel)
           << "a PlaneMatrix needs a cube of whole planes, but the cube has "
           << ir::units_of(kernel) << " units and a plane " << ir::plane_size_of(kernel);
  }

  std::optional<analysis::Uniformity> uniformity;
  for (mlir::Operation* mark : marks) {
    mlir::Operation* fork = mark->getParentOp();
    if (fork == kernel) continue;
    if (!uniformity) uniformity.emplace(kernel);
    if (uniformity->of(mark->getBlock()) >= ir::Level::plane) continue;
    while (uniformity->of(fork->getBlock()) < ir::Level::plane) fork = fork->getParentOp();
    mlir::InFlightDiagnostic error = ir::reject(mark->getLoc(), ErrorKind::invalid_kernel);
    error << "this operation on a PlaneMatrix is not reached by every unit of the plane";
    error.attachNote(fork->getLoc())
        << "because the units of a plane may disagree on this "
        << ir::name_at(fork->getLoc(), "branch")
        << "\n  let it depend on plane_pos(), or on a value from plane_broadcast or plane_any";
    return error;
  }
  uniformity.reset();
  for (mlir::Operation* mark : marks) mark->erase();
  return mlir::success();
}

}  // namespace cubist::passes
