#include "compiler/passes/loop_over_cubes.hpp"

#include <array>

#include "compiler/ir/builder.hpp"
#include "compiler/ir/location.hpp"

namespace cubist::passes {

namespace arith = mlir::arith;
using ir::Coordinate;
using mlir::Value;

mlir::LogicalResult loop_over_cubes(ir::Kernel kernel, const trace::Signature& signature) {
  if (ir::cluster_size_of(kernel) > 1) {
    return ir::reject(kernel.getLoc(), ErrorKind::unsupported)
           << "a kernel with clusters cannot take its grid from a buffer";
  }
  mlir::Block& entry = kernel.front();
  llvm::SmallVector<ir::PositionOp> positions;
  kernel.walk([&](ir::PositionOp position) {
    if (position.getWhich() != Coordinate::unit) positions.push_back(position);
  });
  llvm::SmallVector<mlir::Operation*> body;
  for (mlir::Operation& op : entry.without_terminator()) {
    if (!llvm::isa<ir::SharedOp, ir::TableOp, arith::ConstantOp>(op)) body.push_back(&op);
  }

  ir::Builder b(kernel);
  b.setInsertionPoint(entry.getTerminator());
  const unsigned bits = ir::index_bits_of(kernel);
  const mlir::Type index = b.getIntegerType(bits);
  const Value zero = b.constant(index, 0);
  const Value one = b.constant(index, 1);
  const Value counts = kernel.getArgument(signature.buffers.size() - 1);
  std::array count{one, one, one};
  for (unsigned axis = 0; axis < (signature.flat_grid ? 1 : count.size()); ++axis) {
    const Value word =
        b.make<ir::LoadOp>(b.getI32Type(), counts, b.constant(index, axis), b.boolean(true));
    count[axis] = b.resize(word, bits);
  }
  const Value layer = b.make<arith::MulIOp>(count[0], count[1]);
  const Value all = b.make<arith::MulIOp>(layer, count[2]);
  const Value first = b.make<ir::PositionOp>(index, Coordinate::cube_x);
  const Value step = b.make<ir::PositionOp>(index, Coordinate::count_x);
  // Counted in iterations, because a loop's step must be a constant.
  const Value rounding = b.make<arith::SubIOp>(b.make<arith::SubIOp>(step, one), first);
  const Value trips = b.make<arith::DivUIOp>(b.make<arith::AddIOp>(all, rounding), step);
  auto loop = b.make<mlir::scf::ForOp>(zero, trips, one);
  loop.setUnsignedCmp(true);

  b.setInsertionPoint(loop.getBody()->getTerminator());
  const Value flat =
      b.make<arith::AddIOp>(first, b.make<arith::MulIOp>(loop.getInductionVar(), step));
  const Value row = b.make<arith::DivUIOp>(flat, count[0]);
  const std::array<Value, 6> coordinates{
      signature.flat_grid ? flat : b.make<arith::RemUIOp>(flat, count[0]),
      b.make<arith::RemUIOp>(row, count[1]),
      b.make<arith::DivUIOp>(flat, layer),
      count[0],
      count[1],
      count[2]};
  for (mlir::Operation* op : body) op->moveBefore(loop.getBody()->getTerminator());
  for (ir::PositionOp position : positions) {
    const unsigned number =
        static_cast<unsigned>(position.getWhich()) - static_cast<unsigned>(Coordinate::cube_x);
    position.replaceAllUsesWith(coordinates[number]);
    position.erase();
  }
  // The next cube takes over the shared memory.
  if (ir::shared_bytes_of(kernel) != 0) b.make<ir::BarrierOp>(ir::BarrierKind::cube);
  return mlir::success();
}

}  // namespace cubist::passes
