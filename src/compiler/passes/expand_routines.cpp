#include <deque>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "compiler/import/import.hpp"
#include "compiler/ir/location.hpp"
#include "compiler/passes/inline_calls.hpp"
#include "compiler/passes/passes.hpp"
#include "cubist/lang/control.hpp"
#include "polyfill/polyfill.hpp"
#include "trace/recorder.hpp"

namespace cubist::passes {
namespace {

trace::Record record_routine(const polyfill::Routine& routine, int width, std::size_t arity,
                             const Target& target) {
  trace::Signature signature;
  signature.name = std::string(trace::name_of(routine.op)) + "_" + Type{routine.from}.name();
  return trace::Recorder(signature, target, trace::no_sampling).record([&] {
    trace::Recorder::begin_run();
    const StrictMath strict;
    std::vector<polyfill::Lanes> operands;
    operands.reserve(arity);
    for (std::size_t k = 0; k < arity; ++k) {
      operands.push_back(detail::Access::wrap<polyfill::Lanes>(
          trace::Recorder::current()->next_parameter(trace::Op::argument, {routine.from, width})));
    }
    const polyfill::Lanes result = call([&] { return polyfill::expand(routine, operands); });
    const detail::Handle output = routine.to == Element::boolean
                                      ? detail::operand(result != 0, {}).handle
                                      : detail::operand(result, {}).handle;
    detail::record(trace::Op::output, {}, {{output, {}}}, 0, {});
  });
}

/// Each routine is recorded once in a process.
const trace::Record& recorded(const polyfill::Routine& routine, int width, std::size_t arity,
                              const Target& target) {
  using Key = std::tuple<trace::Op, Element, Element, std::uint8_t, int>;
  static std::mutex mutex;
  static auto& by_target = *new std::deque<std::pair<Target, std::map<Key, trace::Record>>>;

  const std::scoped_lock lock(mutex);
  const auto known =
      llvm::find_if(by_target, [&](const auto& entry) { return entry.first == target; });
  auto& records = known != by_target.end()
                      ? known->second
                      : by_target.emplace_back(target, std::map<Key, trace::Record>{}).second;
  const Key key{routine.op, routine.from, routine.to, routine.relaxations, width};
  if (!records.contains(key)) records.emplace(key, record_routine(routine, width, arity, target));
  return records.at(key);
}

polyfill::Routine routine_of(ir::RoutineOp op) {
  return {op.opcode(), op.from_element(), op.to_element(),
          static_cast<std::uint8_t>(op.getRelaxations())};
}

class Expansion {
 public:
  Expansion(ir::Kernel kernel, const Target& target) : kernel_(kernel), target_(target) {}

  /// Throws if a routine cannot be recorded.
  void call_routines_of(ir::Function caller) {
    ir::Builder b(caller);
    std::vector<ir::RoutineOp> missing;  // nothing may be thrown through MLIR's walk
    caller.walk([&](ir::RoutineOp op) {
      if (!polyfill::is_native(routine_of(op), target_)) missing.push_back(op);
    });
    for (ir::RoutineOp op : missing) {
      const ir::Function function = function_for(op);
      b.stand_before(op);
      op.replaceAllUsesWith(b.call(function, op.getInputs())->getResult(0));
      op.erase();
    }
  }

 private:
  ir::Function function_for(ir::RoutineOp op) {
    const std::pair key{op->getAttrDictionary(), op.getType()};
    if (const ir::Function known = functions_.lookup(key)) return known;
    const polyfill::Routine routine = routine_of(op);
    const std::vector<Type> operands(op.getInputs().size(),
                                     {routine.from, static_cast<int>(ir::lanes_of(op.getType()))});
    const ir::Function function = ir::import_routine(
        ir::functions_of(kernel_).front(),
        recorded(routine, operands.front().width, operands.size(), target_), operands);
    promote_locals(function);
    lower_narrow_floats(function, target_);
    // The routines that routines use are small, and its size should count them.
    call_routines_of(function);
    inline_calls_in(function);
    return functions_[key] = function;
  }

  ir::Kernel kernel_;
  const Target& target_;
  llvm::DenseMap<std::pair<mlir::Attribute, mlir::Type>, ir::Function> functions_;
};

}  // namespace

mlir::LogicalResult expand_routines(ir::Kernel kernel, const Target& target) {
  Expansion expansion(kernel, target);
  try {
    for (const ir::Function function : ir::functions_of(kernel))
      expansion.call_routines_of(function);
  } catch (const Error& error) {
    return kernel.emitError() << "cannot expand a routine: " << error.what();
  }
  return mlir::success();
}

}  // namespace cubist::passes
