#include <algorithm>
#include <bit>
#include <limits>
#include <vector>

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/Dominance.h>
#include <mlir/IR/Matchers.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Transforms/CSE.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

#include "compiler/ir/evaluate.hpp"
#include "compiler/passes/passes.hpp"

namespace cubist::passes {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using mlir::LogicalResult;
using mlir::PatternRewriter;
using mlir::Value;

/// Covers what MLIR's folders leave: inexact conversions, fma, rounding, mixed vectors.
struct EvaluateConstants : mlir::RewritePattern {
  explicit EvaluateConstants(mlir::MLIRContext* context)
      : RewritePattern(MatchAnyOpTypeTag(), 1, context) {}

  LogicalResult matchAndRewrite(mlir::Operation* op, PatternRewriter& rewriter) const override {
    const auto is_constant = [](Value operand) {
      return mlir::matchPattern(operand, mlir::m_Constant());
    };
    if (op->getNumResults() != 1 || !llvm::all_of(op->getOperands(), is_constant))
      return mlir::failure();
    const std::optional<ir::Evaluator> evaluate = ir::evaluator_for(op->getResult(0));
    if (!evaluate) return mlir::failure();
    llvm::SmallVector<llvm::SmallVector<ir::Bits>, 3> operands(3, llvm::SmallVector<ir::Bits>{0});
    for (mlir::OpOperand& operand : op->getOpOperands()) {
      operands[operand.getOperandNumber()] =
          ir::bits_of(operand.get().getDefiningOp<arith::ConstantOp>().getValue());
    }
    const mlir::Type type = op->getResult(0).getType();
    llvm::SmallVector<ir::Bits> lanes;
    for (unsigned lane = 0; lane < ir::lanes_of(type); ++lane) {
      const auto in = [&](unsigned k) { return operands[k][lane % operands[k].size()]; };
      lanes.push_back((*evaluate)(in(0), in(1), in(2)));
    }
    rewriter.replaceOpWithNewOp<arith::ConstantOp>(op, ir::constant_of(type, lanes));
    return mlir::success();
  }
};

/// A target's own conversion is not left to do this: NVIDIA's Vulkan driver gets a NaN wrong.
LogicalResult widen_constant_halves(ir::RoutineOp op, PatternRewriter& rewriter) {
  auto constant = op.getInputs().front().getDefiningOp<arith::ConstantOp>();
  if (!constant || op.opcode() != detail::Op::cast || op.from_element() != Element::f16 ||
      op.to_element() != Element::f32) {
    return mlir::failure();
  }
  llvm::SmallVector<ir::Bits> lanes = ir::bits_of(constant.getValue());
  for (ir::Bits& lane : lanes) {
    const llvm::APFloat half(llvm::APFloat::IEEEhalf(), llvm::APInt(16, lane));
    lane = std::bit_cast<std::uint32_t>(half.convertToFloat());
  }
  rewriter.replaceOpWithNewOp<arith::ConstantOp>(op, ir::constant_of(op.getType(), lanes));
  return mlir::success();
}

LogicalResult compare_bounds(ir::InBoundsOp op, PatternRewriter& rewriter) {
  Value length = op.getLength();
  if (length.getType() != op.getIndex().getType()) {
    length = arith::ExtUIOp::create(rewriter, op.getLoc(), op.getIndex().getType(), length);
  }
  rewriter.replaceOpWithNewOp<arith::CmpIOp>(op, arith::CmpIPredicate::ult, op.getIndex(), length);
  return mlir::success();
}

/// A number that a float is sure not to be below. Subnormals, which may be flushed, count as 0.
double lower_bound(Value value, int depth = 8) {
  constexpr double none = -std::numeric_limits<double>::infinity();
  if (llvm::APFloat constant(0.0); mlir::matchPattern(value, mlir::m_ConstantFloat(&constant)))
    return constant.isNormal() ? constant.convertToDouble() : constant.isZero() ? 0 : none;
  mlir::Operation* op = value.getDefiningOp();
  if (op == nullptr || depth == 0) return none;
  const auto in = [&](unsigned k) { return lower_bound(op->getOperand(k), depth - 1); };
  const auto of_product = [&] { return op->getOperand(0) == op->getOperand(1) ? 0 : none; };
  const auto of_sum = [&](double a, unsigned k) {
    if (a < 0) return none;
    const double b = in(k);
    return b < 0 ? none : std::max(a, b);
  };
  return llvm::TypeSwitch<mlir::Operation*, double>(op)
      .Case([&](arith::MulFOp) { return of_product(); })
      .Case([&](arith::AddFOp) { return of_sum(in(0), 1); })
      .Case([&](mlir::math::FmaOp) { return of_sum(of_product(), 2); })
      .Case([&](arith::MaximumFOp) { return std::max(in(0), in(1)); })
      .Case<mlir::math::AbsFOp, arith::UIToFPOp>([](auto) { return 0; })
      .Default(none);
}

/// The math routines test for tiny operands, which a sum of squares and an epsilon never is.
LogicalResult never_below(arith::CmpFOp op, PatternRewriter& rewriter) {
  llvm::APFloat limit(0.0);
  if (op.getPredicate() != arith::CmpFPredicate::OLT ||
      !mlir::matchPattern(op.getRhs(), mlir::m_ConstantFloat(&limit)) ||
      !(lower_bound(op.getLhs()) >= limit.convertToDouble())) {
    return mlir::failure();
  }
  rewriter.replaceOpWithNewOp<arith::ConstantOp>(op, rewriter.getZeroAttr(op.getType()));
  return mlir::success();
}

bool is_cheap_to_speculate(mlir::Region& arm) {
  int budget = 6;
  return llvm::all_of(arm.front().without_terminator(), [&](mlir::Operation& op) {
    if (llvm::isa<arith::ConstantOp>(op)) return true;
    --budget;
    return budget >= 0 && op.getNumRegions() == 0 && mlir::isPure(&op) &&
           !llvm::isa<arith::DivFOp, mlir::math::SqrtOp, ir::RoutineOp, ir::CallOp>(op);
  });
}

/// A few operations cost less than a branch on every target, and `a && b` becomes plain logic.
LogicalResult select_instead_of_branch(scf::IfOp op, PatternRewriter& rewriter) {
  if (op.getNumResults() == 0 || !is_cheap_to_speculate(op.getThenRegion()) ||
      !is_cheap_to_speculate(op.getElseRegion())) {
    return mlir::failure();
  }
  for (mlir::Block* arm : {op.thenBlock(), op.elseBlock()}) {
    while (!llvm::hasSingleElement(*arm)) rewriter.moveOpBefore(&arm->front(), op);
  }
  llvm::SmallVector<Value> results;
  for (const auto [yes, no] :
       llvm::zip_equal(op.thenYield().getOperands(), op.elseYield().getOperands())) {
    results.push_back(arith::SelectOp::create(rewriter, op.getLoc(), op.getCondition(), yes, no));
  }
  rewriter.replaceOp(op, results);
  return mlir::success();
}

/// As MLIR leaves the negation of a comparison.
bool are_opposite(Value a, Value b) {
  auto first = a.getDefiningOp<arith::CmpIOp>();
  auto second = b.getDefiningOp<arith::CmpIOp>();
  return first && second && llvm::equal(first.getOperands(), second.getOperands()) &&
         first.getPredicate() == arith::invertPredicate(second.getPredicate());
}

/// `c ? b : false` is `c & b`, and `c ? true : b` is `c | b`. No value here is ever poison.
LogicalResult logic_instead_of_select(arith::SelectOp op, PatternRewriter& rewriter) {
  if (op.getType() != op.getCondition().getType()) return mlir::failure();
  if (op.getFalseValue() == op.getCondition() ||
      mlir::matchPattern(op.getFalseValue(), mlir::m_Zero())) {
    rewriter.replaceOpWithNewOp<arith::AndIOp>(op, op.getCondition(), op.getTrueValue());
  } else if (op.getTrueValue() == op.getCondition() ||
             mlir::matchPattern(op.getTrueValue(), mlir::m_One())) {
    rewriter.replaceOpWithNewOp<arith::OrIOp>(op, op.getCondition(), op.getFalseValue());
  } else if (are_opposite(op.getCondition(), op.getFalseValue())) {
    rewriter.replaceOpWithNewOp<arith::OrIOp>(op, op.getFalseValue(), op.getTrueValue());
  } else {
    return mlir::failure();
  }
  return mlir::success();
}

/// MLIR's pattern that moves the arm of a loop's last branch into the loop's body. It forgets to
/// pass on a value that the arm only yields, and mixes up a result that is passed on twice.
class SoundMoveIfDown : public mlir::OpRewritePattern<scf::WhileOp> {
 public:
  explicit SoundMoveIfDown(std::unique_ptr<mlir::RewritePattern> original)
      : OpRewritePattern(original->getContext()), original_(std::move(original)) {}

