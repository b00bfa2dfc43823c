#include <vector>

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>
#include <mlir/IR/TypeUtilities.h>

#include "compiler/analysis/uniformity.hpp"
#include "compiler/llvm/cpu/passes/arrange.hpp"
#include "compiler/llvm/cpu/passes/copying.hpp"

namespace cubist::cpu {
namespace {

namespace scf = mlir::scf;
using mlir::Operation;
using mlir::Value;

/// Rematerialising an index keeps its stride across lanes, which a spill would lose.
constexpr int max_recomputed_operations = 16;

class Splitter {
 public:
  explicit Splitter(ir::Kernel kernel) : b_(kernel), uniformity_(kernel) {
    kernel.walk([&](ir::BarrierOp barrier) {
      if (!ir::is_cube_barrier(barrier)) return;
      for (Operation* op = barrier->getParentOp(); op != kernel && holders_.insert(op);)
        op = op->getParentOp();
    });
    for (Operation* holder : holders_) keep_carried_values_in_memory(holder);
    split(kernel.front());
    for (const ir::EachPlaneOp stretch : stretches_) connect(stretch);
    for (const ir::EachPlaneOp stretch : stretches_) finish(stretch);
  }

 private:
  [[nodiscard]] bool is_cube_uniform(Value value) const {
    return !homes_.contains(value) && !recomputed_.contains(value) &&
           uniformity_.dynamic(value) >= ir::Level::cube;
  }

  Value make_home(mlir::Type type) {
    const mlir::Type stored = mlir::getElementTypeOrSelf(type).isInteger(1)
                                  ? ir::with_lanes(b_.getI8Type(), ir::lanes_of(type))
                                  : type;
    return b_.make_at_entry<ir::LocalOp>(ir::MemoryType::get(b_.getContext(), ir::Space::local), 1,
                                         stored, true);
  }
  void save(Value home, Value value) {
    b_.set(home, mlir::getElementTypeOrSelf(value).isInteger(1) ? b_.resize(value, 8) : value);
  }
  Value restore(Value home, mlir::Type type) {
    const Value value =
        mlir::getElementTypeOrSelf(type).isInteger(1) ? b_.resize(b_.get(home), 1) : b_.get(home);
    homes_[value] = home;
    return value;
  }

  /// Whether a counted loop's variable may get its next value as soon as that is computed, which
  /// spares it a second spill slot across a barrier.
  static bool can_be_saved_at_once(mlir::OpOperand& next, Value variable) {
    mlir::Block* body = variable.getParentBlock();
    Operation* made = next.get().getDefiningOp();
    if (!llvm::isa<scf::ForOp>(body->getParentOp()) || made == nullptr ||
        made->getBlock() != body || next.getOwner()->getBlock() != body)
      return false;
    return llvm::none_of(variable.getUsers(), [&](Operation* user) {
      return made->isBeforeInBlock(body->findAncestorOpInBlock(*user));
    });
  }

  /// Sends what flows from the sources to the targets through memory, and 0 along the old way.
  void reroute(llvm::ArrayRef<mlir::OpOperand*> sources, llvm::ArrayRef<Value> targets) {
    if (llvm::all_of(targets,
                     [&](Value target) { return target.use_empty() || is_cube_uniform(target); }))
      return;
    const mlir::Type type = targets[0].getType();
    const Value home = make_home(type);
    for (mlir::OpOperand* source : sources) {
      b_.setInsertionPoint(source->getOwner());
      if (can_be_saved_at_once(*source, targets[0])) b_.setInsertionPointAfterValue(source->get());
      save(home, source->get());
      source->set(b_.constant(type, 0));
    }
    for (Value target : targets) {
      b_.setInsertionPointAfterValue(target);
      if (!target.use_empty()) target.replaceAllUsesWith(restore(home, type));
    }
  }

  /// A branch or loop around a barrier runs once for the cube, so it can carry only uniform values.
  void keep_carried_values_in_memory(Operation* holder) {
    if (auto branch = llvm::dyn_cast<scf::IfOp>(holder)) {
      for (const auto [k, result] : llvm::enumerate(branch.getResults())) {
        reroute({&branch.thenYield()->getOpOperand(k), &branch.elseYield()->getOpOperand(k)},
                {result});
      }
    } else if (auto counted = llvm::dyn_cast<scf::ForOp>(holder)) {
      for (const auto [k, result] : llvm::enumerate(counted.getResults())) {
        reroute({&counted.getInitArgsMutable()[k],
                 &counted.getBody()->getTerminator()->getOpOperand(k)},
                {counted.getRegionIterArg(k), result});
      }
    } else {
      auto loop = llvm::cast<scf::WhileOp>(holder);
      for (const auto [k, argument] : llvm::enumerate(loop.getBeforeArguments())) {
        reroute({&loop->getOpOperand(k), &loop.getYieldOp()->getOpOperand(k)}, {argument});
      }
      for (const auto [k, result] : llvm::enumerate(loop.getResults())) {
        reroute({&loop.getConditionOp().getArgsMutable()[k]},
                {loop.getAfterArguments()[k], result});
      }
    }
  }

  static ir::EachPlaneOp stretch_of(Operation* op) {
    return op->getParentOfType<ir::EachPlaneOp>();
  }
  static bool is_outside_stretches(Value value) {
    return value.getDefiningOp() == nullptr || !stretch_of(value.getDefiningOp());
  }

