// The tracer records each use of an outlined helper anew. This finds the copies that do the same,
// whatever values they take from outside.

#include <map>
#include <vector>

#include <mlir/IR/IRMapping.h>
#include <mlir/IR/Matchers.h>

#include "compiler/ir/builder.hpp"
#include "compiler/passes/passes.hpp"

namespace cubist::passes {
namespace {

namespace scf = mlir::scf;
using mlir::Value;

/// One copy, in the first arm of a branch.
struct Copy {
  scf::IfOp branch;
  std::vector<mlir::OpOperand*> inputs;  ///< Each use of a value from outside.
  std::vector<std::uintptr_t> shape;     ///< Equal for copies that differ only in those.
};

bool works_alone(scf::IfOp branch) {
  return !branch.getThenRegion()
              .walk([](mlir::Operation* op) {
                const bool is_plain =
                    op->getNumRegions() > 0 || op->hasTrait<mlir::OpTrait::IsTerminator>() ||
                    (mlir::isMemoryEffectFree(op) &&
                     !llvm::isa<ir::InBoundsOp, ir::PositionOp>(op) &&
                     llvm::none_of(op->getOperandTypes(), llvm::IsaPred<ir::MemoryType>));
                return is_plain ? mlir::WalkResult::advance() : mlir::WalkResult::interrupt();
              })
              .wasInterrupted();
}

Copy describe(scf::IfOp branch) {
  Copy copy{branch, {}, {}};
  llvm::DenseMap<Value, std::uintptr_t> numbers;
  const auto add = [&](const void* key) {
    copy.shape.push_back(reinterpret_cast<std::uintptr_t>(key));
  };
  const auto define = [&](mlir::ValueRange values) {
    for (const Value value : values) {
      numbers.try_emplace(value, numbers.size() + 1);
      add(value.getType().getAsOpaquePointer());
    }
  };
  branch.getThenRegion().walk<mlir::WalkOrder::PreOrder>([&](mlir::Operation* op) {
    add(op->getName().getAsOpaquePointer());
    add(op->getAttrDictionary().getAsOpaquePointer());
    for (mlir::OpOperand& use : op->getOpOperands()) {
      copy.shape.push_back(numbers.lookup(use.get()));
      add(use.get().getType().getAsOpaquePointer());
      if (copy.shape.end()[-2] == 0) copy.inputs.push_back(&use);
    }
    define(op->getResults());
    for (mlir::Region& region : op->getRegions()) {
      copy.shape.push_back(region.getBlocks().size());
      define(region.getArguments());
    }
  });
  return copy;
}

void inline_arm(scf::IfOp branch) {
  branch->replaceAllUsesWith(branch.thenYield().getOperands());
  branch.thenYield().erase();
  branch->getBlock()->getOperations().splice(branch->getIterator(),
                                             branch.thenBlock()->getOperations());
  branch.erase();
}

/// A constant that all copies use stays one. Inputs that are alike in every copy share a parameter.
void outline(ir::Kernel kernel, std::vector<Copy>& copies) {
  Copy& model = copies.front();
  std::map<std::vector<const void*>, unsigned> columns;
  std::vector<std::optional<unsigned>> parameter_of;
  std::vector<std::size_t> passed;
  for (std::size_t k = 0; k < model.inputs.size(); ++k) {
    std::vector<const void*> column;
    bool is_constant = true;
    for (const Copy& copy : copies) {
      const Value input = copy.inputs[k]->get();
      mlir::Attribute constant;
      is_constant &= mlir::matchPattern(input, mlir::m_Constant(&constant));
      column.push_back(constant ? constant.getAsOpaquePointer() : input.getAsOpaquePointer());
    }
    if (is_constant && llvm::all_equal(column)) {
      parameter_of.emplace_back();
      continue;
    }
    const auto [entry, is_new] = columns.try_emplace(std::move(column), passed.size());
    if (is_new) passed.push_back(k);
    parameter_of.emplace_back(entry->second);
  }
  const auto arguments_of = [&](const Copy& copy) {
    return llvm::map_to_vector(passed, [&](std::size_t k) { return copy.inputs[k]->get(); });
  };
  const auto returned =
      llvm::filter_to_vector(llvm::seq<unsigned>(model.branch.getNumResults()), [&](unsigned k) {
        return llvm::any_of(copies,
                            [&](Copy& copy) { return !copy.branch.getResult(k).use_empty(); });
      });
  if (returned.empty()) {
    for (Copy& copy : copies) copy.branch.erase();
    return;
  }

  ir::Function function = ir::add_function(
      kernel, "outlined", mlir::ValueRange(arguments_of(model)).getTypes(),
      llvm::map_to_vector(returned,
                          [&](unsigned k) { return model.branch.getResult(k).getType(); }));
  function->setAttr(ir::outlined_attribute, mlir::UnitAttr::get(kernel.getContext()));
  ir::Builder b(kernel);
  for (Copy& copy : copies) {
    b.stand_before(copy.branch);
    const ir::CallOp call = b.call(function, arguments_of(copy));
    for (const auto [place, k] : llvm::enumerate(returned))
      copy.branch.getResult(k).replaceAllUsesWith(call->getResult(place));
  }
  b.setInsertionPointToStart(&function.front());
  for (const auto [use, parameter] : llvm::zip_equal(model.inputs, parameter_of)) {
    use->set(parameter ? mlir::Value(function.getArgument(*parameter))
                       : b.clone(*use->get().getDefiningOp())->getResult(0));
  }
  scf::YieldOp yield = model.branch.thenYield();
  function.front().getOperations().splice(function.front().end(),
                                          model.branch.thenBlock()->getOperations());
  b.setInsertionPoint(yield);
  b.make<mlir::func::ReturnOp>(
      llvm::map_to_vector(returned, [&](unsigned k) { return yield.getOperand(k); }));
  yield.erase();
  for (Copy& copy : copies) copy.branch.erase();
}

}  // namespace

void outline_functions(ir::Kernel kernel) {
  // The innermost first, so that those around them hold calls.
  for (bool has_marks = true; has_marks;) {
    std::vector<scf::IfOp> innermost;
    kernel.walk([&](scf::IfOp branch) {
      if (!branch->hasAttr(ir::outlined_attribute)) return;
      const auto is_inside = [&](scf::IfOp other) { return branch->isAncestor(other); };
      if (llvm::none_of(innermost, is_inside)) innermost.push_back(branch);
    });
    has_marks = !innermost.empty();
    std::map<std::vector<std::uintptr_t>, std::size_t> group_of;
    std::vector<std::vector<Copy>> groups;
    for (const scf::IfOp branch : innermost) {
      if (!works_alone(branch)) {
        inline_arm(branch);
        continue;
      }
      Copy copy = describe(branch);
      const auto [entry, is_new] = group_of.try_emplace(std::move(copy.shape), groups.size());
      if (is_new) groups.emplace_back();
      groups[entry->second].push_back(std::move(copy));
    }
    for (std::vector<Copy>& copies : groups) outline(kernel, copies);
  }
}

}  // namespace cubist::passes
