// Implicit GEMM on the tile layer. The im2col matrix has a row for each pixel of the output, and a
// column for each tap and channel. It is never written: its tiles are gathered from the input, in
// vectors of channels.

#include "cubist/kernels/map.hpp"
#include "cubist/kernels/reduce.hpp"
#include "kernels/convolution/problem.hpp"
#include "kernels/dispatch/launch.hpp"
#include "kernels/numerics/summation.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

/// A kernel's parameter.
struct Im2col {
  [[nodiscard]] TileSource of_group(const Index& group) const {
    // What depends on the row is kept apart from what depends on the column, as only one of them
    // changes in the main loop.
    const auto locate = [this, group](const Index& row, const Index& column) {
      const Coordinates pixel = unflatten(row, pixels);
      const Coordinates tap = unflatten(column, columns);
      Index of_row = (group * input.stride(0)) + (pixel[0] * input.stride(1));
      Index of_column = tap.back();
      Bool is_inside = true;
      for (int axis = 0; std::cmp_less(axis, taps.axes.size()); ++axis) {
        const Index corner = taps.of_output(axis, pixel[axis + 1]);
        const Index further = taps.of_tap(axis, tap[axis]);
        of_row += corner * input.stride(axis + 2);
        of_column += further * input.stride(axis + 2);
        is_inside &= corner + further < input.shape(axis + 2);
      }
      return Optional(is_inside, of_row + of_column);
    };
    return {input.data(), {row_count, column_count}, locate};
  }

  Tensor<const Vec<Number>> input;
  Taps taps;
  std::vector<Divisor> pixels;   ///< The batch and space.
  std::vector<Divisor> columns;  ///< The taps, and the vectors of channels.
  Index row_count;
  Index column_count;
};

/// The cubes of one tile of rows are neighbours, so that they share it in L2.
void convolution_tiles(Im2col im2col, TiledTensor<const Number> weights, Tensor<Vec<Number>> output,
                       ConvolutionFinish finish, std::vector<Divisor> grid, Index steps,
                       Comptime<Tiling> tiling, Comptime<bool> is_long) {
  start_early();
  const TileScope scope(tiling);
  const Coordinates at = unflatten(cube_pos(), grid);
  const Index& group = at[0];
  Tile sums = tile_product(tiling, im2col.of_group(group), weights.matrix({group}), at[1], at[2], 0,
                           steps, is_long);
  if (finish.changes_sums()) {
    const Index outputs = weights.shape(2);
    const auto finished = [&](const Number& sum, const Index& row, const Index& column) {
      return finish(
          sum, unflatten(min((at[1] * tiling->rows) + row, im2col.row_count - 1), im2col.pixels),
          (group * outputs) + min((at[2] * tiling->columns) + column, outputs - 1));
    };
    sums = map(sums.element_type(), finished, sums);
  }
  const auto locate = [&](const Index& row, const Index& column) {
    Coordinates place{group};
    for (const Index& coordinate : unflatten(row, im2col.pixels)) place.push_back(coordinate);
    place.emplace_back(0);
    return output.layout().offset(place) + (column * output.stride(-1));
  };
  store({output.data(), {im2col.row_count, output.shape(-1)}, locate}, {at[1], at[2]}, sums);
}

/// The pixels are the product's K, which is split into parts.
void weight_gradient_tiles(Im2col im2col, TiledTensor<const Number> gradient,
                           TiledTensor<Number> parts, std::vector<Divisor> grid, Index steps_each,
                           Comptime<Tiling> tiling, Comptime<bool> is_long) {
  start_early();
  const TileScope scope(tiling);
  const Coordinates at = unflatten(cube_pos(), grid);
  const Index first = at[0] * steps_each;
  const Index steps =
      min((im2col.row_count + (tiling->depth - 1)) / tiling->depth - first, steps_each);
  store(parts.matrix({at[0], at[1]}), {at[2], at[3]},
        tile_product(tiling, gradient.matrix({at[1]}), im2col.of_group(at[1]), at[2], at[3], first,
                     steps, is_long));
}

/// A CPU's plane loads a whole register from one address.
int widest_for(const Tiling& tiling, const AnyTensor& tensor) {
  const int bytes = tiling.method == TileMethod::loops ? 4 * vector_bytes : vector_bytes;
  return std::max(bytes / static_cast<int>(tensor.element_type().bytes()),
                  tiling.method == TileMethod::loops ? tiling.units : 1);
}

/// `input` has aligned rows.
Im2col im2col_of(const ConvolutionProblem& problem, const AnyTensor& input, const Tiling& tiling) {
  const int width = aligned_width(input, widest_for(tiling, input));
  Dimensions columns = inner_axes(problem.weights, 2);
  columns.push_back(last_extent(input) / width);
  return {.input = input.vectorized(width),
          .taps = Taps::of(problem),
          .pixels = divisors(inner_axes(problem.output, 1)),
          .columns = divisors(columns),
          .row_count = problem.pixels(),
          .column_count = problem.taps() * columns[-1]};
}

