#include <optional>
#include <vector>

#include <llvm/IR/Instructions.h>

#include "compiler/ir/predicate.hpp"
#include "compiler/llvm/cpu/passes/arrange.hpp"
#include "compiler/llvm/cpu/passes/copying.hpp"
#include "compiler/passes/accesses/spans.hpp"

namespace cubist::cpu {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using mlir::Operation;
using mlir::Value;
using Predicate = ir::Builder::Predicate;

constexpr std::size_t max_copied_operations = 1500;
/// In straight-line code, one check among more operations than this is not worth a copy.
constexpr std::size_t max_operations_per_check = 40;
/// A constant up to this is taken for the near edge of the data, and any other bound for the far.
constexpr std::int64_t max_near_edge = 32;
constexpr int max_depth = 10;

bool follows_the_cube(Value value, int depth = max_depth) {
  Operation* op = value.getDefiningOp();
  if (op == nullptr || depth == 0) return false;
  if (auto position = llvm::dyn_cast<ir::PositionOp>(op))
    return !is_unit_position(op) && position.getWhich() <= ir::Coordinate::cube_z;
  return llvm::any_of(op->getOperands(), [&](Value in) { return follows_the_cube(in, depth - 1); });
}

/// Whether a position in the midst of the data, and `bound`, are likely to satisfy the predicate.
bool is_usual(Predicate predicate, Value bound) {
  const llvm::CmpInst::Predicate kind = ir::to_llvm(predicate);
  if (llvm::ICmpInst::isEquality(kind)) return predicate == Predicate::ne;
  const auto constant = ir::constant_integer(bound);
  const bool is_near =
      constant && llvm::SignExtend64(*constant, ir::width_of(bound)) <= max_near_edge;
  return is_near == (llvm::ICmpInst::isGT(kind) || llvm::ICmpInst::isGE(kind));
}

Predicate swapped(Predicate predicate) {
  using enum Predicate;
  static constexpr std::array table{eq, ne, sgt, sge, slt, sle, ugt, uge, ult, ule};
  return table[static_cast<std::size_t>(predicate)];
}

/// Guesses the outcomes of a stretch's comparisons, and builds the test of those guesses. A wrong
/// guess costs only speed.
class Interior {
 public:
  Interior(ir::Builder& builder, ir::EachPlaneOp stretch)
      : b_(builder),
        stretch_(stretch),
        spans_(builder,
               [stretch](Value value) {
                 return !stretch->isAncestor(value.getParentBlock()->getParentOp());
               }),
        copy_(builder),
        test_(builder.boolean(true)) {
    b_.setInsertionPoint(stretch);
    visit(*stretch.getBody(), true);
  }

  [[nodiscard]] bool is_worth_a_copy() const {
    const std::size_t limit = copy_.decisions() * max_operations_per_check;
    return helps_a_loop_ || (!has_one_plane(b_.kernel()) && size_of(stretch_, limit) <= limit);
  }

  void specialise() {
    auto choice = b_.make<scf::IfOp>(stretch_.getResultTypes(), test_, true, true);
    stretch_->replaceAllUsesWith(choice);
    b_.setInsertionPointToEnd(choice.thenBlock());
    b_.make<scf::YieldOp>(copy_.of_operation(stretch_));
    b_.setInsertionPointToEnd(choice.elseBlock());
    stretch_->moveBefore(b_.make<scf::YieldOp>(stretch_.getResults()));
    stretch_->setAttr(rare_attribute, b_.getUnitAttr());
  }

 private:
  /// A check that a branch protects may be far out of range where the branch is not taken.
  void visit(mlir::Block& block, bool is_unconditional) {
    for (Operation& op : block) {
      if (llvm::isa<ir::LoadOp, ir::StoreOp, ir::AtomicOp>(op)) {
        if (ir::space_of(op.getOperand(0)) == ir::Space::global &&
            (is_unconditional || follows_the_cube(op.getOperand(1))))
          expect(llvm::cast<ir::Access>(op).getGuard(), true, true);
      } else if (auto branch = llvm::dyn_cast<scf::IfOp>(op)) {
        visit(branch, is_unconditional);
      } else if (op.getNumRegions() > 0) {
        const std::size_t before = copy_.decisions();
        for (mlir::Region& region : op.getRegions()) visit(region.front(), is_unconditional);
        helps_a_loop_ |= copy_.decisions() > before;
      } else if (llvm::isa<arith::MinUIOp, arith::MaxUIOp, arith::MinSIOp, arith::MaxSIOp>(op)) {
        expect_no_clamp(&op);
      }
    }
  }

