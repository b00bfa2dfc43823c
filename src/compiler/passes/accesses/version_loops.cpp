#include <llvm/ADT/DenseSet.h>
#include <mlir/IR/IRMapping.h>

#include "compiler/analysis/uniformity.hpp"
#include "compiler/passes/accesses/accesses.hpp"
#include "compiler/passes/accesses/checks.hpp"
#include "compiler/passes/accesses/spans.hpp"

namespace cubist::passes {
namespace {

namespace scf = mlir::scf;
using mlir::Operation;
using mlir::Value;
using mlir::WalkResult;

constexpr std::size_t max_copied_operations = 1500;
/// One check among more operations than this is not worth a copy.
constexpr std::size_t max_operations_per_check = 60;

/// Whether the units of a plane could not be parted here: they work together, or one may wait for
/// another's atomic.
bool holds_units_together(Operation* op) {
  const ir::Facts facts = ir::facts_of(op);
  return facts.convergence.level != ir::Level::none || facts.involves_plane ||
         facts.is_asynchronous ||
         (facts.is_atomic && !op->use_empty() && op->getParentOfType<scf::WhileOp>());
}

class Versioning {
 public:
  explicit Versioning(ir::Kernel kernel) : b_(kernel) {
    llvm::DenseSet<Operation*> together;
    kernel.walk([&](Operation* op) {
      if (op == kernel || !holds_units_together(op)) return;
      while (op != nullptr && together.insert(op).second) op = op->getParentOp();
    });
    std::optional<analysis::Uniformity> uniformity;
    // A barrier may rest on a result being uniform, which the test need not be.
    const auto must_stay_uniform = [&](Value result) {
      if (together.empty()) return false;
      if (!uniformity) uniformity.emplace(kernel);
      return uniformity->dynamic(result) != ir::Level::none;
    };
    kernel.walk([&](mlir::LoopLikeOpInterface loop) {
      if (!together.contains(loop) && llvm::none_of(loop->getResults(), must_stay_uniform))
        eligible_.insert(loop);
    });
  }

  /// Outer loops first, where a test is made least often.
  void visit(Operation* op) {
    if (eligible_.contains(op)) op = version(op);
    for (mlir::Region& region : op->getRegions()) {
      if (region.empty()) continue;
      for (Operation& inner : llvm::make_early_inc_range(region.front())) visit(&inner);
    }
  }

 private:
  /// Gives the copy without checks, or the loop itself.
  Operation* version(Operation* loop) {
    std::size_t size = 0;
    if (loop->walk([&](Operation*) {
              return ++size > budget_ ? WalkResult::interrupt() : WalkResult::advance();
            })
            .wasInterrupted()) {
      return loop;
    }
    b_.stand_before(loop);
    const auto is_outside = [&](Value value) {
      return !loop->isAncestor(value.getParentBlock()->getParentOp());
    };
    Spans spans(b_, is_outside);
    llvm::DenseSet<Value> decided;
    llvm::SmallVector<Value> tests;
    Batch accesses;
    loop->walk([&](ir::Access access) { accesses.push_back(access); });
    const Checks checks(accesses);
    const auto decide = [&](Value test, mlir::ValueRange conditions) {
      if (!test || ir::constant_integer(test) == 0) return;
      decided.insert_range(conditions);
      tests.push_back(test);
    };
    for (const Value condition : checks.others)
      decide(is_outside(condition) ? condition : Value(), condition);
    for (const Neighbours& group : checks.groups)
      decide(throughout(spans, group), group.conditions);
    if (size > decided.size() * max_operations_per_check) return loop;
    budget_ -= size;

    auto choice = make_fast_path(b_, conjunction(b_, tests), loop->getResultTypes());
    loop->replaceAllUsesWith(choice);
    b_.setInsertionPointToEnd(choice.thenBlock());
    mlir::IRMapping copies;
    Operation* fast = b_.clone(*loop, copies);
    b_.make<scf::YieldOp>(fast->getResults());
    b_.setInsertionPointToEnd(choice.elseBlock());
    loop->moveBefore(b_.make<scf::YieldOp>(loop->getResults()));
    loop->walk([&](Operation* op) {
      if (op != loop && eligible_.contains(op)) eligible_.insert(copies.lookup(op));
      auto access = llvm::dyn_cast<ir::Access>(op);
      if (!access) return;
      llvm::SmallVector<Value> left;
      for (const Value conjunct : conjuncts_of(access.getGuard())) {
        if (!decided.contains(conjunct)) left.push_back(copies.lookupOrDefault(conjunct));
      }
      b_.stand_before(copies.lookup(op));
      guard_of(copies.lookup(op)).set(conjunction(b_, left));
    });
    return fast;
  }

  /// A test that the comparisons always hold, or null.
  Value throughout(Spans& spans, const Neighbours& group) {
    const std::optional<Span> limit = spans.of(group.length);
    if (!limit || limit->extent) return {};
    const std::optional<Span> index = spans.of(group.lowest);
    if (!index) return {};
    return spans.always(ir::Builder::Predicate::ult, *index, group.end(b_, limit->base));
  }

  ir::Builder b_;
  llvm::DenseSet<Operation*> eligible_;
  std::size_t budget_ = max_copied_operations;
};

}  // namespace

void version_loops(ir::Kernel kernel) { Versioning(kernel).visit(kernel); }

}  // namespace cubist::passes
