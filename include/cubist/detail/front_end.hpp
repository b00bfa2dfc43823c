#pragma once

// For a front end in another language. It sees both arms of a branch and each jump in its source,
// so it records them in one run, where C++ needs a run for each path.

#include <cstdint>
#include <span>
#include <vector>

#include "cubist/detail/recording.hpp"
#include "cubist/error.hpp"
#include "cubist/lang/print.hpp"

namespace cubist::detail {

class Launch;

/// The front end answers for the host state that this launch's code sees. The tracer then does
/// not search for it, and the kernel is not audited.
CUBIST_API void vouch_for_host_state(Launch& launch);

/// Records a branch, a loop or a scope, without entering it. A loop's handle is its counter.
CUBIST_API Handle record_blocks(Op op, std::span<const Handle> operands, std::uint64_t immediate,
                                Location where);
/// Enters one block of that; the first of a branch is the one for true.
CUBIST_API Frame enter_body(Handle owner, unsigned block);
/// Ends the current block with a jump out of `target`, or to its next trip. Frame 0 is the kernel.
CUBIST_API void record_jump(Op op, Frame target);
/// Leaves a block. That of a loop or a scope must have ended in a jump on every path.
CUBIST_API void leave_body(Frame frame);

/// `Op::print`, or `Op::assertion` with its condition among the first `values`.
CUBIST_API void record_text(Op op, std::vector<Operand> values, const Format& format,
                            std::span<const Printed> arguments);

/// Discards the recording when this run ends, even in an error, and starts another.
CUBIST_API void record_again();
/// The recording's first error, or null.
CUBIST_API const Error* pending_error();

}  // namespace cubist::detail
