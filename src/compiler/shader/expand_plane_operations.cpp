#include <algorithm>
#include <vector>

#include "compiler/analysis/uniformity.hpp"
#include "compiler/ir/butterfly.hpp"
#include "compiler/ir/evaluate.hpp"
#include "compiler/ir/regroup.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::shader {
namespace {

namespace arith = mlir::arith;
using ir::Combiner;
using mlir::Value;
using Predicate = ir::Builder::Predicate;

/// The units that execute one plane operation.
class Plane {
 public:
  Plane(ir::Builder& builder, bool is_whole) : b_(builder), size_(ir::plane_size_of(b_.kernel())) {
    const Value unit = b_.make<ir::PositionOp>(b_.getI32Type(), ir::Coordinate::unit);
    lane_ = masked(unit, size_ - 1);
    if (!is_whole)
      active_ = b_.resize(b_.make<ir::BallotOp>(b_.boolean(true)), std::max(size_, 32U));
  }

  Value shuffle(Value value, Value source) {
    if (!active_) return exchange(value, source);
    const Value is_there = is_set(active_from(source), 1);
    return exchange(value, b_.select(is_there, source, lane_));
  }

  Value reduce(Combiner kind, Value value) {
    return ir::butterfly_reduce(
        size_, value,
        [&](Value total, unsigned group) { return partner_total(kind, total, group); },
        [&](Value x, Value y) { return b_.combine(kind, x, y); });
  }

  Value scan(Combiner kind, Value value, bool is_exclusive) {
    Value prefix = value;
    if (is_exclusive) {
      prefix = kind == Combiner::add ? b_.constant_like(value, 0) : identity(kind, value);
    }
    return ir::butterfly_scan(
        size_, value, prefix,
        [&](Value total, unsigned group) { return partner_total(kind, total, group); },
        [&](Value x, Value y) { return b_.combine(kind, x, y); },
        [&](unsigned group) { return is_set(lane_, group); },
        [&](Value test, Value yes, Value no) { return b_.select(test, yes, no); });
  }

 private:
  Value masked(Value value, std::uint32_t mask) {
    return b_.make<arith::AndIOp>(value, b_.word(mask));
  }
  Value is_set(Value value, std::uint32_t mask) {
    return b_.compare(Predicate::ne, masked(value, mask), b_.word(0));
  }
  /// A bit for each of the 32 lanes from this one on.
  Value active_from(Value lane) {
    const Value places = b_.resize(lane, ir::width_of(active_));
    return b_.resize(b_.make<arith::ShRUIOp>(active_, places), 32);
  }
  Value identity(Combiner kind, Value like) {
    return b_.constant_like(like, ir::identity_of(kind, like.getType()));
  }

  Value exchange(Value value, Value source) {
    if (ir::bytes_of(value.getType()) == 4) return b_.make<ir::ShuffleOp>(value, source);
    llvm::SmallVector<Value> words = ir::regroup(b_, value, b_.getI32Type());
    for (Value& half : words) half = b_.make<ir::ShuffleOp>(half, source);
    return ir::regroup(b_, words, value.getType()).front();
  }

  /// The total of the group that pairs with this lane's; the identity if it has no active lane.
  Value partner_total(Combiner kind, Value total, unsigned group) {
    const Value partner = b_.make<arith::XOrIOp>(lane_, b_.word(group));
    if (!active_) return exchange(total, partner);
    const Value start = masked(partner, ~(group - 1));
    const Value from_start = active_from(start);
    const Value has_any = is_set(from_start, llvm::maxUIntN(group));
    const Value first =
        b_.make<arith::AddIOp>(start, b_.make<mlir::math::CountTrailingZerosOp>(from_start));
    return b_.select(has_any, exchange(total, b_.select(has_any, first, lane_)),
                     identity(kind, total));
  }

  ir::Builder& b_;
  unsigned size_;
  Value lane_;
  Value active_;  ///< A bit for each lane; null if all are there.
};

Value lower(Plane plane, mlir::Operation* op) {
  const Value value = op->getOperand(0);
  if (auto reduce = llvm::dyn_cast<ir::ReduceOp>(op)) return plane.reduce(reduce.getKind(), value);
  if (auto scan = llvm::dyn_cast<ir::ScanOp>(op)) {
    return plane.scan(scan.getKind(), value, scan.getExclusive());
  }
  return plane.shuffle(value, op->getOperand(1));
}

}  // namespace

void expand_plane_operations(ir::Kernel kernel, llvm::function_ref<bool(mlir::Operation*)> keeps) {
  std::vector<mlir::Operation*> collectives;
  kernel.walk([&](mlir::Operation* op) {
    if (llvm::isa<ir::ReduceOp, ir::ScanOp, ir::ShuffleOp>(op) && !keeps(op)) {
      collectives.push_back(op);
    }
  });
  if (collectives.empty()) return;

  const analysis::Uniformity uniformity(kernel);
  const bool planes_are_full = ir::units_of(kernel) % ir::plane_size_of(kernel) == 0;
  ir::Builder b(kernel);
  for (mlir::Operation* op : collectives) {
    b.stand_before(op);
    const Plane plane(b, planes_are_full && uniformity.of(op->getBlock()) >= ir::Level::plane);
    op->getResult(0).replaceAllUsesWith(lower(plane, op));
    op->erase();
  }
}

}  // namespace cubist::shader
