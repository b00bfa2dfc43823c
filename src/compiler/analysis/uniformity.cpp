#include "compiler/analysis/uniformity.hpp"

#include <algorithm>
#include <optional>

#include <mlir/Analysis/DataFlow/DeadCodeAnalysis.h>
#include <mlir/Analysis/DataFlow/SparseAnalysis.h>
#include <mlir/Analysis/DataFlow/Utils.h>

namespace cubist::analysis {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using ir::Level;

/// Far more than the units in any cube.
constexpr std::uint64_t max_divisor = 1U << 16U;

/// No level is the lattice's bottom: no execution has been seen to compute the value.
struct Agreement {
  std::optional<Level> level;

  static Agreement join(Agreement a, Agreement b) {
    return a.level && b.level ? Agreement{std::min(a.level, b.level)} : a.level ? a : b;
  }
  friend bool operator==(Agreement, Agreement) = default;
  void print(llvm::raw_ostream& out) const {
    out << (level ? ir::stringifyLevel(*level) : "unreached");
  }
};

struct Lattice : mlir::dataflow::Lattice<Agreement> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Lattice)
  using mlir::dataflow::Lattice<Agreement>::Lattice;
};

/// The length of the aligned runs of units that agree on a value computed from the unit's position
/// by divisions and one comparison with constants; 1 for any other value.
std::uint64_t run_length(mlir::Operation* op) {
  if (!llvm::isa<arith::DivUIOp, arith::ShRUIOp, arith::CmpIOp>(op)) return 1;
  const std::optional<std::uint64_t> constant = ir::constant_integer(op->getOperand(1));
  const std::uint64_t divisor = unit_divisor(op->getOperand(0));
  auto compare = llvm::dyn_cast<arith::CmpIOp>(op);
  if (!compare) return std::max<std::uint64_t>(unit_divisor(op->getResult(0)), 1);
  if (!constant || divisor == 0 || *constant > max_divisor) return 1;
  using enum arith::CmpIPredicate;
  const arith::CmpIPredicate predicate = compare.getPredicate();
  if (predicate == ule || predicate == ugt) return divisor * (*constant + 1);
  return (predicate == ult || predicate == uge) && *constant > 0 ? divisor * *constant : 1;
}

/// Any units may call a function, with any operands.
Level level_at_entry(ir::Function function) {
  return function.isPublic() ? Level::device : Level::none;
}

class Propagation : public mlir::dataflow::SparseForwardDataFlowAnalysis<Lattice> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Propagation)

  Propagation(mlir::DataFlowSolver& solver, const BufferAccess& access, ir::Function function)
      : SparseForwardDataFlowAnalysis(solver),
        access_(access),
        plane_size_(ir::plane_size_of(function)),
        of_arguments_(level_at_entry(function)) {}

  mlir::LogicalResult initialize(mlir::Operation* top) override {
    if (failed(SparseForwardDataFlowAnalysis::initialize(top))) return mlir::failure();
    top->walk([&](mlir::Operation* op) { join_controls(op); });
    return mlir::success();
  }

  mlir::LogicalResult visit(mlir::ProgramPoint* point) override {
    if (!point->isBlockStart()) join_controls(point->getPrevOp());
    return SparseForwardDataFlowAnalysis::visit(point);
  }

  mlir::LogicalResult visitOperation(mlir::Operation* op, llvm::ArrayRef<const Lattice*> operands,
                                     llvm::ArrayRef<Lattice*> results) override {
    Level common = Level::device;
    for (const Lattice* operand : operands) {
      const std::optional<Level> level = operand->getValue().level;
      if (!level) return mlir::success();
      common = std::min(common, *level);
    }
    for (Lattice* result : results) weaken(result, {level_of(op, common)});
    return mlir::success();
  }

  /// The counter of an `scf.for`. The units still in the loop are all in the same iteration.
  void visitNonControlFlowArguments(mlir::Operation* op, const mlir::RegionSuccessor& successor,
                                    llvm::ArrayRef<Lattice*> arguments, unsigned first) override {
    auto loop = llvm::dyn_cast<scf::ForOp>(op);
    if (!loop || successor.isParent()) {
      return SparseForwardDataFlowAnalysis::visitNonControlFlowArguments(op, successor, arguments,
                                                                         first);
    }
    for (const mlir::Value bound :
         {mlir::Value(loop.getLowerBound()), mlir::Value(loop.getStep())}) {
      weaken(arguments[0],
             getLatticeElementFor(getProgramPointBefore(loop.getBody()), bound)->getValue());
    }
  }

  void setToEntryState(Lattice* argument) override { weaken(argument, {of_arguments_}); }

 private:
  void weaken(Lattice* lattice, Agreement agreement) {
    propagateIfChanged(lattice, lattice->join(agreement));
  }

  /// The results of a divergent branch or loop are divergent.
  void join_controls(mlir::Operation* op) {
    if (op->getNumResults() == 0) return;
    for (const mlir::Value control : controls_of(op)) {
      const Agreement agreement =
          getLatticeElementFor(getProgramPointAfter(op), control)->getValue();
      for (const mlir::Value result : op->getResults())
        weaken(getLatticeElement(result), agreement);
    }
  }

  /// `common` is the weakest level among the operands.
  Level level_of(mlir::Operation* op, Level common) const {
    if (const std::uint64_t run = run_length(op); run > 1 && run % plane_size_ == 0) {
      return run % ir::warpgroup_size == 0 ? Level::warpgroup : Level::plane;
    }
    auto load = llvm::dyn_cast<ir::LoadOp>(op);
    if (load && access_.is_invariant(load.getMemory())) return common;
    return ir::facts_of(op).uniformity.given(common);
  }

  const BufferAccess& access_;
  unsigned plane_size_;
  Level of_arguments_;
};

}  // namespace