  void visit(scf::IfOp branch, bool is_unconditional) {
    mlir::Block* usual = branch.thenBlock();
    mlir::Block* other = branch.elseBlock();
    if (other != nullptr && other->getOperations().size() > usual->getOperations().size())
      std::swap(usual, other);
    const bool is_decided = expect(branch.getCondition(), usual == branch.thenBlock(), false);
    helps_a_loop_ |= is_decided && holds_a_loop(branch);
    visit(*usual, is_unconditional && is_decided);
    if (other != nullptr && !is_decided) visit(*other, false);
  }

  /// Says whether the guesses give the condition that truth.
  bool expect(Value condition, bool truth, bool is_guard, int depth = max_depth) {
    Operation* op = condition.getDefiningOp();
    if (const auto known = ir::constant_integer(condition)) return (*known != 0) == truth;
    if (const auto guess = guesses_.find(condition); guess != guesses_.end())
      return guess->second == truth;
    if (op == nullptr || depth == 0 || !stretch_->isProperAncestor(op)) return false;
    const auto both = [&](Value a, Value b) {
      const bool first = expect(a, truth, is_guard, depth - 1);
      return expect(b, truth, is_guard, depth - 1) && first;
    };
    if (truth ? llvm::isa<arith::AndIOp>(op) : llvm::isa<arith::OrIOp>(op))
      return both(op->getOperand(0), op->getOperand(1));
    if (llvm::isa<arith::SelectOp>(op)) return both(op->getOperand(1), op->getOperand(2));
    if (llvm::isa<arith::XOrIOp>(op) && ir::constant_integer(op->getOperand(1)) == 1)
      return expect(op->getOperand(0), !truth, is_guard, depth - 1);
    auto compare = llvm::dyn_cast<arith::CmpIOp>(op);
    if (!compare) return false;
    const Predicate predicate =
        truth ? compare.getPredicate() : arith::invertPredicate(compare.getPredicate());
    if (!assume(predicate, compare.getLhs(), compare.getRhs(), is_guard) &&
        !assume(swapped(predicate), compare.getRhs(), compare.getLhs(), is_guard))
      return false;
    guesses_[condition] = truth;
    copy_.decide(condition, b_.boolean(truth));
    return true;
  }

  void expect_no_clamp(Operation* op) {
    const Predicate keeps = llvm::isa<arith::MinUIOp>(op)   ? Predicate::ule
                            : llvm::isa<arith::MinSIOp>(op) ? Predicate::sle
                            : llvm::isa<arith::MaxUIOp>(op) ? Predicate::uge
                                                            : Predicate::sge;
    for (const unsigned k : {0, 1}) {
      if (!assume(keeps, op->getOperand(k), op->getOperand(1 - k), false)) continue;
      spans_.equate(op->getResult(0), op->getOperand(k));
      return copy_.decide(op->getResult(0), op->getOperand(k));
    }
  }

  /// Adds to the test, if that is possible and it is likely to pass.
  bool assume(Predicate predicate, Value value, Value bound, bool is_guard) {
    if (predicate == Predicate::eq || !value.getType().isInteger()) return false;
    if (!is_guard &&
        (!is_usual(predicate, bound) || !follows_the_cube(value) || follows_the_cube(bound)))
      return false;
    const std::optional<passes::Span> span = spans_.of(value);
    const std::optional<passes::Span> limit = spans_.of(bound);
    if (!span || !limit || limit->extent || (!is_guard && !span->extent)) return false;
    const Value holds = spans_.always(predicate, *span, limit->base);
    if (ir::constant_integer(holds) == 0) return false;
    test_ = b_.createOrFold<arith::AndIOp>(holds, test_);
    return true;
  }

  ir::Builder& b_;
  ir::EachPlaneOp stretch_;
  passes::Spans spans_;
  FoldingCopy copy_;
  Value test_;
  llvm::DenseMap<Value, bool> guesses_;
  bool helps_a_loop_ = false;
};

}  // namespace

void specialise_interior(ir::Kernel kernel) {
  std::vector<ir::EachPlaneOp> stretches;
  kernel.walk([&](ir::EachPlaneOp stretch) {
    // In a single plane of straight-line code, the test would cost as much as the checks.
    if (!has_one_plane(kernel) || holds_a_loop(stretch)) stretches.push_back(stretch);
  });
  ir::Builder builder(kernel);
  CopyBudget budget(max_copied_operations);
  for (const ir::EachPlaneOp stretch : stretches) {
    if (!budget.covers(stretch)) continue;
    Interior interior(builder, stretch);
    if (!interior.is_worth_a_copy()) continue;
    budget.spend(stretch);
    interior.specialise();
  }
}

}  // namespace cubist::cpu
