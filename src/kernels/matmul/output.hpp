#pragma once

#include "cubist/lang/divisor.hpp"
#include "cubist/tiles.hpp"
#include "kernels/dispatch/launch.hpp"
#include "kernels/matmul/problem.hpp"

namespace cubist::kernels {

/// The epilogue, as a kernel parameter: takes accumulators through the scales, the user's functor
/// and a cast to the output. `sums` is a vector of any width for consecutive columns, from a
/// multiple of that width. Any part of it may be outside the output.
struct MatmulOutput {
  static MatmulOutput of(const MatmulProblem& problem);

  void store(const Vec<Number>& sums, const Index& batch, const Index& row,
             const Index& column) const;
  /// What `store` would write, for a kernel that writes it in another way.
  [[nodiscard]] Vec<Number> finish(const Vec<Number>& sums, const Index& batch, const Index& row,
                                   const Index& column) const;

  /// The same for sums that are all inside the output.
  [[nodiscard]] Vec<Number> finish_inside(const Vec<Number>& sums, const Index& batch,
                                          const Index& row, const Index& column) const;

  /// Whether a result depends on where it lies, which must then be inside the output.
  [[nodiscard]] bool reads_positions() const { return a_scale || b_scale || offsets || epilogue; }
  [[nodiscard]] Index rows() const { return out.shape(out.rank() - 2); }
  [[nodiscard]] Index columns() const { return out.shape(out.rank() - 1); }
  /// Where a matrix of any of the problem's tensors starts in its data.
  [[nodiscard]] Index start_of(const Tensor<const Number>& matrices, const Index& batch) const;

  Tensor<Number> out;
  std::vector<Divisor> batch_shape;
  std::optional<F32> scale;
  std::optional<Tensor<const F32>> a_scale;
  std::optional<Tensor<const F32>> b_scale;
  std::optional<Tensor<const I32>> offsets;
  MatmulEpilogue epilogue;
  Comptime<int> width;  ///< The widest vector that the output's shape, strides and address allow.
};

/// The epilogue of the tile of sums at `{i, j}`. `out` is that batch's matrix of the output.
void store_results(const cubist::Tile& sums, const TileTarget& out, const MatmulOutput& output,
                   const Index& batch, const Index& i, const Index& j);

template <auto Kernel, class... Arguments>
void launch_matmul(const Stream& stream, const MatmulProblem& problem, const Grid& grid,
                   const Arguments&... arguments) {
  launch_with<Kernel>(static_cast<bool>(problem.epilogue), problem.work(), stream, grid,
                      arguments...);
}

}  // namespace cubist::kernels
