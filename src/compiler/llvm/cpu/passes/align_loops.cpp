#include <optional>
#include <vector>

#include <llvm/ADT/DenseSet.h>

#include "compiler/analysis/uniformity.hpp"
#include "compiler/llvm/cpu/passes/arrange.hpp"
#include "compiler/llvm/cpu/passes/copying.hpp"
#include "compiler/llvm/cpu/passes/counted_loop.hpp"
#include "compiler/passes/accesses/spans.hpp"

namespace cubist::cpu {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using mlir::Operation;
using mlir::Value;
using Predicate = ir::Builder::Predicate;

constexpr std::size_t max_copied_operations = 800;
/// Planes that take turns keep their variables in memory.
constexpr std::uint64_t max_carried_bytes = 128;
constexpr int max_depth = 8;

/// An index's stride from one unit to the next, and from one iteration to the next. A term is
/// `unknown` if it is not a constant.
struct Slopes {
  static constexpr double unknown = 1e30;
  double per_unit = 0;
  double per_trip = 0;
};

class Aligner {
 public:
  explicit Aligner(ir::Kernel kernel)
      : b_(kernel), uniformity_(kernel), planes_may_take_turns_(!may_wait(kernel)) {}

  /// Says whether it changed the loop.
  bool align(const CountedLoop& loop) {
    if (!is_cube_uniform(loop.end) || !is_cube_uniform(loop.step)) return false;
    const bool keeps_together = streams(loop);
    Operation* uniform_loop = loop.op;
    if (!is_cube_uniform(loop.start)) {
      uniform_loop = peel(loop);
    } else if (!keeps_together || uniformity_.of_control(loop.op) < ir::Level::cube) {
      return false;
    }
    if (uniform_loop != nullptr && keeps_together) {
      b_.setInsertionPointToStart(&uniform_loop->getRegions().back().front());
      b_.make<ir::BarrierOp>(ir::BarrierKind::cube);
    }
    return uniform_loop != nullptr;
  }

 private:
  [[nodiscard]] bool is_cube_uniform(Value value) const {
    return uniformity_.dynamic(value) >= ir::Level::cube;
  }

