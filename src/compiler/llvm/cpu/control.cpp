#include "compiler/llvm/cpu/control.hpp"

#include <algorithm>

#include <llvm/Support/SaveAndRestore.h>

#include "compiler/llvm/cpu/passes/arrange.hpp"
#include "compiler/llvm/lanewise.hpp"

namespace cubist::cpu {
namespace {

namespace scf = mlir::scf;
using llvm::Value;
using lowering::Values;

Value* all_lanes(Plane& plane) {
  return llvm::Constant::getAllOnesValue(
      llvm::FixedVectorType::get(plane.b.getInt1Ty(), plane.size));
}

}  // namespace

bool Control::emit(mlir::Operation* op) {
  if (auto branch = llvm::dyn_cast<scf::IfOp>(op)) {
    emit_if(branch);
  } else if (auto counted = llvm::dyn_cast<scf::ForOp>(op)) {
    emit_for(counted);
  } else if (auto loop = llvm::dyn_cast<scf::WhileOp>(op)) {
    emit_while(loop);
  } else {
    return false;
  }
  return true;
}

Control::Forms Control::forms_of(mlir::ValueRange values) const {
  return llvm::map_to_vector<4>(values, [&](mlir::Value value) {
    return Lanes{is_uniform(value) ? Lanes::Form::uniform : Lanes::Form::varying};
  });
}

/// Whether `next` is `argument` plus or minus a plane-uniform value.
bool Control::is_stepped(mlir::Value next, mlir::Value argument) const {
  if (next == argument) return true;
  if (const auto passed = llvm::dyn_cast<mlir::BlockArgument>(next)) {
    auto loop = llvm::dyn_cast<scf::WhileOp>(passed.getOwner()->getParentOp());
    return loop && passed.getOwner() == loop.getAfterBody() &&
           is_stepped(loop.getConditionOp().getArgs()[passed.getArgNumber()], argument);
  }
  mlir::Operation* op = next.getDefiningOp();
  if (!llvm::isa<mlir::arith::AddIOp, mlir::arith::SubIOp>(op)) return false;
  if (is_uniform(op->getOperand(1))) return is_stepped(op->getOperand(0), argument);
  return llvm::isa<mlir::arith::AddIOp>(op) && is_uniform(op->getOperand(0)) &&
         is_stepped(op->getOperand(1), argument);
}

Control::Forms Control::carried_forms(mlir::ValueRange arguments, mlir::ValueRange initial,
                                      mlir::ValueRange next) const {
  Forms forms = forms_of(arguments);
  for (const auto [form, argument, start, step] :
       llvm::zip_equal(forms, arguments, initial, next)) {
    if (form.is_varying() && plane_[start].form == Lanes::Form::strided &&
        is_stepped(step, argument))
      form = plane_[start];
  }
  return forms;
}

Values Control::convert(mlir::ValueRange values, const Forms& forms) {
  Values converted;
  for (const auto [value, form] : llvm::zip_equal(values, forms))
    converted.push_back(plane_.convert(plane_[value], form));
  return converted;
}

void Control::bind(mlir::ValueRange targets, const Forms& forms, llvm::ArrayRef<Value*> values) {
  for (const auto [target, form, value] : llvm::zip_equal(targets, forms, values))
    plane_.bind(target, form.with(value));
}

/// Emits a block, if there is one, and gives what it yields.
Values Control::run(mlir::Block* block, Mask mask, const Forms& forms) {
  if (block == nullptr) return {};
  const llvm::SaveAndRestore active(plane_.mask, mask);
  emit_block_(*block);
  return convert(block->getTerminator()->getOperands(), forms);
}

/// Only accesses gain from knowing that every lane is active.
bool Control::deserves_fast_path(scf::IfOp branch) {
  if (plane_.mask != nullptr || !fast_paths_.covers(branch) ||
      branch->getParentOfType<ir::EachPlaneOp>()->hasAttr(rare_attribute))
    return false;
  bool accesses_memory = false;
  branch.walk(
      [&](mlir::Operation* op) { accesses_memory |= llvm::isa<ir::LoadOp, ir::StoreOp>(op); });
  if (accesses_memory) fast_paths_.spend(branch);
  return accesses_memory;
}

void Control::emit_if(scf::IfOp branch) {
  const Lanes condition = plane_[branch.getCondition()];
  Forms forms = forms_of(branch.getResults());
  const auto whole_plane_runs = [&](mlir::Block* arm) {
    return [&, arm] { return run(arm, plane_.mask, forms); };
  };
  if (condition.is_uniform()) {
    return bind(branch.getResults(), forms,
                lowering::choose(b_, condition.value, whole_plane_runs(branch.thenBlock()),
                                 whole_plane_runs(branch.elseBlock())));
  }

  llvm::fill(forms, Lanes::varying(nullptr));
  const auto some_lanes_run = [&](mlir::Block* arm, Mask lanes) -> Values {
    if (arm == nullptr || llvm::hasSingleElement(*arm)) return run(arm, lanes, forms);
    return lowering::choose(b_, plane_.any(lanes), [&] { return run(arm, lanes, forms); });
  };
  const auto both_arms_run = [&] {
    Values results = some_lanes_run(branch.thenBlock(), plane_.where(condition.value));
    const Values others =
        some_lanes_run(branch.elseBlock(), plane_.where(b_.CreateNot(condition.value)));
    for (const auto [result, other] : llvm::zip_equal(results, others))
      result = plane_.blend(condition.value, result, other);
    return results;
  };
  if (!deserves_fast_path(branch)) return bind(branch.getResults(), forms, both_arms_run());
  // The fast path is for the longer arm: the other is often just an early return.
  const bool prefers_else =
      branch.elseBlock() != nullptr &&
      branch.elseBlock()->getOperations().size() > branch.thenBlock()->getOperations().size();
  Value* all_agree = plane_.all(prefers_else ? b_.CreateNot(condition.value) : condition.value);
  bind(branch.getResults(), forms,
       lowering::choose(b_, all_agree,
                        whole_plane_runs(prefers_else ? branch.elseBlock() : branch.thenBlock()),
                        both_arms_run, lowering::Odds::likely));
}

void Control::emit_for(scf::ForOp loop) {
  const Lanes start = plane_[loop.getLowerBound()];
  const Lanes end = plane_[loop.getUpperBound()];
  const Lanes step = plane_[loop.getStep()];
  Lanes counter = step.is_uniform() ? start : Lanes::varying(plane_.spread(start));
  counter.low_zeros = std::min(counter.low_zeros, step.low_zeros);
  if (!counter.is_uniform() || !end.is_uniform()) return emit_divergent_for(loop, counter);

  const Forms forms =
      carried_forms(loop.getRegionIterArgs(), loop.getInitArgs(), loop.getYieldedValues());
  const Values results = lowering::count(
      b_, {start.value, end.value, step.value, !loop.getUnsignedCmp()},
      convert(loop.getInitArgs(), forms), [&](Value* current, const Values& carried) {
        counter.value = current;
        plane_.bind(loop.getInductionVar(), counter);
        bind(loop.getRegionIterArgs(), forms, carried);
        return run(loop.getBody(), plane_.mask, forms);
      });
  bind(loop.getResults(), forms, results);
}

// The state is the mask, the counter, the carried values, and the results so far. A lane that has
// left keeps its results, while the carried values may stay uniform among the lanes that have not.
void Control::emit_divergent_for(scf::ForOp loop, Lanes counter) {
  const Lanes step = plane_[loop.getStep()];
  const lowering::Bounds bounds{plane_.spread(counter), plane_.spread(plane_[loop.getUpperBound()]),
                                plane_.spread(step), !loop.getUnsignedCmp()};
  const Forms forms =
      carried_forms(loop.getRegionIterArgs(), loop.getInitArgs(), loop.getYieldedValues());
  const Forms varying(forms.size(), Lanes::varying(nullptr));
  Values unchanged = convert(loop.getInitArgs(), varying);

  Values start{plane_.where(bounds.enters(b_)), counter.value};
  start.append(convert(loop.getInitArgs(), forms));
  start.append(unchanged);
  const auto trip = [&](const Values& state) {
    const llvm::SaveAndRestore active(plane_.mask, state[0]);
    counter.value = state[1];
    plane_.bind(loop.getInductionVar(), counter);
    bind(loop.getRegionIterArgs(), forms, llvm::ArrayRef(state).slice(2, forms.size()));
    const Values carried = run(loop.getBody(), state[0], forms);
    Values next{plane_.where(bounds.goes_on_after(b_, plane_.spread(counter))),
                b_.CreateAdd(counter.value, counter.is_varying() ? bounds.step : step.value)};
    next.append(carried);
    for (const auto [latest, earlier] :
         llvm::zip_equal(convert(loop.getYieldedValues(), varying),
                         llvm::ArrayRef(state).take_back(forms.size()))) {
      next.push_back(plane_.blend(state[0], latest, earlier));
    }
    return lowering::Test{plane_.any(next[0]), next};
  };
  const Values results = lowering::choose(
      b_, plane_.any(start[0]),
      [&] {
        return Values(llvm::ArrayRef(lowering::repeat(b_, start, trip)).take_back(forms.size()));
      },
      [&] { return unchanged; });
  bind(loop.getResults(), varying, results);
}

/// The test's block dominates the body, so the body takes its values as they are.
Values Control::run_after(scf::WhileOp loop, Mask mask, const Forms& carried) {
  for (const auto [argument, passed] :
       llvm::zip_equal(loop.getAfterArguments(), loop.getConditionOp().getArgs())) {
    plane_.bind(argument, plane_[passed]);
  }
  return run(loop.getAfterBody(), mask, carried);
}

void Control::emit_while(scf::WhileOp loop) {
  const Forms carried =
      carried_forms(loop.getBeforeArguments(), loop.getInits(), loop.getYieldOp().getOperands());
  if (uniformity_.of_control(loop) < ir::Level::plane) return emit_divergent_while(loop, carried);
  lowering::repeat(
      b_, convert(loop.getInits(), carried),
      [&](const Values& state) {
        bind(loop.getBeforeArguments(), carried, state);
        emit_block_(*loop.getBeforeBody());
        return lowering::Test{plane_.first(plane_[loop.getConditionOp().getCondition()]), {}};
      },
      [&](const Values&) { return run_after(loop, plane_.mask, carried); });
  for (const auto [result, passed] :
       llvm::zip_equal(loop.getResults(), loop.getConditionOp().getArgs())) {
    plane_.bind(result, plane_[passed]);
  }
}

// The state is the mask, the results so far, and the carried values.
void Control::emit_divergent_while(scf::WhileOp loop, const Forms& carried) {
  const std::size_t result_count = loop.getNumResults();
  Values start{plane_.mask != nullptr ? plane_.mask : all_lanes(plane_)};
  for (const mlir::Type type : loop.getResultTypes()) {
    start.push_back(plane_.spread(
        Lanes::uniform(llvm::Constant::getNullValue(lowering::to_llvm(b_.getContext(), type)))));
  }
  start.append(convert(loop.getInits(), carried));
  const Values end = lowering::repeat(
      b_, start,
      [&](const Values& state) {
        const llvm::SaveAndRestore active(plane_.mask, state[0]);
        bind(loop.getBeforeArguments(), carried, llvm::ArrayRef(state).take_back(carried.size()));
        emit_block_(*loop.getBeforeBody());
        Values passed{plane_.where(plane_.spread(plane_[loop.getConditionOp().getCondition()]))};
        for (const auto [k, value] : llvm::enumerate(loop.getConditionOp().getArgs())) {
          passed.push_back(plane_.blend(state[0], plane_.spread(plane_[value]), state[1 + k]));
        }
        return lowering::Test{plane_.any(passed[0]), passed};
      },
      [&](const Values& passed) {
        Values next = passed;
        next.append(run_after(loop, passed[0], carried));
        return next;
      });
  bind(loop.getResults(), Forms(result_count, Lanes::varying(nullptr)),
       llvm::ArrayRef(end).drop_front());
}

}  // namespace cubist::cpu
