#include <algorithm>
#include <optional>
#include <vector>

#include <llvm/ADT/SetVector.h>
#include <mlir/IR/TypeUtilities.h>
#include <mlir/Transforms/RegionUtils.h>

#include "compiler/analysis/uniformity.hpp"
#include "compiler/llvm/cpu/passes/arrange.hpp"
#include "compiler/llvm/cpu/passes/copying.hpp"

namespace cubist::cpu {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using analysis::Uniformity;
using mlir::Operation;
using mlir::Value;
using Values = llvm::SmallVector<Value>;

constexpr std::size_t max_copied_operations = 900;
constexpr unsigned max_planes = 4;
/// A divergent loop runs all of its branches when it is jammed, so it must be short.
constexpr std::size_t max_flattened_operations = 80;
constexpr std::uint64_t min_trips = 8;

bool is_uniform_control(const Uniformity& uniformity, Operation* op) {
  return op->getNumRegions() > 0 && uniformity.of_control(op) >= ir::Level::cube;
}

/// Whether `op` is a loop whose iterations are harmless in lanes that have left it.
bool can_be_flattened(Operation* op) {
  if (!llvm::isa<scf::WhileOp>(op) ||
      size_of(op, max_flattened_operations) > max_flattened_operations)
    return false;
  bool is_harmless = true;
  op->walk([&](Operation* inner) {
    is_harmless &= inner == op || llvm::isa<scf::IfOp, ir::LoadOp, ir::PrefetchOp>(inner) ||
                   (inner->getNumRegions() == 0 && mlir::isPure(inner));
  });
  return is_harmless;
}

/// The bytes that a unit holds in registers throughout a loop. 0 if jamming gains nothing: the loop
/// is short, or no iteration depends on the previous one.
std::uint64_t bytes_held(const Uniformity& uniformity, Operation* loop) {
  if (auto counted = llvm::dyn_cast<scf::ForOp>(loop)) {
    if (const auto trips = counted.getStaticTripCount(); trips && trips->ult(min_trips)) return 0;
  }
  const auto varying_bytes = [&](const auto& values) {
    std::uint64_t bytes = 0;
    for (const Value value : values) {
      if (uniformity.dynamic(value) == ir::Level::none) bytes += ir::bytes_of(value.getType());
    }
    return bytes;
  };
  const std::uint64_t carried = varying_bytes(loop->getRegion(0).getArguments());
  llvm::SetVector<Value> invariants;
  mlir::getUsedValuesDefinedAbove(loop->getRegions(), invariants);
  // Most integers among them are indices, which stay in scalar registers.
  invariants.remove_if([](Value value) { return !mlir::getElementTypeOrSelf(value).isFloat(); });
  return carried == 0 ? 0 : carried + varying_bytes(invariants) + sizeof(float);
}

/// The most that is held in any loop of the block that the planes can run together.
std::uint64_t most_bytes_held(const Uniformity& uniformity, mlir::Block& block) {
  std::uint64_t most = 0;
  for (Operation& op : block) {
    const bool is_uniform = is_uniform_control(uniformity, &op);
    if (!is_uniform && !can_be_flattened(&op)) continue;
    if (!llvm::isa<scf::IfOp>(op)) most = std::max(most, bytes_held(uniformity, &op));
    for (mlir::Region& region : op.getRegions()) {
      if (is_uniform && !region.empty())
        most = std::max(most, most_bytes_held(uniformity, region.front()));
    }
  }
  return most;
}

/// Copies a stretch once for each of several planes, an operation at a time.
class Jammer {
 public:
  Jammer(ir::Builder& builder, const Uniformity& uniformity, unsigned planes)
      : b_(builder), uniformity_(uniformity), copies_(planes) {}

  /// The old stretch is left without uses.
  void jam(ir::EachPlaneOp stretch) {
    b_.setInsertionPoint(stretch);
    auto jammed = b_.make<ir::EachPlaneOp>(stretch.getResultTypes());
    jammed->setAttr(jammed_attribute, b_.getI32IntegerAttr(static_cast<int>(copies_.size())));
    b_.createBlock(&jammed.getRegion());
    jam(*stretch.getBody());
    b_.clone(*stretch.getBody()->getTerminator(), copies_[0]);
    stretch->replaceAllUsesWith(jammed);
  }

 private:
  void jam(mlir::Block& block) {
    for (Operation& op : block.without_terminator()) {
      if (is_uniform_control(uniformity_, &op)) {
        merge_uniform(&op);
      } else if (can_be_flattened(&op)) {
        merge_divergent(llvm::cast<scf::WhileOp>(op));
      } else {
        replicate(&op);
      }
    }
  }

  static bool knows_its_plane(Operation* op) {
    return is_unit_position(op) || (llvm::isa<ir::LoadOp, ir::StoreOp>(op) &&
                                    ir::space_of(op->getOperand(0)) == ir::Space::local);
  }

