#include "compiler/llvm/nvptx/ptxas_unrolling.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>

namespace cubist::nvptx {
namespace {

/// Four times the largest factor that ptxas has been seen to unroll by.
constexpr std::uint64_t max_unroll_factor = 64;
/// One unit would take hours over more.
constexpr std::uint64_t max_trips = std::uint64_t{1} << 40U;
/// The comment tells it from a pragma of LLVM's, or in the user's own PTX.
constexpr llvm::StringLiteral mark = R"(.pragma "nounroll"; // may be miscounted)";

/// Whether so many steps stay within half of the counter's range.
bool spans_under_half(const llvm::APInt& step, std::uint64_t steps) {
  return (step.sext(128).abs() * steps).getActiveBits() < step.getBitWidth();
}

class LoopJudge {
 public:
  LoopJudge(const llvm::Loop& loop, llvm::ScalarEvolution& evolution)
      : loop_(loop), evolution_(evolution) {}

  [[nodiscard]] bool is_at_risk() const {
    for (llvm::BasicBlock* block : loop_.blocks()) {
      for (llvm::Instruction& instruction : *block) {
        const auto* test = llvm::dyn_cast<llvm::ICmpInst>(&instruction);
        if (test != nullptr && may_end_loop(*test) &&
            (is_at_risk(*test, 0) || is_at_risk(*test, 1)))
          return true;
      }
    }
    return false;
  }

 private:
  /// ptxas sees through logic on predicates, and through a flag for the next iteration.
  [[nodiscard]] bool may_end_loop(const llvm::Value& condition, int depth = 4) const {
    return depth > 0 && llvm::any_of(condition.users(), [&](const llvm::User* user) {
             const auto* instruction = llvm::cast<llvm::Instruction>(user);
             if (!loop_.contains(instruction)) return false;
             if (instruction->isTerminator()) return loop_.isLoopExiting(instruction->getParent());
             return user->getType()->isIntegerTy(1) && may_end_loop(*user, depth - 1);
           });
  }

  [[nodiscard]] bool is_at_risk(const llvm::ICmpInst& test, unsigned side) const {
    if (!evolution_.isSCEVable(test.getOperand(side)->getType())) return false;
    const auto* counter =
        llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution_.getSCEV(test.getOperand(side)));
    if (counter == nullptr || counter->getLoop() != &loop_) return false;
    const auto* step = llvm::dyn_cast<llvm::SCEVConstant>(counter->getStepRecurrence(evolution_));
    if (step == nullptr) return false;
    if (!spans_under_half(step->getAPInt(), max_unroll_factor)) return true;
    if (test.isUnsigned()) return false;

    // For the other tests it treats the distance to the bound as signed.
    const bool is_near = !test.isSigned() && spans_under_half(step->getAPInt(), most_trips());
    if (is_near || counter->getType()->isPointerTy()) return !is_near;
    const llvm::SCEV* low = evolution_.getMinusSCEV(counter->getStart(), step);
    const llvm::SCEV* high = evolution_.getSCEV(test.getOperand(1 - side));
    if (step->getAPInt().isNegative()) std::swap(low, high);
    if (evolution_.willNotOverflow(llvm::Instruction::Sub, true, high, low)) return false;
    // Only for `!=` does it first make sure that the bound lies ahead.
    return test.isSigned() || !evolution_.isKnownNonNegative(low);
  }

  [[nodiscard]] std::uint64_t most_trips() const {
    const auto* most =
        llvm::dyn_cast<llvm::SCEVConstant>(evolution_.getConstantMaxBackedgeTakenCount(&loop_));
    return most != nullptr ? most->getAPInt().getLimitedValue(max_trips) + 1 : max_trips;
  }

  const llvm::Loop& loop_;
  llvm::ScalarEvolution& evolution_;
};

/// LLVM would print this for metadata on the latch, but loses that if it folds the latch away.
void mark_nounroll(const llvm::Loop& loop) {
  llvm::IRBuilder<> b(loop.getHeader(), loop.getHeader()->getFirstInsertionPt());
  b.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(b.getVoidTy(), false), mark, "", true));
}

}  // namespace

void forbid_unsafe_unrolling(llvm::Function& function) {
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  if (loops.empty()) return;
  const llvm::TargetLibraryInfoImpl known_functions(function.getParent()->getTargetTriple());
  llvm::TargetLibraryInfo library(known_functions);
  llvm::AssumptionCache assumptions(function);
  llvm::ScalarEvolution evolution(function, library, assumptions, dominators, loops);
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    if (LoopJudge(*loop, evolution).is_at_risk()) mark_nounroll(*loop);
  }
}

std::string hoist_unrolling_marks(llvm::StringRef ptx) {
  std::string result;
  std::size_t block_start = std::string::npos;
  for (const llvm::StringRef line : llvm::split(ptx.rtrim('\n'), '\n')) {
    const bool moves = line.trim() == mark && block_start != std::string::npos;
    result.insert(moves ? block_start : result.size(), line.str() + '\n');
    if (line.starts_with("$L__BB")) block_start = result.size();
  }
  return result;
}

}  // namespace cubist::nvptx