  LogicalResult matchAndRewrite(scf::WhileOp loop, PatternRewriter& rewriter) const override {
    auto branch = llvm::dyn_cast_if_present<scf::IfOp>(loop.getConditionOp()->getPrevNode());
    if (!branch) return mlir::failure();
    for (const auto [result, yielded] :
         llvm::zip_equal(branch.getResults(), branch.thenYield().getOperands())) {
      if (result.hasNUsesOrMore(2) ||
          (!result.use_empty() && Value(yielded).getParentRegion() == &loop.getBefore()))
        return mlir::failure();
    }
    return original_->matchAndRewrite(loop, rewriter);
  }

 private:
  std::unique_ptr<mlir::RewritePattern> original_;
};

mlir::RewritePatternSet gather_patterns(mlir::MLIRContext* context) {
  mlir::RewritePatternSet patterns(context);
  for (const mlir::RegisteredOperationName name : context->getRegisteredOperations()) {
    // Its patterns merge two roundings into one.
    if (name.getTypeID() != mlir::TypeID::get<arith::TruncFOp>())
      name.getCanonicalizationPatterns(patterns, context);
  }
  for (std::unique_ptr<mlir::RewritePattern>& pattern : patterns.getNativePatterns()) {
    if (pattern->getDebugName().ends_with("WhileMoveIfDown"))
      pattern = std::make_unique<SoundMoveIfDown>(std::move(pattern));
  }
  patterns.add<EvaluateConstants>(context).add(widen_constant_halves).add(never_below);
  patterns.add(compare_bounds).add(select_instead_of_branch).add(logic_instead_of_select);
  return patterns;
}

/// Takes one nesting level at a time. Given the whole kernel, MLIR's driver would go over every
/// enclosing region again after each rewrite, which is quadratic. Says whether anything changed.
bool rewrite_level_by_level(ir::Kernel kernel, const mlir::FrozenRewritePatternSet& patterns) {
  mlir::GreedyRewriteConfig config;
  config.setStrictness(mlir::GreedyRewriteStrictness::ExistingAndNewOps)
      .setScope(&kernel.getBody());
  bool any_changed = false;
  std::vector<mlir::Block*> level{&kernel.front()};
  while (!level.empty()) {
    std::vector<mlir::Operation*> ops;
    for (mlir::Block* block : level) llvm::append_range(ops, llvm::make_pointer_range(*block));
    std::ranges::reverse(ops);  // the driver takes the last first
    bool changed = false;
    (void)mlir::applyOpPatternsGreedily(ops, patterns, config, &changed);
    any_changed |= changed;
    std::vector<mlir::Block*> deeper;
    for (mlir::Block* block : level) {
      for (mlir::Operation& op : *block) {
        for (mlir::Region& region : op.getRegions())
          llvm::append_range(deeper, llvm::make_pointer_range(region));
      }
    }
    level = std::move(deeper);
  }
  return any_changed;
}

/// At the top of the kernel, equal ones are common subexpressions.
void gather_constants(ir::Kernel kernel) {
  std::vector<mlir::Operation*> constants;
  kernel.walk([&](arith::ConstantOp constant) { constants.push_back(constant); });
  for (mlir::Operation* constant : llvm::reverse(constants)) {
    if (constant != &kernel.front().front()) constant->moveBefore(&kernel.front().front());
  }
}

}  // namespace

void simplify(ir::Kernel kernel) {
  const mlir::FrozenRewritePatternSet patterns = gather_patterns(kernel.getContext());
  // Stopping short of a fixed point leaves a valid kernel.
  constexpr int max_rounds = 10;
  for (int round = 0; round < max_rounds && rewrite_level_by_level(kernel, patterns); ++round) {
  }
  gather_constants(kernel);
  mlir::IRRewriter rewriter(kernel.getContext());
  mlir::DominanceInfo dominance;
  mlir::eliminateCommonSubExpressions(rewriter, dominance, kernel);
}

}  // namespace cubist::passes
