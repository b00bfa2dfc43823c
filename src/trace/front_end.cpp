// The calls of cubist/detail/front_end.hpp that reach the tracer.

#include "cubist/detail/front_end.hpp"

#include "trace/typing.hpp"

namespace cubist::detail {

using trace::recorder_at;

Handle record_blocks(Op op, std::span<const Handle> operands, std::uint64_t immediate,
                     Location where) {
  const Type type = op == Op::loop && !operands.empty() ? operands[0].type() : Type{};
  return recorder_at(where).emit(op, type, operands, immediate, where);
}

Frame enter_body(Handle owner, unsigned block) { return recorder_at({}).enter_body(owner, block); }

void record_jump(Op op, Frame target) { recorder_at({}).record_jump(op, target); }

void leave_body(Frame frame) { recorder_at({}).leave_body(frame); }

void record_again() { recorder_at({}).discard(); }

const Error* pending_error() {
  const trace::Recorder* recorder = trace::Recorder::current();
  return recorder != nullptr ? recorder->error() : nullptr;
}

}  // namespace cubist::detail