  static bool runs_once_for_the_cube(Operation* op) {
    if (is_unit_position(op)) return false;
    if (auto local = llvm::dyn_cast<ir::LocalOp>(op)) return local.getUnzeroed();
    return llvm::isa<ir::SharedOp>(op) || (op->getNumRegions() == 0 && mlir::isPure(op) &&
                                           llvm::all_of(op->getOperands(), is_outside_stretches));
  }

  void split(mlir::Block& block) {
    ir::EachPlaneOp stretch;
    for (Operation& op : llvm::make_early_inc_range(block.without_terminator())) {
      if (ir::is_cube_barrier(&op)) {
        // With one plane, its lanes are already in lockstep.
        if (!has_one_plane(b_.kernel())) stretch = nullptr;
        op.erase();
      } else if (holders_.contains(&op)) {
        stretch = nullptr;
        for (mlir::Region& region : op.getRegions()) {
          if (!region.empty()) split(region.front());
        }
      } else if (runs_once_for_the_cube(&op)) {
        if (stretch) op.moveBefore(stretch);
      } else {
        if (!stretch) {
          b_.setInsertionPoint(&op);
          stretch = stretches_.emplace_back(b_.make<ir::EachPlaneOp>(mlir::TypeRange{}));
          stretch.getRegion().emplaceBlock();
        }
        op.moveBefore(stretch.getBody(), stretch.getBody()->end());
      }
    }
  }

  bool is_cheap_to_recompute(Value value, int& budget) const {
    if (is_outside_stretches(value) || is_cube_uniform(value)) return true;
    Operation* op = value.getDefiningOp();
    --budget;
    return budget >= 0 && op->getNumRegions() == 0 && op->getNumResults() == 1 &&
           mlir::isPure(op) && value.getType().isInteger() && !homes_.contains(value) &&
           llvm::all_of(op->getOperands(),
                        [&](Value operand) { return is_cheap_to_recompute(operand, budget); });
  }

  /// The value as `stretch` can use it. New operations go to the builder's position.
  Value bring(Value value, ir::EachPlaneOp stretch) {
    if (is_outside_stretches(value) || stretch_of(value.getDefiningOp()) == stretch) return value;
    if (auto local = value.getDefiningOp<ir::LocalOp>()) {
      local->moveBefore(stretch_of(local));
      return value;
    }
    if (is_cube_uniform(value)) return value;  // `finish` makes it a result
    if (const Value known = brought_.lookup({value, stretch})) return known;
    Value copy;
    if (int budget = max_recomputed_operations; is_cheap_to_recompute(value, budget)) {
      Operation* op = value.getDefiningOp();
      const auto operands = llvm::map_to_vector(
          op->getOperands(), [&](Value operand) { return bring(operand, stretch); });
      Operation* again = b_.clone(*op);
      again->setOperands(operands);
      copy = again->getResult(0);
      recomputed_.insert(copy);
    } else {
      if (!homes_.contains(value)) {
        const ir::Builder::InsertionGuard position(b_);
        const Value home = homes_[value] = make_home(value.getType());
        b_.setInsertionPointAfterValue(value);
        save(home, value);
      }
      copy = restore(homes_.lookup(value), value.getType());
    }
    return brought_[{value, stretch}] = copy;
  }

  /// Gives the stretch what it uses from earlier ones.
  void connect(ir::EachPlaneOp stretch) {
    std::vector<mlir::OpOperand*> uses;
    stretch.walk([&](Operation* op) {
      for (mlir::OpOperand& use : op->getOpOperands()) uses.push_back(&use);
    });
    b_.setInsertionPointToStart(stretch.getBody());
    for (mlir::OpOperand* use : uses) use->set(bring(use->get(), stretch));
  }

  /// Yields what is still used outside: uniform values, and what steers the cube's own flow.
  void finish(ir::EachPlaneOp stretch) {
    const auto is_outside = [body = stretch.getBody()](mlir::OpOperand& use) {
      return body->findAncestorOpInBlock(*use.getOwner()) == nullptr;
    };
    llvm::SmallVector<Value> results;
    for (Operation& op : *stretch.getBody()) {
      for (const Value result : op.getResults()) {
        if (llvm::any_of(result.getUses(), is_outside)) results.push_back(result);
      }
    }
    b_.setInsertionPoint(stretch);
    auto finished = b_.make<ir::EachPlaneOp>(mlir::ValueRange(results).getTypes());
    for (auto [inner, outer] : llvm::zip_equal(results, finished.getResults()))
      inner.replaceUsesWithIf(outer, is_outside);
    finished.getRegion().takeBody(stretch.getRegion());
    stretch.erase();
    b_.setInsertionPointToEnd(finished.getBody());
    b_.make<ir::YieldOp>(results);
  }

  ir::Builder b_;
  const analysis::Uniformity uniformity_;
  llvm::SetVector<Operation*> holders_;  ///< The branches and loops that hold a barrier.
  std::vector<ir::EachPlaneOp> stretches_;
  llvm::DenseMap<Value, Value> homes_;  ///< The local array from which a value can be restored.
  llvm::DenseSet<Value> recomputed_;    ///< Newer than the analysis, and never uniform.
  llvm::DenseMap<std::pair<Value, Operation*>, Value> brought_;
};

}  // namespace

void split_at_barriers(ir::Kernel kernel) { const Splitter splitter(kernel); }

}  // namespace cubist::cpu
