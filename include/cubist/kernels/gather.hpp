#pragma once

/// @file
/// Indexing by a tensor of integers along one axis, as in `torch.gather` and `torch.scatter`.

#include "cubist/location.hpp"
#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// What becomes of an index that is negative, or not below the axis's extent.
enum class OutOfRange {
  error,     ///< The next read or sync throws.
  ignore,    ///< As in a kernel: `gather` gives zeros, and `scatter` drops the value.
  from_end,  ///< -1 is the last position, as in NumPy. What is still outside is an error.
};

/// For `gather`.
struct GatherOptions {
  int axis = 0;  ///< The axis that the indices select along; -1 is the last.
  OutOfRange out_of_range = OutOfRange::error;  ///< What a bad index does.
};

/// For axis 0, `output[i][j] = input[indices[i][j]][j]`. The indices are broadcast to the output's
/// shape, so those of shape `{n, 1}` pick whole rows.
CUBIST_API void gather(const Stream& stream, const AnyTensor& input, const AnyTensor& indices,
                       const AnyTensor& output, const GatherOptions& options = {},
                       Location where = Location::current());

/// What a scattered value does to the element that is there.
enum class Update {
  replace,  ///< Two values for one element race: it gets either.
  add,      ///< Atomic, so a float sum may vary from run to run.
  min,      ///< Keeps the lesser of the two.
  max,      ///< Keeps the greater.
};

/// For `scatter`.
struct ScatterOptions {
  int axis = 0;                     ///< The axis that the indices select along; -1 is the last.
  Update update = Update::replace;  ///< How a value meets the element that is there.
  OutOfRange out_of_range = OutOfRange::error;  ///< What a bad index does.
};

/// For axis 0, `output[indices[i][j]][j] = values[i][j]`; other elements stay as they are.
/// The indices are broadcast to the shape of the values.
CUBIST_API void scatter(const Stream& stream, const AnyTensor& values, const AnyTensor& indices,
                        const AnyTensor& output, const ScatterOptions& options = {},
                        Location where = Location::current());

}  // namespace cubist::kernels
