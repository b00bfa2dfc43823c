#pragma once

// Moves in which a tensor of integers gives the position along one axis. An index out of range is
// treated as in a kernel: it reads 0, its write is dropped, and `Checks::report` reports it.

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

struct GatherOptions {
  int axis = 0;
};

/// For axis 0, `output[i][j] = input[indices[i][j]][j]`. The indices are broadcast to the output's
/// shape, so those of shape `{n, 1}` pick whole rows.
CUBIST_API void gather(const Stream& stream, const AnyTensor& input, const AnyTensor& indices,
                       const AnyTensor& output, const GatherOptions& options = {});

/// What a scattered value does to the element that is there.
enum class Update {
  replace,  ///< Two values for one element race: it gets either.
  add,      ///< Floats are added in any order, so their sum may vary from run to run.
  min,
  max,
};

struct ScatterOptions {
  int axis = 0;
  Update update = Update::replace;
};

/// For axis 0, `output[indices[i][j]][j] = values[i][j]`; other elements stay as they are.
/// The indices are broadcast to the shape of the values.
CUBIST_API void scatter(const Stream& stream, const AnyTensor& values, const AnyTensor& indices,
                        const AnyTensor& output, const ScatterOptions& options = {});

}  // namespace cubist::kernels