/// As `{groups, rows, columns}`, from a tensor with aligned rows.
AnyTensor as_matrices(const Stream& stream, const AnyTensor& tensor, std::uint64_t rows) {
  const Dimensions shape{tensor.shape()[0], rows, tensor.size() / tensor.shape()[0] / rows};
  return reshaped_or_copied(stream, tensor, shape);
}

/// `{groups, taps x channels, outputs}`. The gradient of the input has its outputs contiguous.
AnyTensor weight_matrices(const Stream& stream, const ConvolutionProblem& problem) {
  return transposed(
      as_matrices(stream, with_aligned_rows(stream, problem.weights), problem.outputs()));
}

void run_forward(const Stream& stream, const ConvolutionProblem& problem, const AnyTensor& input,
                 const Tiling& tiling) {
  const AnyTensor weights = weight_matrices(stream, problem);
  const std::uint64_t terms = weights.shape()[1];
  const Dimensions grid{problem.groups(), divide_up(problem.pixels(), tiling.rows),
                        divide_up(problem.outputs(), tiling.columns)};
  const AnyTensor& output = problem.output;
  launch_with<convolution_tiles>(
      static_cast<bool>(problem.epilogue), problem.work(), stream,
      tiling.grid(grid[0] * grid[1] * grid[2]), im2col_of(problem, input, tiling), weights,
      output.vectorized(aligned_width(output, widest_for(tiling, output))),
      ConvolutionFinish::of(problem), divisors(grid), divide_up(terms, tiling.depth), tiling,
      tiling.method == TileMethod::registers && terms > product_block);
}

/// The parts fill whole waves of cubes, unless their sums would be too short to repay, or too long
/// to be accurate.
std::uint64_t steps_of_a_part(const DeviceProperties& device, const Tiling& tiling,
                              std::uint64_t tiles, std::uint64_t steps) {
  constexpr std::uint64_t most_waves = 8;
  constexpr std::uint64_t overhead = 24;  // in steps: filling the pipeline, and adding up the parts
  const std::uint64_t in_wave =
      processors_of(device) *
      (!device.is_gpu ? 1 : std::clamp(2 * 128 * 128 / (tiling.rows * tiling.columns), 1, 4));
  std::vector<std::uint64_t> choices;
  for (std::uint64_t waves = 1; waves <= most_waves; ++waves) {
    const std::uint64_t parts = std::max<std::uint64_t>(waves * in_wave / tiles, 1);
    choices.push_back(std::clamp<std::uint64_t>(divide_up(steps, parts), 4, product_block / 2));
  }
  return std::ranges::min(choices, {}, [&](std::uint64_t each) {
    return divide_up(tiles * divide_up(steps, each), in_wave) * (each + overhead);
  });
}

void run_weight_gradient(const Stream& stream, const ConvolutionProblem& problem,
                         const AnyTensor& input, const Tiling& tiling) {
  const DeviceProperties& device = stream.device().properties();
  const AnyTensor gradient =
      as_matrices(stream, with_aligned_rows(stream, problem.output), problem.pixels());
  const std::uint64_t columns = problem.taps() * last_extent(input);
  Dimensions grid{1, problem.groups(), divide_up(problem.outputs(), tiling.rows),
                  divide_up(columns, tiling.columns)};
  const std::uint64_t steps = divide_up(problem.pixels(), tiling.depth);
  const std::uint64_t steps_each =
      steps_of_a_part(device, tiling, grid[1] * grid[2] * grid[3], steps);
  grid[0] = divide_up(steps, steps_each);

  const AnyTensor parts =
      empty(stream, sum_type_of(problem.operand), {grid[0], grid[1], problem.outputs(), columns});
  launch_unchecked<weight_gradient_tiles>.doing(problem.work())(
      stream, tiling.grid(grid[0] * grid[1] * grid[2] * grid[3]), im2col_of(problem, input, tiling),
      transposed(gradient), parts, divisors(grid), steps_each, tiling,
      tiling.method == TileMethod::registers && steps_each * tiling.depth > product_block);
  Dimensions shape{grid[0]};
  for (const std::uint64_t extent : with_axis(problem.weights.shape(), -1, last_extent(input)))
    shape.push_back(extent);
  reduce(stream, parts.reshape(shape).slice(-1, 0, problem.channels()), problem.weights,
         Reduction::sum, {.axes = {0}});
}

}  // namespace

ProductSize product_size(const ConvolutionProblem& problem) {
  constexpr std::uint64_t in_vector = 8;
  const std::uint64_t columns =
      problem.taps() * divide_up(problem.channels(), in_vector) * in_vector;
  if (!problem.finds_weights)
    return {problem.groups(), problem.pixels(), problem.outputs(), columns};
  constexpr std::uint64_t usual_part = 1024;
  return {problem.groups() * divide_up(fine_bucket(problem.pixels()), usual_part),
          problem.outputs(), columns, usual_part};
}

void convolve_in_tiles(const Stream& stream, const ConvolutionProblem& problem,
                       const Tiling& tiling) {
  const AnyTensor input = with_aligned_rows(stream, problem.input);
  (problem.finds_weights ? run_weight_gradient : run_forward)(stream, problem, input, tiling);
}

}  // namespace cubist::kernels
