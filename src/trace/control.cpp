// The calls of cubist/detail/recording.hpp that enter and leave device blocks.

#include "cubist/lang/control.hpp"

#include "trace/typing.hpp"

namespace cubist::detail {

using trace::Recorder;
using trace::recorder_at;

namespace {

[[gnu::noinline]] int end_trip_below(Frame frame, int trips_left) {
  return recorder_at({}).end_trip(frame, trips_left, __builtin_frame_address(0));
}

}  // namespace

BranchEntry enter_branch(const Operand& condition) {
  Recorder& recorder = recorder_at(condition.where);
  return recorder.enter_branch(trace::coerce(recorder, condition, {Element::boolean}),
                               condition.where);
}

std::array<Handle, 3> range_bounds(const Operand& start, const Operand& end, const Operand& step) {
  recorder_at(start.where);
  const Type type = trace::common_type({{start, end, step}}, {Element::index});
  require(type, Family::integer, start.where);
  return {make(type, start), make(type, end), make(type, step)};
}

LoopEntry enter_loop(std::span<const Handle> bounds, Location where) {
  return recorder_at(where).enter_loop(bounds, where);
}

Frame enter_scope(Location where) { return recorder_at(where).enter_block(Op::scope, {}, where); }

void enter_short_circuit(Op op, const Operand& left) {
  recorder_at(left.where).enter_block(op, {{make(left.handle.type(), left)}}, left.where);
}

Handle leave_short_circuit(const Operand& right) {
  Recorder& recorder = recorder_at(right.where);
  return recorder.leave_short_circuit(trace::coerce(recorder, right, {Element::boolean}));
}

void close(Frame frame) noexcept {
  if (Recorder* recorder = Recorder::current()) recorder->close(frame);
}

int end_trip(Frame frame, int trips_left) {
  // A host counter may live in a callee-saved register. This spills them all to the stack.
  __builtin_unwind_init();
  const int left = end_trip_below(frame, trips_left);
  asm volatile("");  // a tail call would pop them again
  return left;
}

void leave_scope(Frame frame, std::span<Handle* const> results) {
  recorder_at({}).leave_scope(frame, results);
}

}  // namespace cubist::detail
