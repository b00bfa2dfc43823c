// The product on the tile layer, for tensor cores and for CPUs. A cube computes one tile of the
// output.

#include "cubist/tiles.hpp"

#include <algorithm>

#include "kernels/dispatch/tile_products.hpp"
#include "kernels/matmul/operands.hpp"
#include "kernels/matmul/output.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

struct Plan {
  Tiling tiling;
  /// Whether it computes the transposed product. Few rows then become columns, of which a tile may
  /// have few, and K-major weights become the left operand, which is read as it lies.
  bool is_swapped;
  bool is_long = false;
};

void matmul_tiles(TiledTensor<const Number> a, TiledTensor<const Number> b, TiledTensor<Number> out,
                  MatmulOutput output, TileGrid grid, Index steps, Comptime<Plan> plan) {
  start_early();
  const Tiling& tiling = plan->tiling;
  const TileScope scope(tiling);
  const auto [batch, i, j] = grid.own_tile();
  const Coordinates matrix = unflatten(batch, output.batch_shape);
  const Tile sums =
      tile_product(tiling, a.matrix(matrix), b.matrix(matrix), i, j, 0, steps, plan->is_long);
  if (plan->is_swapped)
    return store_results(transposed(sums), out.matrix(matrix), output, batch, j, i);
  store_results(sums, out.matrix(matrix), output, batch, i, j);
}

void launch_tiles(const Stream& stream, const MatmulProblem& problem, Plan plan) {
  const Tiling& tiling = plan.tiling;
  plan.is_long = tiling.method == TileMethod::registers && problem.spill();
  AnyTensor a = problem.a;
  AnyTensor b = problem.b;
  const std::uint64_t down = divide_up(plan.is_swapped ? problem.n : problem.m, tiling.rows);
  const std::uint64_t across = divide_up(plan.is_swapped ? problem.m : problem.n, tiling.columns);
  // A copy into aligned rows repays only if several cubes read it.
  if (tiling.method != TileMethod::loops && down * across > 1) {
    // `ldmatrix` transposes only 16-bit elements.
    const AlignedOperands aligned = AlignedOperands::of(
        stream, problem,
        problem.operand.bytes() == 2 || tiling.method == TileMethod::registers ? Major::either
                                                                               : Major::k);
    a = aligned.is_a_k_major ? aligned.a : transposed(aligned.a);
    b = aligned.is_b_k_major ? transposed(aligned.b) : aligned.b;
  }
  launch_matmul<matmul_tiles>(
      stream, problem, tiling.grid(problem.batches * down * across),
      plan.is_swapped ? transposed(b) : a, plan.is_swapped ? transposed(a) : b, problem.out,
      MatmulOutput::of(problem), TileGrid{down, across}, divide_up(problem.k, tiling.depth), plan);
}

/// A CPU sums each step from 0, so its longest chain of additions is one step and then the steps.
void run(const Stream& stream, const MatmulProblem& problem, const Plan& plan,
         std::uint64_t parts = 1) {
  const std::uint64_t depth = plan.tiling.depth;
  std::uint64_t longest = divide_up(problem.k, parts);
  if (plan.tiling.method == TileMethod::loops && problem.accumulator.is_float())
    longest = std::min(longest, depth * (product_block - depth));
  if (plan.tiling.method == TileMethod::registers)
    longest = std::min<std::uint64_t>(longest, product_block * product_block / 4);
  run_in_slices(stream, problem, longest, [&](const Stream& queue, const MatmulProblem& part) {
    launch_tiles(queue, part, plan);
  });
}

/// The target's tilings, cut down to the tuning key's sizes.
std::vector<Plan> plans_for(const MatmulProblem& problem, const Target& target, TileMethod method,
                            bool is_swapped) {
  const auto cut = [](int& extent, std::uint64_t needed, std::uint64_t least) {
    extent = static_cast<int>(std::min<std::uint64_t>(extent, std::max(bucket(needed), least)));
  };
  std::vector<Plan> plans;
  for (Tiling tiling : tilings(target, problem.operand, {.method = method})) {
    if (method == TileMethod::loops) cut(tiling.rows, is_swapped ? problem.n : problem.m, 16);
    cut(tiling.columns, is_swapped ? problem.m : problem.n, 16);
    if (bucket(is_swapped ? problem.m : problem.n) <= 32) {
      // Memory is the limit, and it gives long runs of few rows fastest.
      if (tiling.rows > (method == TileMethod::loops ? 96 : 128)) continue;
      tiling.depth = std::min(tiling.depth * (method == TileMethod::loops ? 4 : 2), 1024);
    }
    cut(tiling.depth, problem.k, problem.operand.bytes() == 1 ? 64 : 32);
    if (std::ranges::none_of(plans,
                             [&](const Plan& plan) { return plan.tiling.name() == tiling.name(); }))
      plans.push_back({tiling, is_swapped});
  }
  return plans;
}

bool has_matrix_units(const Tiling& tiling, const Target& target) {
  return tiling.method != TileMethod::loops ||
         (target.has(Feature::block_products) && tiling.operand != Element::f32 &&
          tiling.operand != Element::f16 && tiling.operand != Element::f64);
}

