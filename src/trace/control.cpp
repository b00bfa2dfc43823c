// The calls of cubist/detail/recording.hpp that enter and leave device blocks.

#include "cubist/lang/control.hpp"

#include <algorithm>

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
  const std::array bounds{start, end, step};
  Type type = trace::common_type(bounds, {Element::index});
  const auto is_number = [](const Operand& bound) { return bound.handle.origin == Origin::number; };
  const auto is_negative = [](const Operand& bound) {
    return bound.handle.element == Element::i64 && static_cast<std::int64_t>(bound.handle.bits) < 0;
  };
  // The counter of `range(n)` is always an `Index`, and its start and step are never negative.
  if (std::ranges::all_of(bounds, is_number) && (is_negative(start) || is_negative(step)))
    type = type_of<I32>;
  require(type, Family::integer, start.where);
  return {make(type, start), make(type, end), make(type, step)};
}

LoopEntry enter_loop(std::span<const Handle> bounds, Location where, int unrolling) {
  constexpr int most = 1024;
  if (unrolling < 0 || unrolling > most)
    reject(where, "a loop is unrolled 1 to 1,024 times, not " + std::to_string(unrolling));
  return recorder_at(where).enter_loop(bounds, static_cast<std::uint64_t>(unrolling), where);
}

Frame enter_scope(Location where, bool is_outlined) {
  return recorder_at(where).enter_block(Op::scope, {}, is_outlined ? 1 : 0, where);
}

void enter_short_circuit(Op op, const Operand& left) {
  recorder_at(left.where).enter_block(op, {{make(left.handle.type(), left)}}, 0, left.where);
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