  Operation* copy_for(Operation* op, std::size_t plane) {
    Operation* copy = b_.clone(*op, copies_[plane]);
    copy->walk([&](Operation* inner) {
      if (knows_its_plane(inner))
        inner->setAttr(plane_attribute, b_.getI32IntegerAttr(static_cast<int>(plane)));
    });
    return copy;
  }

  void replicate(Operation* op) {
    const auto is_common = [&](Value value) {
      return llvm::all_equal(llvm::map_range(
          copies_, [&](const mlir::IRMapping& copy) { return copy.lookupOrDefault(value); }));
    };
    const bool is_shared = op->getNumRegions() == 0 && !knows_its_plane(op) &&
                           (mlir::isPure(op) || llvm::isa<ir::LoadOp>(op)) &&
                           llvm::all_of(op->getOperands(), is_common);
    Operation* first = copy_for(op, 0);
    for (std::size_t plane = 1; plane < copies_.size(); ++plane) {
      if (is_shared) {
        copies_[plane].map(op->getResults(), first->getResults());
      } else {
        copy_for(op, plane);
      }
    }
  }

  /// The first `common` values once, and then the others for each plane.
  [[nodiscard]] Values gather(mlir::ValueRange values, std::size_t common) const {
    Values all;
    for (const Value value : values.take_front(common))
      all.push_back(copies_[0].lookupOrDefault(value));
    for (const mlir::IRMapping& copy : copies_) {
      for (const Value value : values.drop_front(common))
        all.push_back(copy.lookupOrDefault(value));
    }
    return all;
  }
  /// The inverse: `all` become the copies of `values`.
  void scatter(mlir::ValueRange values, std::size_t common, mlir::ValueRange all) {
    const std::size_t own = values.size() - common;
    for (auto [plane, copy] : llvm::enumerate(copies_)) {
      copy.map(values.take_front(common), all.take_front(common));
      copy.map(values.drop_front(common), all.slice(common + (plane * own), own));
    }
  }
  mlir::Block* start_block(mlir::Region& region, mlir::ValueRange like) {
    return b_.createBlock(&region, {}, like.getTypes(),
                          llvm::SmallVector<mlir::Location>(like.size(), b_.getLoc()));
  }

  void merge_uniform(Operation* op) {
    const bool is_for = llvm::isa<scf::ForOp>(op);
    const std::size_t controls = llvm::isa<scf::WhileOp>(op) ? 0 : analysis::controls_of(op).size();
    mlir::OperationState state(op->getLoc(), op->getName(), gather(op->getOperands(), controls),
                               mlir::ValueRange(gather(op->getResults(), 0)).getTypes(),
                               op->getAttrDictionary().getValue());
    for (unsigned k = 0; k < op->getNumRegions(); ++k) state.addRegion();
    Operation* merged = b_.mlir::OpBuilder::create(state);
    for (auto [from, to] : llvm::zip_equal(op->getRegions(), merged->getRegions())) {
      if (from.empty()) continue;
      const ir::Builder::InsertionGuard position(b_);
      const std::size_t counters = is_for ? 1 : 0;
      scatter(from.getArguments(), counters,
              start_block(to, gather(from.getArguments(), counters))->getArguments());
      jam(from.front());
      Operation* end = from.front().getTerminator();
      b_.clone(*end)->setOperands(
          gather(end->getOperands(), llvm::isa<scf::ConditionOp>(end) ? 1 : 0));
    }
    scatter(op->getResults(), 0, merged->getResults());
  }

  /// In an inactive lane, `condition` may be poison, which a select does not let through.
  Values narrow(mlir::ValueRange active, mlir::ValueRange conditions) {
    Values both;
    for (const auto [is_on, condition] : llvm::zip_equal(active, conditions))
      both.push_back(b_.make<arith::SelectOp>(is_on, condition, b_.boolean(false)));
    return both;
  }
  /// Of values that stand plane after plane, `yes` where that plane's condition holds.
  Values blend(mlir::ValueRange conditions, mlir::ValueRange yes, mlir::ValueRange no) {
    Values blended;
    for (std::size_t k = 0; k < yes.size(); ++k)
      blended.push_back(
          b_.make<arith::SelectOp>(conditions[k * copies_.size() / yes.size()], yes[k], no[k]));
    return blended;
  }

