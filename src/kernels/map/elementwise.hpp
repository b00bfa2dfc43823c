#pragma once

// What `map`'s vectorised kernel and its tiled transpose share.

#include <optional>
#include <vector>

#include "cubist/lang/function.hpp"
#include "kernels/rows/rows.hpp"

namespace cubist::kernels {

using Elementwise = Function<Number(const std::vector<Number>&)>;
/// The output, then the inputs, with their axes merged.
using Operands = std::vector<AnyTensor>;

/// Applies the function to each lane of the operands.
void store_result(const Elementwise& function, const std::vector<Numbers>& operands,
                  const Destination& output, const Coordinates& row, const Piece& piece);

/// An axis other than the output's last along which an input is contiguous, if it is worth a tiled
/// transpose.
std::optional<int> axis_to_transpose(const Operands& tensors);
void launch_transpose(const Stream& stream, const Operands& tensors, const Elementwise& function,
                      int axis);

}  // namespace cubist::kernels
