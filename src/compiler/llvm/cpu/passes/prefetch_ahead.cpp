#include <algorithm>
#include <utility>

#include <llvm/ADT/DenseSet.h>
#include <mlir/IR/IRMapping.h>

#include "compiler/llvm/cpu/passes/arrange.hpp"
#include "compiler/llvm/cpu/passes/counted_loop.hpp"

namespace cubist::cpu {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using mlir::Operation;
using mlir::Value;

/// Enough to cover the memory's latency at the speed of one core.
constexpr std::uint64_t bytes_ahead = 4096;
constexpr std::size_t max_prefetches = 16;
constexpr int max_depth = 16;

/// An index as it will be later. `advance` gives the later value of what drives it, and else null.
class Future {
 public:
  Future(ir::Builder& builder, llvm::function_ref<Value(Value)> advance)
      : b_(builder), advance_(advance) {}

  /// `value` itself if it does not change.
  Value of(Value value, int depth = max_depth) {
    if (const Value known = later_.lookupOrNull(value)) return known;
    if (const Value later = advance_(value)) return later;
    Operation* op = value.getDefiningOp();
    if (depth == 0 || op == nullptr || !llvm::isa<arith::ArithDialect>(op->getDialect()))
      return value;
    const auto operands =
        llvm::map_to_vector(op->getOperands(), [&](Value in) { return of(in, depth - 1); });
    Operation* copy = op;
    if (!llvm::equal(operands, op->getOperands()) && !divides_by_change(op, operands)) {
      copy = b_.clone(*op);
      copy->setOperands(operands);
    }
    later_.map(op->getResults(), copy->getResults());
    return later_.lookup(value);
  }

 private:
  /// The test that keeps a divisor from being 0 may lie out of reach.
  static bool divides_by_change(Operation* op, mlir::ValueRange operands) {
    return llvm::isa<arith::DivSIOp, arith::RemSIOp>(op) ||
           (llvm::isa<arith::DivUIOp, arith::RemUIOp>(op) && operands[1] != op->getOperand(1));
  }

  ir::Builder& b_;
  llvm::function_ref<Value(Value)> advance_;
  mlir::IRMapping later_;
};

/// Indices that differ by a few elements share their cache lines.
Value without_small_offset(Value index) {
  Operation* op = index.getDefiningOp();
  if (!llvm::isa_and_present<arith::AddIOp, arith::SubIOp>(op)) return index;
  const auto offset = ir::constant_integer(op->getOperand(1));
  return offset && std::abs(llvm::SignExtend64(*offset, ir::width_of(index))) < 16
             ? op->getOperand(0)
             : index;
}

/// The counter's step, if `value` counts the iterations of `loop`.
Value step_of(Value value, Operation* loop) {
  if (auto counted = llvm::dyn_cast<scf::ForOp>(loop))
    return value == counted.getInductionVar() ? counted.getStep() : nullptr;
  const std::optional<CountedLoop> counted = CountedLoop::match(loop);
  return counted && counted->is_counter(value) ? counted->step : nullptr;
}

}  // namespace

void prefetch_ahead(ir::Kernel kernel) {
  ir::Builder b(kernel);
  llvm::DenseSet<std::pair<Value, Value>> fetched;
  llvm::DenseMap<Value, llvm::SmallSetVector<Operation*, 4>> passes_over;
  kernel.walk([&](Operation* access) {
    if (!llvm::isa<ir::LoadOp, ir::StoreOp>(access) || fetched.size() >= max_prefetches) return;
    const Value memory = access->getOperand(0);
    const Value index = without_small_offset(access->getOperand(1));
    auto stretch = access->getParentOfType<ir::EachPlaneOp>();
    Operation* loop = access->getParentOfType<mlir::LoopLikeOpInterface>();
    if (ir::space_of(memory) != ir::Space::global || stretch->hasAttr(rare_attribute)) return;
    // The second loop over a row finds it in the cache, which leaves the memory free for the next.
    bool reads_again = false;
    if (loop != nullptr && llvm::isa<ir::LoadOp>(access)) {
      auto& loops = passes_over[memory];
      loops.insert(loop);
      reads_again = loops.size() > 1 && loops[1] == loop;
    }
    if (!reads_again && loop != nullptr && stretch->isAncestor(loop)) return;
    if (!fetched.insert({memory, index}).second) return;

    const mlir::Type element = ir::accessed_type(access);
    const std::uint64_t cube_bytes = ir::bytes_of(element) * ir::units_of(kernel);
    const std::uint64_t distance =
        reads_again ? 1 : std::clamp<std::uint64_t>(bytes_ahead / cube_bytes, 1, 16);
    const auto advance = [&](Value value) -> Value {
      Value step;
      if (loop != nullptr && !reads_again) {
        step = step_of(value, loop);
      } else if (auto position = value.getDefiningOp<ir::PositionOp>()) {
        if (position.getWhich() == ir::Coordinate::cube_x) step = b.constant_like(value, 1);
      }
      if (!step) return nullptr;
      return b.make<arith::AddIOp>(
          value, b.createOrFold<arith::MulIOp>(step, b.constant_like(value, distance)));
    };
    b.setInsertionPoint(access);
    const Value later = Future(b, advance).of(index);
    if (later == index) return;
    auto prefetch = b.make<ir::PrefetchOp>(memory, later, element);
    if (access->hasAttr(streamed_attribute)) prefetch->setAttr(streamed_attribute, b.getUnitAttr());
  });
}

}  // namespace cubist::cpu
