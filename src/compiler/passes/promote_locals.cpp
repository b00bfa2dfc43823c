#include <optional>
#include <vector>

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>

#include "compiler/ir/builder.hpp"
#include "compiler/passes/passes.hpp"

namespace cubist::passes {
namespace {

namespace scf = mlir::scf;
using mlir::Value;

/// A larger array would only be spilled again.
constexpr std::uint64_t max_elements = 256;

/// The element that a load or a store is sure to access.
std::optional<std::uint64_t> fixed_element(mlir::Operation* access, std::uint64_t count) {
  if (!llvm::isa<ir::LoadOp, ir::StoreOp>(access)) return std::nullopt;
  auto element = llvm::cast<ir::Access>(access);
  const std::optional<std::uint64_t> index = ir::constant_integer(element.getIndex());
  const bool is_sure = index && *index < count && ir::constant_integer(element.getGuard()) == 1;
  return is_sure ? index : std::nullopt;
}

class Promotion {
 public:
  explicit Promotion(ir::Kernel kernel) : b_(kernel) {
    kernel.walk([&](ir::LocalOp local) { consider(local); });
    if (first_slots_.empty()) return;
    rewrite(kernel.front());
    for (const auto& [local, first] : first_slots_) local->erase();
  }

 private:
  /// One element of one array.
  using Slot = std::size_t;
  using Slots = llvm::SmallSetVector<Slot, 4>;

  void consider(ir::LocalOp local) {
    const std::uint64_t count = local.getCount();
    if (count > max_elements || !llvm::all_of(local->getUsers(), [&](mlir::Operation* user) {
          return fixed_element(user, count).has_value();
        })) {
      return;
    }
    first_slots_[local] = values_.size();
    for (mlir::Operation* user : local->getUsers()) {
      const Slot slot = values_.size() + fixed_element(user, count).value_or(0);
      slots_[user] = slot;
      if (!llvm::isa<ir::StoreOp>(user)) continue;
      for (mlir::Operation* op = user; op->getBlock() != local->getBlock();) {
        op = op->getParentOp();
        if (!written_in_[op].insert(slot)) break;
      }
    }
    // The declaration dominates every access, and nothing is carried past it.
    values_.resize(values_.size() + count, b_.constant(local.getElement(), 0));
  }

  llvm::SmallVector<Value> current(const Slots& slots) {
    return llvm::map_to_vector(slots, [&](Slot slot) { return values_[slot]; });
  }
  void update(const Slots& slots, mlir::ValueRange values) {
    for (const auto [slot, value] : llvm::zip_equal(slots, values)) values_[slot] = value;
  }

  void rewrite(mlir::Block& block) {
    for (mlir::Operation& op : llvm::make_early_inc_range(block)) {
      if (op.getNumRegions() > 0) {
        rewrite_regions(&op);
      } else if (const auto access = slots_.find(&op); access != slots_.end()) {
        if (auto store = llvm::dyn_cast<ir::StoreOp>(op)) {
          values_[access->second] = store.getValue();
        } else {
          op.getResult(0).replaceAllUsesWith(values_[access->second]);
        }
        slots_.erase(access);
        op.erase();
      }
    }
  }

  /// Threads what the regions write through their arguments, terminators and results.
  void rewrite_regions(mlir::Operation* op) {
    Slots slots;
    if (const auto found = written_in_.find(op); found != written_in_.end()) {
      slots = std::move(found->second);
      written_in_.erase(found);
    }
    const llvm::SmallVector<Value> before = current(slots);
    const bool is_loop = llvm::isa<scf::ForOp, scf::WhileOp>(op);
    for (mlir::Region& region : op->getRegions()) {
      if (region.empty() && slots.empty()) continue;
      if (region.empty()) {
        b_.createBlock(&region);
        b_.make<scf::YieldOp>();
      }
      mlir::Block& block = region.front();
      update(slots, before);
      if (is_loop) {
        for (const Slot slot : slots)
          values_[slot] = block.addArgument(values_[slot].getType(), op->getLoc());
      }
      rewrite(block);
      block.getTerminator()->insertOperands(block.getTerminator()->getNumOperands(),
                                            current(slots));
    }
    if (slots.empty()) return;

    mlir::OperationState state(op->getLoc(), op->getName(), op->getOperands(), op->getResultTypes(),
                               op->getAttrs());
    if (is_loop) state.addOperands(before);
    state.addTypes(mlir::ValueRange(before).getTypes());
    for (mlir::Region& region : op->getRegions()) state.addRegion()->takeBody(region);
    b_.setInsertionPoint(op);
    mlir::Operation* wider = b_.OpBuilder::create(state);
    op->replaceAllUsesWith(wider->getResults().drop_back(slots.size()));
    update(slots, wider->getResults().take_back(slots.size()));
    op->erase();
  }

  ir::Builder b_;
  llvm::DenseMap<mlir::Operation*, Slot> first_slots_;  ///< By promoted array.
  llvm::DenseMap<mlir::Operation*, Slot> slots_;        ///< By access.
  llvm::DenseMap<mlir::Operation*, Slots>
      written_in_;  ///< Of arrays declared outside the operation.
  std::vector<Value> values_;
};

}  // namespace

void promote_locals(ir::Kernel kernel) { const Promotion promotion(kernel); }

}  // namespace cubist::passes
