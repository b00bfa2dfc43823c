#pragma once

// Complex tensors as the transforms see them: a batch of lines. Splitting a long line adds axes, so
// there may be more than an `AnyTensor` has.

#include <vector>

#include "cubist/cubist.hpp"
#include "kernels/numerics/limits.hpp"

namespace cubist::kernels {

struct Signals {
  struct Axis {
    std::uint64_t extent;
    std::uint64_t stride;  ///< In complex numbers.
  };

  /// `tensor` has aligned pairs.
  static Signals of(const AnyTensor& tensor, int axis);
  /// New memory for as many lines of that length, which are dense.
  [[nodiscard]] Signals scratch(const Stream& stream, std::uint64_t length) const;
  [[nodiscard]] std::uint64_t lines() const;
  [[nodiscard]] Type type() const { return data.element_type(); }

  AnyBuffer data;
  std::vector<Axis> batch;
  Axis line;
};

/// What happens on the way in and out. The inverse is the conjugate of the conjugate's transform.
struct Ends {
  /// @{
  /// Kernels' arguments: what multiplies an input's imaginary part, and a result's two parts.
  [[nodiscard]] Number input_sign(Type type) const {
    return real_number(type, conjugates_input ? -1 : 1);
  }
  [[nodiscard]] std::array<Number, 2> output_scales(Type type) const {
    return {real_number(type, scale), real_number(type, conjugates_output ? -scale : scale)};
  }
  /// @}

  bool conjugates_input = false;
  bool conjugates_output = false;
  double scale = 1;
};

/// What the autotuner chooses: how much a cube takes of lines whose elements lie far apart.
struct FftPlan {
  int segment_bytes;  ///< Of neighbouring lines, in one access.
  int cube_bytes;
};

/// `from` and `to` are the same, or do not overlap.
void transform(const Stream& stream, const Signals& from, const Signals& to, const Ends& ends,
               const FftPlan& plan);

/// The longest line that a cube takes.
std::uint64_t longest_in_cube(const Target& target, Type type, bool is_strided,
                              const FftPlan& plan);
/// Whether lines of this length are made of butterflies.
bool is_smooth(std::uint64_t length);
/// For smooth lines that fit a cube. With `whole`, result `k` of the line at `j` on the last batch
/// axis is multiplied by the root of `j k / whole`.
void transform_in_cubes(const Stream& stream, const Signals& from, const Signals& to,
                        const Ends& ends, const FftPlan& plan, std::uint64_t whole = 0);

/// A kernel's parameter.
template <class T>
struct SignalLines {
  static SignalLines of(const Signals& signals) {
    std::vector<Index> strides;
    for (const Signals::Axis& axis : signals.batch) strides.emplace_back(axis.stride);
    return {signals.data.vectorized(2), strides,
            signals.line.stride == 1 ? std::nullopt : std::optional<Index>(signals.line.stride)};
  }

  T& at(const Coordinates& line, const Index& position) const {
    Index offset = 0;
    for (std::size_t axis = 0; axis < strides.size(); ++axis) offset += line[axis] * strides[axis];
    return data[offset + (stride ? position * *stride : position)];
  }

  Slice<T> data;
  std::vector<Index> strides;
  std::optional<Index> stride;  ///< Along a line, unless it is 1.
};
using LinesIn = SignalLines<const Vec<Number>>;
using LinesOut = SignalLines<Vec<Number>>;

/// For `unflatten`: the batch, and then perhaps the positions in a line.
std::vector<Divisor> divisors_of(const Signals& signals,
                                 std::optional<std::uint64_t> positions = {});

}  // namespace cubist::kernels
