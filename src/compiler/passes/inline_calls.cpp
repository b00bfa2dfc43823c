#include "compiler/passes/inline_calls.hpp"

#include <functional>
#include <map>
#include <vector>

#include <llvm/ADT/SetVector.h>
#include <mlir/IR/IRMapping.h>
#include <mlir/IR/Matchers.h>
#include <mlir/Transforms/RegionUtils.h>

#include "compiler/ir/builder.hpp"

namespace cubist::passes {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using Calls = std::vector<ir::CallOp>;

/// A call costs about a tenth of a function of this many operations. `pow` has more, `erfc` fewer.
constexpr std::size_t min_called_operations = 96;
/// A branch that is seldom taken need only be longer than its call.
constexpr std::size_t min_cold_operations = 32;
/// Inlining one function may add this many scalar operations, which take tens of milliseconds to
/// compile.
constexpr std::size_t max_growth = 1024;

struct Size {
  std::size_t operations = 0;
  std::size_t scalar_operations = 0;
};

Size size_of(mlir::Region& region) {
  Size size;
  region.walk([&](mlir::Operation* op) {
    if (op->getNumResults() == 0 || llvm::isa<arith::ConstantOp>(op)) return;
    ++size.operations;
    size.scalar_operations += ir::lanes_of(op->getResult(0).getType());
  });
  return size;
}

bool is_constant(mlir::Value value) { return mlir::matchPattern(value, mlir::m_Constant()); }

class Inliner {
 public:
  void inline_call(ir::CallOp call, ir::Function callee) {
    auto caller = call->getParentOfType<ir::Function>();
    ir::Builder& b = builders_.try_emplace(caller, caller).first->second;
    b.stand_before(call);
    mlir::IRMapping copies;
    copies.map(callee.getArguments(), call.getInputs());
    for (mlir::Operation& op : callee.front().without_terminator()) {
      if (auto constant = llvm::dyn_cast<arith::ConstantOp>(op)) {
        copies.map(constant.getResult(), b.constant(constant.getValue()));
      } else {
        b.clone(op, copies)->walk([&](mlir::Operation* copy) { copy->setLoc(call.getLoc()); });
      }
    }
    for (auto [result, value] :
         llvm::zip_equal(call.getResults(), callee.front().getTerminator()->getOperands())) {
      result.replaceAllUsesWith(copies.lookup(value));
    }
    call.erase();
  }

 private:
  std::map<mlir::Operation*, ir::Builder> builders_;  ///< Each keeps its function's constants.
};

/// Moves a branch's first arm into a cold function.
void outline(scf::IfOp branch, ir::Function caller) {
  llvm::SetVector<mlir::Value> used;
  mlir::getUsedValuesDefinedAbove(branch.getThenRegion(), used);
  const auto inputs = llvm::filter_to_vector(used, std::not_fn(is_constant));
  ir::Function cold =
      ir::add_function(caller, caller.getName() + "_cold", mlir::ValueRange(inputs).getTypes(),
                       branch.getResultTypes());
  cold->setAttr(ir::cold_attribute, mlir::UnitAttr::get(cold.getContext()));

  ir::Builder b(cold);
  b.setInsertionPointToStart(&cold.front());
  mlir::IRMapping copies;
  copies.map(inputs, cold.getArguments());
  for (const mlir::Value value : llvm::make_filter_range(used, is_constant))
    b.clone(*value.getDefiningOp(), copies);
  for (mlir::Operation& op : branch.thenBlock()->without_terminator()) b.clone(op, copies);
  b.make<mlir::func::ReturnOp>(llvm::map_to_vector(
      branch.thenYield().getOperands(), [&](mlir::Value value) { return copies.lookup(value); }));

  branch.thenBlock()->clear();
  b.setInsertionPointToStart(branch.thenBlock());
  b.make<scf::YieldOp>(b.call(cold, inputs).getResults());
}

/// Outlines the rare paths of a routine, if the rest is then small. Routines branch for nothing
/// else, since a plane pays for every arm that one of its units takes.
bool outline_rare_paths(ir::Function function) {
  std::size_t rest = size_of(function.getBody()).operations;
  llvm::SmallVector<scf::IfOp> rare;
  for (scf::IfOp branch : function.getOps<scf::IfOp>()) {
    const std::size_t operations = size_of(branch.getThenRegion()).operations;
    if (operations < min_cold_operations) continue;
    rare.push_back(branch);
    rest -= operations;
  }
  if (rest >= min_called_operations) return false;
  for (const scf::IfOp branch : rare) outline(branch, function);
  return true;
}

bool is_worth_inlining(ir::Function function, std::size_t calls) {
  if (function->hasAttr(ir::outlined_attribute)) return calls == 1;
  const std::size_t size = size_of(function.getBody()).scalar_operations;
  if (calls * size <= size + max_growth) return true;
  return !function->hasAttr(ir::cold_attribute) && outline_rare_paths(function);
}

/// Callees come first, so that a function's size counts what has been inlined into it.
void inline_chosen(ir::Kernel kernel, llvm::function_ref<bool(ir::Function, std::size_t)> chooses) {
  for (ir::Function callee : ir::functions_of(kernel)) {
    if (callee.isPublic()) continue;
    Calls folding;
    Calls others;
    kernel->getParentOp()->walk([&](ir::CallOp call) {
      if (call.getCalleeAttr().getAttr() != callee.getNameAttr()) return;
      const bool folds = call.getIsPure() && llvm::all_of(call.getInputs(), is_constant);
      (folds ? folding : others).push_back(call);
    });
    Inliner inliner;
    for (const ir::CallOp call : folding) inliner.inline_call(call, callee);
    if (!others.empty() && !chooses(callee, others.size())) continue;
    for (const ir::CallOp call : others) inliner.inline_call(call, callee);
    callee.erase();
  }
}

}  // namespace

void inline_calls(ir::Kernel kernel) { inline_chosen(kernel, is_worth_inlining); }

void inline_calls_in(ir::Function caller) {
  Calls calls;
  caller.walk([&](ir::CallOp call) { calls.push_back(call); });
  Inliner inliner;
  for (ir::CallOp call : calls) inliner.inline_call(call, call.function());
}

void inline_everything(ir::Kernel kernel) {
  inline_chosen(kernel, [](ir::Function, std::size_t) { return true; });
}

}  // namespace cubist::passes