  /// Runs the block in all lanes, loading only in the active ones. Gives its terminator's operands.
  Values flatten(mlir::Block* block, mlir::ValueRange active) {
    if (block == nullptr) return {};
    for (Operation& op : block->without_terminator()) {
      if (auto branch = llvm::dyn_cast<scf::IfOp>(op)) {
        const Values taken = gather(branch.getCondition(), 0);
        const Values untaken = llvm::map_to_vector(taken, [&](Value is) { return b_.invert(is); });
        const Values yes = flatten(branch.thenBlock(), narrow(active, taken));
        const Values no = flatten(branch.elseBlock(), narrow(active, untaken));
        scatter(op.getResults(), 0, blend(taken, yes, no));
      } else if (auto load = llvm::dyn_cast<ir::LoadOp>(op)) {
        for (const auto [plane, guard] :
             llvm::enumerate(narrow(active, gather(load.getGuard(), 0))))
          llvm::cast<ir::LoadOp>(copy_for(load, plane)).getGuardMutable().set(guard);
      } else {
        replicate(&op);
      }
    }
    Operation* end = block->getTerminator();
    return gather(end->getOperands().drop_front(llvm::isa<scf::ConditionOp>(end) ? 1 : 0), 0);
  }

  // The state is which lanes are still in the loop, the results so far, and the carried values.
  void merge_divergent(scf::WhileOp loop) {
    const std::size_t planes = copies_.size();
    const std::size_t result_count = planes * loop.getNumResults();
    Values initial(planes, b_.boolean(true));
    for (const Value result : gather(loop.getResults(), 0))
      initial.push_back(b_.constant_like(result, 0));
    initial.append(gather(loop.getInits(), 0));
    auto merged = b_.make<scf::WhileOp>(mlir::ValueRange(initial).getTypes(), initial);
    const ir::Builder::InsertionGuard position(b_);
    b_.make<scf::YieldOp>(start_block(merged.getAfter(), initial)->getArguments());

    const mlir::ValueRange state = start_block(merged.getBefore(), initial)->getArguments();
    const mlir::ValueRange active = state.take_front(planes);
    scatter(loop.getBeforeArguments(), 0, state.drop_front(planes + result_count));
    const Values passed = flatten(loop.getBeforeBody(), active);
    const Values going_on = narrow(active, gather(loop.getConditionOp().getCondition(), 0));
    Values next = going_on;
    next.append(blend(active, passed, state.slice(planes, result_count)));
    scatter(loop.getAfterArguments(), 0, passed);
    next.append(flatten(loop.getAfterBody(), going_on));

    Value any = going_on[0];
    for (const Value more : llvm::drop_begin(going_on)) any = b_.make<arith::OrIOp>(any, more);
    const Value votes = b_.make<ir::BallotOp>(any);
    b_.make<scf::ConditionOp>(
        b_.compare(ir::Builder::Predicate::ne, votes, b_.constant_like(votes, 0)), next);
    scatter(loop.getResults(), 0, merged.getResults().slice(planes, result_count));
  }

  ir::Builder& b_;
  const Uniformity& uniformity_;
  llvm::SmallVector<mlir::IRMapping, max_planes> copies_;
};

bool is_candidate(ir::EachPlaneOp stretch) {
  const auto is_array = [](ir::LocalOp) { return mlir::WalkResult::interrupt(); };
  return !stretch->hasAttr(rare_attribute) && holds_a_loop(stretch) && !may_wait(stretch) &&
         !stretch.walk(is_array).wasInterrupted();
}

}  // namespace

void jam_planes(ir::Kernel kernel, const Target& target) {
  const unsigned units = ir::units_of(kernel);
  const unsigned plane_size = ir::plane_size_of(kernel);
  if (units % (2 * plane_size) != 0) return;
  CopyBudget budget(max_copied_operations);
  std::vector<ir::EachPlaneOp> stretches;
  kernel.walk([&](ir::EachPlaneOp stretch) {
    if (budget.covers(stretch) && is_candidate(stretch)) stretches.push_back(stretch);
  });
  if (stretches.empty()) return;

  const Uniformity uniformity(kernel);
  ir::Builder builder(kernel);
  // The other registers are for constants and temporaries.
  const auto register_bytes =
      static_cast<std::uint64_t>(target.simd_registers) * target.simd_bytes * 3 / 4;
  std::vector<ir::EachPlaneOp> replaced;
  // Last first, so that no stretch is copied after it has been given values that the analysis
  // lacks.
  for (ir::EachPlaneOp stretch : llvm::reverse(stretches)) {
    const std::uint64_t held = most_bytes_held(uniformity, *stretch.getBody()) * plane_size;
    unsigned planes = held > 0 ? max_planes : 1;
    while (planes > 1 && (planes * held > register_bytes || units % (planes * plane_size) != 0 ||
                          !budget.covers(stretch, planes - 1)))
      planes /= 2;
    if (planes == 1) continue;
    budget.spend(stretch, planes - 1);
    Jammer(builder, uniformity, planes).jam(stretch);
    replaced.push_back(stretch);
  }
  for (const ir::EachPlaneOp stretch : replaced) stretch->erase();
}

}  // namespace cubist::cpu