  [[nodiscard]] Slopes slopes_of(Value value, const CountedLoop& loop,
                                 int depth = max_depth) const {
    if (loop.is_counter(value)) {
      const auto step = ir::constant_integer(loop.step);
      return {slopes_of(loop.start, loop, depth).per_unit,
              step ? static_cast<double>(*step) : Slopes::unknown};
    }
    Operation* op = value.getDefiningOp();
    if (is_unit_position(op)) return {.per_unit = 1};
    if (depth == 0 || !llvm::isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
      return {.per_unit = is_cube_uniform(value) ? 0 : Slopes::unknown};
    const Slopes x = slopes_of(op->getOperand(0), loop, depth - 1);
    const Slopes y = slopes_of(op->getOperand(1), loop, depth - 1);
    const auto constant = ir::constant_integer(op->getOperand(1));
    const double factor = !llvm::isa<arith::MulIOp>(op) ? 1
                          : constant                    ? static_cast<double>(*constant)
                                                        : Slopes::unknown;
    return {(x.per_unit + y.per_unit) * factor, (x.per_trip + y.per_trip) * factor};
  }

  /// Whether each iteration moves the cube on to another run of a buffer. One plane alone would use
  /// a cache line of each run, which defeats the processor's prefetching and its TLB.
  [[nodiscard]] bool streams(const CountedLoop& loop) const {
    const unsigned units = ir::units_of(b_.kernel());
    std::uint64_t carried_bytes = 0;
    for (const mlir::Type type : loop.op->getResultTypes()) carried_bytes += ir::bytes_of(type);
    if (!planes_may_take_turns_ || has_one_plane(b_.kernel()) ||
        uniformity_.of(loop.op->getBlock()) < ir::Level::cube || carried_bytes > max_carried_bytes)
      return false;
    bool found = false;
    loop.op->walk([&](Operation* op) {
      if (!llvm::isa<ir::LoadOp, ir::StoreOp>(op) ||
          ir::space_of(op->getOperand(0)) != ir::Space::global)
        return;
      const Slopes slopes = slopes_of(op->getOperand(1), loop);
      found |= slopes.per_unit == 1 && slopes.per_trip >= units;
    });
    return found;
  }

  /// How far every unit's counter can advance and stay below the end. It is 0 where one might wrap.
  Value common_distance(const CountedLoop& loop, passes::Spans& spans, passes::Span start) {
    const Value zero = b_.constant_like(loop.end, 0);
    const Value headroom =
        b_.make<arith::SubIOp>(passes::greatest_like(b_, loop.end, loop.is_signed), loop.end);
    Value applies = spans.always(loop.is_signed ? Predicate::slt : Predicate::ult, start, loop.end);
    for (const Value also : {b_.compare(Predicate::ne, loop.step, zero),
                             b_.compare(Predicate::ule, loop.step, headroom)})
      applies = b_.make<arith::AndIOp>(applies, also);
    const Value last =
        b_.make<arith::AddIOp>(start.base, b_.resize(start.extent, ir::width_of(zero)));
    return b_.select(applies, b_.make<arith::SubIOp>(loop.end, last), zero);
  }

  /// Gives the loop of the iterations that all units run, or null. The old loop is left with the
  /// others.
  Operation* peel(const CountedLoop& loop) {
    if (!budget_.covers(loop.op)) return nullptr;
    b_.setInsertionPoint(loop.op);
    passes::Spans spans(b_, [&](Value value) { return is_cube_uniform(value); });
    const std::optional<passes::Span> start = spans.of(loop.start);
    if (!start || !start->extent) return nullptr;

    const Value zero = b_.constant_like(loop.end, 0);
    llvm::SmallVector<Value> initial =
        llvm::map_to_vector(loop.carried, [](mlir::OpOperand* operand) { return operand->get(); });
    initial.push_back(zero);
    const Value step = b_.createOrFold<arith::MaxUIOp>(loop.step, b_.constant_like(zero, 1));
    auto common = b_.make<scf::ForOp>(zero, common_distance(loop, spans, *start), step, initial);
    common.setUnsignedCmp(true);
    b_.setInsertionPointToStart(common.getBody());
    std::optional<llvm::SmallVector<Value>> next =
        loop.copy_trip(b_, b_.make<arith::AddIOp>(loop.start, common.getInductionVar()),
                       common.getRegionIterArgs().drop_back());
    if (!next) {
      common.erase();
      return nullptr;
    }
    budget_.spend(loop.op);
    next->push_back(b_.make<arith::AddIOp>(common.getInductionVar(), step));
    b_.make<scf::YieldOp>(*next);

    b_.setInsertionPoint(loop.op);
    loop.start_operand->set(b_.make<arith::AddIOp>(loop.start, common.getResults().back()));
    for (const auto [operand, result] : llvm::zip(loop.carried, common.getResults()))
      operand->set(result);
    return common;
  }

  ir::Builder b_;
  const analysis::Uniformity uniformity_;
  bool planes_may_take_turns_;
  CopyBudget budget_{max_copied_operations};
};

}  // namespace

void align_loops(ir::Kernel kernel) {
  if (ir::units_of(kernel) == 1) return;
  // A loop around a barrier is already in lockstep, and one around a changed loop is left alone.
  llvm::DenseSet<Operation*> settled;
  const auto settle_parents = [&](Operation* op) {
    while ((op = op->getParentOp()) != nullptr && settled.insert(op).second) {
    }
  };
  std::vector<Operation*> loops;
  kernel.walk([&](Operation* op) {
    if (ir::is_cube_barrier(op)) settle_parents(op);
    if (llvm::isa<scf::ForOp, scf::WhileOp>(op) && !settled.contains(op)) loops.push_back(op);
  });
  std::optional<Aligner> aligner;
  for (Operation* op : loops) {
    if (settled.contains(op)) continue;
    const std::optional<CountedLoop> loop = CountedLoop::match(op);
    if (!loop) continue;
    if (!aligner) aligner.emplace(kernel);
    if (aligner->align(*loop)) settle_parents(op);
  }
}

}  // namespace cubist::cpu
