#pragma once

// Pooling and interpolation are separable: along each axis, an output has some inputs, each with a
// weight.

#include <functional>

#include "cubist/cubist.hpp"

namespace cubist::kernels {

enum class FilterKind : std::uint8_t { window, adaptive, nearest, linear, cubic };

/// A kernel's parameter, for one axis. Positions are exact fractions: output `o` lies at input
/// `(o * step + offset) / divisor - before`.
struct Filter {
  using Visit = std::function<void(const Index& position, const Number& weight)>;

  void for_each_input(const Index& output, Type type, const Visit& visit) const;
  /// The transpose.
  void for_each_output(const Index& input, Type type, const Visit& visit) const;

  Comptime<FilterKind> kind;
  Index inputs;
  Index outputs;
  Divisor step;
  Index offset = 0;
  Divisor divisor = 1;
  Index before = 0;
  Index taps = 1;  ///< These three are a window's.
  Divisor dilation = 1;
  Bool counts_padding = false;
  Index reach = 0;  ///< Past every numerator, so that `Index` is wide enough for them.
};

}  // namespace cubist::kernels