std::uint64_t unit_divisor(mlir::Value value) {
  std::uint64_t divisor = 1;
  mlir::Operation* op = value.getDefiningOp();
  for (; llvm::isa_and_present<arith::DivUIOp, arith::ShRUIOp>(op);
       op = op->getOperand(0).getDefiningOp()) {
    std::uint64_t factor = ir::constant_integer(op->getOperand(1)).value_or(0);
    if (llvm::isa<arith::ShRUIOp>(op)) factor = factor < 16 ? std::uint64_t{1} << factor : 0;
    if (factor < 2 || factor > max_divisor / divisor) return 0;
    divisor *= factor;
  }
  auto position = llvm::dyn_cast_if_present<ir::PositionOp>(op);
  return position && position.getWhich() == ir::Coordinate::unit ? divisor : 0;
}

llvm::SmallVector<mlir::Value, 3> controls_of(mlir::Operation* op) {
  if (auto branch = llvm::dyn_cast<scf::IfOp>(op)) return {branch.getCondition()};
  if (auto loop = llvm::dyn_cast<scf::WhileOp>(op)) return {loop.getConditionOp().getCondition()};
  if (auto loop = llvm::dyn_cast<scf::ForOp>(op))
    return {loop.getLowerBound(), loop.getUpperBound(), loop.getStep()};
  return {};
}

Uniformity::Uniformity(ir::Kernel kernel)
    : access_(kernel), solver_(mlir::DataFlowConfig().setInterprocedural(false)) {
  mlir::dataflow::loadBaselineAnalyses(solver_);
  solver_.load<Propagation>(access_, kernel);
  blocks_[&kernel.front()] = level_at_entry(kernel);
  (void)solver_.initializeAndRun(kernel);  // none of the three analyses can fail on a kernel
  kernel.walk<mlir::WalkOrder::PreOrder>([&](mlir::Block* block) {
    const auto* executable =
        solver_.lookupState<mlir::dataflow::Executable>(solver_.getProgramPointBefore(block));
    mlir::Operation* owner = block->getParentOp();
    if (owner == kernel || executable == nullptr || !executable->isLive()) return;
    const Level level = std::min(of(owner->getBlock()), of_control(owner));
    blocks_[block] = level;
  });
}

Level Uniformity::dynamic(mlir::Value value) const {
  const auto* lattice = solver_.lookupState<Lattice>(value);
  return lattice != nullptr ? lattice->getValue().level.value_or(Level::device) : Level::device;
}

Level Uniformity::strict(mlir::Value value) const {
  return std::min(dynamic(value), of(value.getParentBlock()));
}

Level Uniformity::of_control(mlir::Operation* op) const {
  Level level = Level::device;
  for (const mlir::Value control : controls_of(op)) level = std::min(level, dynamic(control));
  return level;
}

}  // namespace cubist::analysis