/// The waves of tiles, times a step of K, in multiply-adds. A CPU skips what lies past the edges.
double cost_of(const Plan& plan, const DeviceProperties& device, std::uint64_t batches,
               std::uint64_t m, std::uint64_t n) {
  if (plan.is_swapped) std::swap(m, n);
  const Tiling& tiling = plan.tiling;
  const bool is_cpu = tiling.method == TileMethod::loops;
  const std::uint64_t down = divide_up(m, tiling.rows);
  const std::uint64_t across = divide_up(n, tiling.columns);
  const double rows = is_cpu ? static_cast<double>(m) / static_cast<double>(down) : tiling.rows;
  const double columns =
      is_cpu ? static_cast<double>(n) / static_cast<double>(across) : tiling.columns;
  const double cost_of_load = has_matrix_units(tiling, device.target) ? 64 : 12;
  return static_cast<double>(divide_up(batches * down * across, processors_of(device))) *
         ((rows * columns) + (cost_of_load * (tiling.rows + tiling.columns)));
}

Candidate<Algorithm<MatmulProblem>> candidate_of(const Plan& plan) {
  return {
      plan.tiling.name() + (plan.is_swapped ? " swapped" : ""),
      [plan](const Stream& stream, const MatmulProblem& problem) { run(stream, problem, plan); }};
}

void add_for_tensor_cores(const MatmulProblem& problem, const DeviceProperties& device,
                          MatmulCandidates& candidates) {
  const std::uint64_t m = bucket(problem.m);
  const std::uint64_t n = bucket(problem.n);
  std::vector<Plan> plans = plans_for(problem, device.target, TileMethod::planes, m <= 32 && m < n);
  if (!device.is_gpu && !plans.empty()) plans = {plans.back()};
  std::ranges::sort(plans, {}, [&](const Plan& plan) {
    return cost_of(plan, device, fine_bucket(problem.batches), fine_bucket(problem.m),
                   fine_bucket(problem.n));
  });
  const bool is_narrow = std::min(m, n) <= 32;
  const bool is_small = std::max(m, n) <= 128;
  const std::size_t worth_trying =
      problem.wants_all ? plans.size()
      : candidates.empty() || is_small || (is_narrow && !device.target.supports.warpgroup_products)
          ? 3
          : 1;
  for (const Plan& plan : std::span(plans).first(std::min(worth_trying, plans.size())))
    candidates.push_back(candidate_of(plan));
}

/// The cost model sees the exact sizes, and is good enough that nothing is tuned.
void add_for_cpus(const MatmulProblem& problem, const DeviceProperties& device,
                  MatmulCandidates& candidates) {
  const std::uint64_t m = bucket(problem.m);
  const std::uint64_t n = bucket(problem.n);
  const bool is_swapped = m < n ? m <= 128 && is_column_major(problem.b) : n <= 8 && m > 8;
  const std::vector<Plan> plans = plans_for(problem, device.target, TileMethod::loops, is_swapped);
  const auto run_best = [plans](const Stream& stream, const MatmulProblem& p) {
    const DeviceProperties& cpu = stream.device().properties();
    constexpr std::uint64_t shortest_part = 512;
    // As terms of K, for writing its sums and reading them.
    const double cost_of_a_part = has_matrix_units(plans[0].tiling, cpu.target) ? 1024 : 256;
    std::tuple<double, const Plan*, std::uint64_t> best{HUGE_VAL, nullptr, 1};
    for (std::uint64_t parts = 1;
         parts == 1 || (parts <= processors_of(cpu) && parts * shortest_part <= p.k); parts *= 2) {
      const double terms = (static_cast<double>(p.k) / static_cast<double>(parts)) +
                           (parts > 1 ? cost_of_a_part : 0);
      for (const Plan& plan : plans)
        best =
            std::min(best, {cost_of(plan, cpu, parts * p.batches, p.m, p.n) * terms, &plan, parts});
    }
    run(stream, p, *std::get<1>(best), std::get<2>(best));
  };
  candidates.push_back({"loops", run_best});
  for (std::size_t k = 0; problem.wants_all && k < plans.size(); ++k)
    candidates.push_back(candidate_of(plans[k]));
}

}  // namespace

void add_tile_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                         MatmulCandidates& candidates) {
  constexpr std::uint64_t tiny = 16;
  const bool is_fp8 = problem.operand.is_float() && problem.operand.bytes() == 1;
  if (planes_are_registers(device.target)) {
    if (std::max({problem.m, problem.n, problem.k}) > tiny)
      add_for_cpus(problem, device, candidates);
  } else if (problem.operand == type_of<F64>) {
    const ProductSize size{problem.batches, problem.m, problem.n, problem.k};
    for (const Tiling& tiling : tilings_for(device, problem.operand, size)) {
      if (candidates.size() < 3 || problem.wants_all)
        candidates.push_back(candidate_of({tiling, false}));
    }
  } else if (takes_plane_matrices(device, problem.operand) ||
             (is_fp8 && has_matrix_products(device.target, type_of<F16>))) {
    add_for_tensor_cores(problem, device, candidates);
  }
}

}  // namespace cubist::kernels
