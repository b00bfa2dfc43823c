#include <deque>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "compiler/import/import.hpp"
#include "compiler/ir/location.hpp"
#include "compiler/passes/passes.hpp"
#include "cubist/lang/control.hpp"
#include "polyfill/polyfill.hpp"
#include "trace/recorder.hpp"

namespace cubist::passes {
namespace {

trace::Record record_routine(const polyfill::Routine& routine, int width, std::size_t arity,
                             const Target& target) {
  trace::Signature signature;
  signature.name = trace::name_of(routine.op);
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

}  // namespace

mlir::LogicalResult expand_routines(ir::Kernel kernel, const Target& target) {
  ir::Builder builder(kernel);
  for (;;) {  // a routine may use others
    std::vector<ir::RoutineOp> pending;
    kernel.walk([&](ir::RoutineOp op) {
      if (!polyfill::is_native(routine_of(op), target)) pending.push_back(op);
    });
    if (pending.empty()) return mlir::success();
    for (ir::RoutineOp op : pending) {
      builder.stand_before(op);
      try {
        const trace::Record& body =
            recorded(routine_of(op), static_cast<int>(ir::lanes_of(op.getType())),
                     op.getInputs().size(), target);
        op.replaceAllUsesWith(ir::import_routine(builder, body, op.getInputs()));
      } catch (const Error& error) {
        return op.emitError() << "cannot expand " << op.getCallee() << ": " << error.what();
      }
      op.erase();
    }
  }
}

}  // namespace cubist::passes
