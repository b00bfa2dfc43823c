// The autotuning candidates of `matmul_warpgroups`, and how a problem is handed to it.

#include <algorithm>

#include "cubist/lang/box_copy.hpp"
#include "kernels/matmul/warpgroups.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

using Multicast = WarpgroupPlan::Multicast;

/// `lines` has last the axis that TMA needs contiguous.
AnyTensor for_tma(const Stream& stream, const AnyTensor& lines) {
  const AnyTensor matrices = without_repeats(lines, 2);
  return takes_box_loads(matrices) ? matrices : with_aligned_rows(stream, matrices);
}

/// `lines` has K last. wgmma takes only 16-bit operands that are not K-major.
TmaOperand operand_of(const Stream& stream, const AnyTensor& lines) {
  const bool is_across = is_column_major(lines) && lines.element_type().bytes() == 2;
  return {for_tma(stream, is_across ? transposed(lines) : lines), !is_across};
}

std::uint64_t cubes_for(const WarpgroupPlan& plan, std::uint64_t m, std::uint64_t n,
                        std::uint64_t batches) {
  if (plan.transposes()) std::swap(m, n);
  const auto tiles = [](std::uint64_t extent, std::uint64_t tile, std::uint64_t in_cluster) {
    return divide_up(extent, tile * in_cluster) * in_cluster;
  };
  return tiles(m, plan.rows, plan.cluster_rows()) * tiles(n, plan.columns, plan.cluster_columns()) *
         batches;
}

bool can_store_by_tma(const MatmulProblem& problem) {
  const std::size_t bytes = problem.out.element_type().bytes();
  return (bytes == 2 || bytes == 4) && takes_box_stores(problem.out);
}

/// `unrolls` an epilogue over the accumulators, which is faster if it is short.
void run(const WarpgroupPlan& plan, bool unrolls, const Stream& stream,
         const MatmulProblem& problem) {
  const std::uint64_t processors = stream.device().properties().multiprocessors;
  const std::uint64_t size = plan.cluster_size();
  const std::uint64_t cubes = std::min(cubes_for(plan, problem.m, problem.n, problem.batches),
                                       std::max(size, processors / size * size));
  const bool stores_by_tma = (!problem.epilogue || unrolls) && can_store_by_tma(problem);
  const TmaOperand a = operand_of(stream, problem.a);
  const TmaOperand b = operand_of(stream, transposed(problem.b));
  launch_matmul<matmul_warpgroups>(stream, problem, {.cubes = cubes, .units = plan.units()},
                                   plan.transposes() ? b : a, plan.transposes() ? a : b,
                                   MatmulOutput::of(problem), problem.k, problem.batches, plan,
                                   problem.operand, stores_by_tma);
}

std::string name_of(const WarpgroupPlan& plan) {
  static constexpr std::array shared{"", "-share-a", "-share-b"};
  return "warpgroups " + std::to_string(plan.rows) + "x" + std::to_string(plan.columns) +
         (plan.is_ping_pong ? "-turns" : "") + shared.at(static_cast<std::size_t>(plan.multicast));
}

/// A cost model, good enough to pick the few plans that are worth timing: the waves of tiles, times
/// a step of K. A step costs its wgmmas or its loads, whichever is more, and its reads of L2.
double cost_of(const WarpgroupPlan& plan, const MatmulProblem& problem, std::uint64_t processors) {
  // In units of one multiply-add.
  constexpr int cost_of_load = 48;
  constexpr int cost_of_l2_read = 16;
  constexpr double exposed_epilogue = 1.15;
  const std::uint64_t cubes =
      cubes_for(plan, bucket(problem.m), bucket(problem.n), bucket(problem.batches));
  const int products =
      std::max(plan.rows * plan.columns, cost_of_load * (plan.rows + plan.columns));
  const int reads = cost_of_l2_read *
                    ((plan.rows / plan.cluster_columns()) + (plan.columns / plan.cluster_rows()));
  const bool shows_epilogue = problem.epilogue && !plan.is_ping_pong;
  return static_cast<double>(divide_up(cubes, processors) * (products + reads)) *
         (shows_epilogue ? exposed_epilogue : 1);
}

std::vector<WarpgroupPlan> plans_for(const MatmulProblem& problem) {
  std::vector<WarpgroupPlan> plans{
      {128, 192, 2, Multicast::b}, {128, 128, 2, Multicast::b}, {128, 128, 2}, {64, 128, 1}};
  if (problem.m <= 32) {
    const int columns = problem.m <= 16 ? 16 : 32;
    plans.insert(plans.end(), {{128, columns, 2}, {64, columns, 1}});
  }
  // Promoting the accumulators of 8-bit floats needs twice the registers.
  if (!problem.operand.is_float() || problem.operand.bytes() > 1) {
    plans.insert(plans.end(), {{128, 256, 2, Multicast::b},
                               {256, 128, 2, Multicast::a},
                               {128, 128, 2, Multicast::b, true}});
  }
  return plans;
}

}  // namespace

void add_warpgroup_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                              MatmulCandidates& candidates) {
  // A TMA coordinate has 31 bits, and a key's bucket holds sizes up to its own.
  const std::uint64_t longest =
      bucket(std::max({problem.m, problem.n, problem.k, problem.batches}));
  if (!device.target.supports.warpgroup_products || problem.operand == type_of<F32> ||
      problem.out.rank() > 5 || longest > 1U << 30U) {
    return;
  }
  std::vector<WarpgroupPlan> plans = plans_for(problem);
  std::ranges::sort(plans, {}, [&](const WarpgroupPlan& plan) {
    return cost_of(plan, problem, device.multiprocessors);
  });
  constexpr std::size_t worth_measuring = 4;
  if (!problem.wants_all && plans.size() > worth_measuring) plans.resize(worth_measuring);
  const auto add = [&](const WarpgroupPlan& plan, bool unrolls) {
    candidates.push_back({name_of(plan) + (unrolls ? " unrolled" : ""),
                          [=](const Stream& stream, const MatmulProblem& given) {
                            run(plan, unrolls, stream, given);
                          }});
  };
  for (const WarpgroupPlan& plan : plans) add(plan, false);
  if (!problem.epilogue || !can_store_by_tma(problem)) return;
  for (const WarpgroupPlan& plan : std::span(plans).first(problem.wants_all ? plans.size() : 3)) {
    if (!plan.transposes()) add(plan, true);
  }
}

}  // namespace cubist::kernels
