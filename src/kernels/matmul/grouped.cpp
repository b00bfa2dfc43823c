// Grouped matmul on the tile layer. The host does not know the groups' sizes, so it launches for
// the most tiles of rows that they can have, and a first kernel says which each cube takes.

#include "base/stack.hpp"
#include "cubist/kernels/cube.hpp"
#include "cubist/kernels/map.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/decoys.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/dispatch/tile_products.hpp"
#include "kernels/matmul/operands.hpp"
#include "kernels/matmul/output.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/dense_axis.hpp"
#include "kernels/tensors/indices.hpp"

namespace cubist::kernels {
namespace {

constexpr Checker check{"grouped_matmul"};
constexpr int assigning_units = 128;

struct GroupedProblem {
  MatmulProblem product;  ///< As a batch over the groups, each with all the rows.
  AnyTensor offsets;
  std::uint64_t all_rows;
  // Where the product starts, if it is a piece.
  std::uint64_t first_row = 0;
  std::uint64_t first_group = 0;
};

/// One cube. A tile is its group, its first row and its count of rows, which is 0 for a spare one.
void assign_tiles(Tensor<const Int> offsets, Slice<Vec<U32, 4>> tiles, Index rows, Index first_row,
                  Index end_row, Index first_group, Comptime<int> height) {
  start_early();
  const Index groups = offsets.size() - 1;
  Index used = 0;
  for (const Index first : range(0, groups, assigning_units)) {
    const Index group = first + unit_pos();
    Index begin = 0;
    Index end = 0;
    if_ (group < groups) {
      const Int low = offsets[group];
      const Int high = offsets[group + 1];
      device_assert((saturated(low) <= saturated(high)) & (saturated(high) <= rows),
                    "grouped_matmul: group {} has the rows from {} up to {}, but offsets must rise "
                    "from 0 to at most {}",
                    first_group + group, low, high, rows);
      end = clamp(saturated(high), first_row, end_row) - first_row;
      begin = min(max(saturated(low), first_row) - first_row, end);
    }
    const Scanned<Index> places = cube_prefix_sums((end - begin + (height - 1)) / height);
    for (const Index k : range(places.inclusive - places.exclusive)) {
      const Index row = begin + (k * height);
      tiles[used + places.exclusive + k] =
          Vec<U32, 4>(cast<U32>(group), cast<U32>(row), cast<U32>(min(end - row, *height)), 0);
    }
    used += places.total;
  }
  for (const Index spare : range(used + unit_pos(), tiles.size(), assigning_units))
    tiles[spare] = 0;
}

template <class Matrix, class Vectors>
Matrix rows_of(const Tensor<Vectors>& all, const Index& first, const Index& count) {
  return {all.data(), {count, all.shape(1)}, [&all, first](const Index& row, const Index& column) {
            return all.layout().offset({first + row, column});
          }};
}

void matmul_grouped(Tensor<const Vec<Number>> a, TiledTensor<const Number> b,
                    Tensor<Vec<Number>> out, MatmulOutput output, Slice<const Vec<U32, 4>> tiles,
                    TileGrid grid, Index steps, Comptime<Tiling> tiling, Comptime<bool> is_long) {
  start_early();
  const TileScope scope(tiling);
  const auto [batch, i, j] = grid.own_tile();
  const Vec<U32, 4> tile = tiles[i];
  const Index group = tile[0];
  const Index first = tile[1];
  const Index count = tile[2];
  if_ (count == 0) return;
  const Tile sums = tile_product(tiling, rows_of<TileSource>(a, first, count), b.matrix({group}), 0,
                                 j, 0, steps, is_long);
  const auto finished = [&](const Number& sum, const Index& row, const Index& column) {
    return Number(output.finish({sum.type(), sum}, group,
                                select(row < count, first + row, output.rows()),
                                (j * tiling->columns) + column)[0]);
  };
  store(rows_of<TileTarget>(out, first, count), {0, j},
        map(output.out.element_type(), finished, sums));
}

void run(const Stream& stream, const GroupedProblem& problem, const Tiling& tiling) {
  const MatmulProblem& p = problem.product;
  const std::uint64_t down = (p.m / tiling.rows) + std::min(p.batches, p.m);
  const std::uint64_t across = divide_up(p.n, tiling.columns);
  const Buffer<std::uint32_t> tiles = stream.empty<std::uint32_t>(4 * down);
  launch<assign_tiles>(stream, {1, assigning_units}, problem.offsets, tiles.vectorized(4),
                       problem.all_rows, problem.first_row, problem.first_row + p.m,
                       problem.first_group, tiling.rows);
  const AnyTensor a = p.k == 0 ? p.a.fix(0, 0) : with_aligned_rows(stream, p.a.fix(0, 0));
  const AnyTensor out = p.out.fix(0, 0);
  const auto vectors = [&](const AnyTensor& rows) {
    const int bytes = tiling.method == TileMethod::loops ? 4 * vector_bytes : vector_bytes;
    return rows.vectorized(
        aligned_width(rows, bytes / static_cast<int>(rows.element_type().bytes())));
  };
  launch_matmul<matmul_grouped>(stream, p, tiling.grid(down * across), vectors(a), p.b,
                                vectors(out), MatmulOutput::of(p), tiles.vectorized(4),
                                TileGrid{down, across}, divide_up(p.k, tiling.depth), tiling,
                                p.spill().has_value());
}

GroupedProblem problem_of(const AnyTensor& a, const AnyTensor& b, const AnyTensor& offsets,
                          const AnyTensor& out, const MatmulOptions& options) {
  if (a.rank() != 2 || b.rank() != 3 || out.rank() != 2 || b.shape()[0] == 0 ||
      a.shape()[0] > UINT32_MAX || !a.element_type().is_float()) {
    check.refuse("a is " + describe(a) + ", b is " + describe(b) + " and the output is " +
                 describe(out) +
                 ", but they must be floats {M, K}, {groups, K, N} and {M, N}, with a group and M "
                 "below 2^32");
  }
  const std::uint64_t groups = b.shape()[0];
  check.integers("the tensor of offsets", offsets);
  check.shape("the tensor of offsets", offsets, {groups + 1});
  check.apart({{"the output", out}},
              {{"b", b}, {"the offsets", offsets}, {"b_scale", options.b_scale}});
  MatmulOptions unscaled = options;
  unscaled.b_scale.reset();
  MatmulProblem product = MatmulProblem::of(a, b.fix(0, 0), out, unscaled, {}, describe(b));
  const Dimensions all{groups, product.m, product.n};
  product.batches = groups;
  product.a = a.broadcast({groups, product.m, product.k});
  product.b = b;
  product.out = out.broadcast(all);
  if (product.a_scale) product.a_scale = product.a_scale->broadcast(all);
  if (options.b_scale) {
    check.type("b_scale", *options.b_scale, type_of<F32>);
    product.b_scale =
        check.broadcast("b_scale", *options.b_scale, {groups, 1, product.n}).broadcast(all);
  }
  return {product, offsets, product.m};
}

void multiply_fitting(const Stream& stream, const GroupedProblem& problem,
                      const std::string& algorithm) {
  const MatmulProblem& p = problem.product;
  const DeviceProperties& device = stream.device().properties();
  const auto candidates = [&] {
    Candidates<GroupedProblem> all;
    for (const Tiling& tiling : tilings_for(
             device, p.operand, {p.batches, divide_up(bucket(p.m), p.batches), bucket(p.n), p.k})) {
      all.push_back({tiling.name(), [tiling](const Stream& queue, const GroupedProblem& given) {
                       run(queue, given, tiling);
                     }});
    }
    return all;
  };
  if (p.wants_all) return run_named(check, candidates(), algorithm, stream, problem);
  static const LazyTuner<Algorithm<GroupedProblem>> tuner("grouped_matmul");
  tuner.run(
      stream, {p.operand, p.batches, bucket(p.m), bucket(p.n), bucket(p.k), layout_class(p.b)},
      [&] {
        return LazyTuning<Algorithm<GroupedProblem>>{
            .tuning = {.candidates = candidates(), .outputs = {p.out.fix(0, 0)}, .tolerance = 2e-2},
            .seconds = rough_seconds(p.work(), device) / static_cast<double>(p.batches)};
      },
      [&](const Stream& queue, const Algorithm<GroupedProblem>& run) {
        GroupedProblem timed = problem;
        timed.offsets =
            realistic_counts(queue, problem.offsets, problem.first_row, p.m / p.batches);
        run(queue, timed);
      });
}

/// The weights are cut between groups, and the other two between rows.
void multiply_in_pieces(const Stream& stream, const GroupedProblem& problem,
                        const std::string& algorithm) {
  const MatmulProblem& p = problem.product;
  const bool cuts_groups = p.batches > 1 && exceeds_binding(stream, p.b);
  if (!cuts_groups && (p.m == 1 || !exceeds_binding(stream, p.a, p.out)))
    return multiply_fitting(stream, problem, algorithm);
  for_halves(cuts_groups ? p.batches : p.m, [&](std::uint64_t first, std::uint64_t count) {
    GroupedProblem half = problem;
    half.product = p.sliced(cuts_groups ? 0 : 1, first, count);
    if (cuts_groups) {
      half.offsets = problem.offsets.slice(0, first, count + 1);
      half.first_group += first;
    } else {
      half.first_row += first;
    }
    multiply_in_pieces(stream, half, algorithm);
  });
}

}  // namespace

void grouped_matmul(const Stream& stream, const AnyTensor& a, const AnyTensor& b,
                    const AnyTensor& offsets, const AnyTensor& out, const MatmulOptions& options) {
  base::with_headroom([&] {
    GroupedProblem problem = problem_of(a, b, offsets, out, options);
    if (out.size() == 0) return;
    const LibraryCall call(stream, check.function, {a, b});
    // Fewer of its rows span less only if it is row-major.
    if (exceeds_binding(stream, a))
      problem.product.a = contiguous(stream, a).broadcast(problem.product.a.shape());
    multiply_in_pieces(stream, problem, options.algorithm);
  });
}

}  // namespace cubist::kernels
