// The autotuning candidates of `matmul_warpgroups`, and how a problem is handed to it.

#include <algorithm>
#include <cmath>

#include "cubist/lang/box_copy.hpp"
#include "kernels/matmul/warpgroups.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

using Multicast = WarpgroupPlan::Multicast;

constexpr int max_box_rank = 5;
constexpr int largest_cluster = 8;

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
  if (plan.transposes) std::swap(m, n);
  const auto tiles = [](std::uint64_t extent, std::uint64_t tile, std::uint64_t in_cluster) {
    return divide_up(extent, tile * in_cluster) * in_cluster;
  };
  return tiles(m, plan.rows, plan.cluster_rows()) * tiles(n, plan.columns, plan.cluster_columns()) *
         batches * plan.parts;
}

bool can_store_by_tma(const MatmulProblem& problem) {
  const std::size_t bytes = problem.out.element_type().bytes();
  return (bytes == 2 || bytes == 4) && takes_box_stores(problem.out);
}

struct Choice {
  WarpgroupPlan plan;
  std::uint64_t parts = 1;  ///< Of split-K with a second kernel.
  bool unrolls = false;     ///< An epilogue over the accumulators, which is faster if it is short.
  double cost = 0;

  [[nodiscard]] std::string name() const {
    static constexpr std::array shared{"", "-share-a", "-share-b"};
    return (parts > 1 ? "split " + std::to_string(parts) + " " : "") + "warpgroups " +
           std::to_string(plan.rows) + "x" + std::to_string(plan.columns) +
           (plan.is_ping_pong ? "-turns" : "") +
           shared.at(static_cast<std::size_t>(plan.multicast)) +
           (plan.transposes ? " swapped" : "") +
           (plan.parts > 1 ? " cluster of " + std::to_string(plan.parts) : "") +
           (unrolls ? " unrolled" : "");
  }
};

std::uint64_t step_depth(const MatmulProblem& problem) {
  return WarpgroupPlan::depth_bytes / problem.operand.bytes();
}

/// `problem` says what to store, and its K is that of one part.
void launch_warpgroups(const Choice& choice, const Stream& stream, const MatmulProblem& problem) {
  const WarpgroupPlan& plan = choice.plan;
  const std::uint64_t processors = stream.device().properties().multiprocessors;
  const std::uint64_t size = plan.cluster_size();
  std::uint64_t cubes = cubes_for(plan, problem.m, problem.n, problem.batches);
  if (plan.parts == 1) cubes = std::min(cubes, std::max(size, processors / size * size));
  const bool stores_by_tma =
      plan.fills_strips() && (!problem.epilogue || choice.unrolls) && can_store_by_tma(problem);
  const TmaOperand a = operand_of(stream, problem.a);
  const TmaOperand b = operand_of(stream, transposed(problem.b));
  launch_matmul<matmul_warpgroups>(stream, problem, {.cubes = cubes, .units = plan.units()},
                                   plan.transposes ? b : a, plan.transposes ? a : b,
                                   MatmulOutput::of(problem), divide_up(problem.k, plan.parts),
                                   problem.batches, plan, problem.operand, stores_by_tma);
}

/// TMA fills what the last part lacks with zeros, so the parts need not divide K.
void run(const Choice& choice, const Stream& stream, const MatmulProblem& problem) {
  const std::uint64_t length =
      divide_up(problem.k, choice.parts * step_depth(problem)) * step_depth(problem);
  const std::uint64_t parts = divide_up(problem.k, length);
  if (parts == 1) return launch_warpgroups(choice, stream, problem);
  const AnyBuffer sums = stream.empty(problem.accumulator, parts * problem.out.size());
  Dimensions shape{parts};
  for (const std::uint64_t extent : problem.out.shape()) shape.push_back(extent);
  launch_warpgroups(choice, stream,
                    {.a = problem.a,
                     .b = problem.b,
                     .out = {sums, shape},
                     .batches = parts * problem.batches,
                     .m = problem.m,
                     .n = problem.n,
                     .k = length,
                     .operand = problem.operand,
                     .accumulator = problem.accumulator});
  reduce_split_k(stream, sums, problem);
}

/// In microseconds, fitted to 37 shapes on an H200. Its first choice had 0.96 of the speed of the
/// best in the mean, and the best of its first five at least 0.96 on every shape.
double cost_of(const Choice& choice, const MatmulProblem& problem, std::uint64_t processors) {
  const auto real = [](auto number) { return static_cast<double>(number); };
  const WarpgroupPlan& plan = choice.plan;
  const std::uint64_t m = fine_bucket(problem.m);
  const std::uint64_t n = fine_bucket(problem.n);
  const std::uint64_t k = fine_bucket(problem.k);
  const std::uint64_t batches = fine_bucket(problem.batches);
  const std::uint64_t cubes = cubes_for(plan, m, n, batches * choice.parts);
  const double waves = real(divide_up(cubes, processors));
  const double steps = real(divide_up(k, choice.parts * plan.parts * step_depth(problem)));
  const double area = plan.rows * plan.columns / (128.0 * 128);

  // A step waits for its wgmmas, its TMA loads or L2. TMA is slow to fill rows past an edge.
  const auto past_edge = [&](std::uint64_t extent, int tile, int in_cluster) {
    const std::uint64_t patch = std::uint64_t{1} * tile * in_cluster;
    return tile * (1 - (real(extent) / real(divide_up(extent, patch) * patch)));
  };
  const double filled = past_edge(plan.transposes ? n : m, plan.rows, plan.cluster_rows()) +
                        past_edge(plan.transposes ? m : n, plan.columns, plan.cluster_columns());
  const double loads = 0.071 + (0.00046 * (plan.rows + plan.columns)) + (0.0021 * filled);
  const int lines = (plan.rows / plan.cluster_columns()) + (plan.columns / plan.cluster_rows());
  const double l2 = 0.00117 * lines * real(cubes) / waves / real(processors);
  const double step =
      std::pow(std::pow(0.3 * area, 4) + std::pow(loads, 4) + std::pow(l2, 4), 0.25);
  const double memory = 0.27e-6 * real((m + n) * k * batches * problem.operand.bytes());

  const bool has_functor = problem.epilogue && choice.parts == 1;
  const double epilogue =
      plan.parts > 1 ? 0.9 + (area * 0.8)
                     : area * (0.76 + (plan.transposes ? 1.37 : 0) + (has_functor ? 1.63 : 0));
  const bool hides_epilogues = plan.is_ping_pong && steps >= 4;
  const double reduction =
      choice.parts > 1 ? 1.73 + (1.63e-6 * real(choice.parts * m * n * batches)) : 0;
  return std::max(waves * steps * step, memory) + (epilogue * (hides_epilogues ? 1 : waves)) +
         reduction + (plan.cluster_size() > 1 ? 0.69 : 0);
}

std::vector<WarpgroupPlan> plans_for(const MatmulProblem& problem) {
  // Promoting the accumulators of 8-bit floats needs twice the registers.
  const bool promotes = problem.operand.is_float() && problem.operand.bytes() == 1;
  std::vector<WarpgroupPlan> plans{{128, 192, 2, Multicast::b},
                                   {128, 128, 2, Multicast::b},
                                   {128, 128, 2},
                                   {128, 64, 2},
                                   {64, 128, 1},
                                   {64, 64, 1}};
  if (!promotes) {
    plans.insert(plans.end(), {{128, 256, 2, Multicast::b},
                               {128, 256, 2},
                               {256, 128, 2, Multicast::a},
                               {128, 128, 2, Multicast::b, true}});
  }
  if (problem.n <= 32 && is_column_major(problem.b)) {
    const int columns = problem.n <= 16 ? 16 : 32;
    plans.insert(plans.end(), {{128, columns, 2}, {64, columns, 1}});
  }
  const std::uint64_t m = fine_bucket(problem.m);
  if (m > 512 || (m > 32 && is_column_major(problem.a))) return plans;
  const std::uint64_t widest = promotes ? 128 : 256;
  for (std::uint64_t pieces = divide_up(m, widest); pieces <= divide_up(m, 96); ++pieces) {
    const auto columns = static_cast<int>(16 * divide_up(m, 16 * pieces));
    plans.push_back({128, columns, 2, Multicast::none, false, true});
    plans.push_back({64, columns, 1, Multicast::none, false, true});
  }
  return plans;
}

/// A cluster lies within a GPC. Those have 16 or 18 multiprocessors, but on some chips one has
/// fewer.
std::uint64_t resident_clusters(int size, std::uint64_t processors) {
  if (size == 2 || processors < 18) return processors / size;
  return processors / 18 * (16 / size);
}

/// Each plan whole, and in as many parts as make one wave: with a second kernel, and in a cluster.
std::vector<Choice> choices_for(const MatmulProblem& problem, std::uint64_t processors) {
  constexpr std::uint64_t fewest_steps = 4;
  const std::uint64_t steps = divide_up(fine_bucket(problem.k), step_depth(problem));
  std::vector<Choice> choices;
  for (const WarpgroupPlan& plan : plans_for(problem)) {
    choices.push_back({plan});
    const std::uint64_t cubes = cubes_for(plan, fine_bucket(problem.m), fine_bucket(problem.n),
                                          fine_bucket(problem.batches));
    const std::uint64_t parts = std::min(processors / cubes, steps / fewest_steps);
    if (parts > 1 && !plan.is_ping_pong && problem.out.rank() < max_box_rank)
      choices.push_back({plan, parts});
    // Larger tiles would leave too little shared memory for the stages.
    if (plan.cluster_size() > 1 || plan.rows * plan.columns > 128 * 128) continue;
    for (int size = largest_cluster; size > 1; --size) {
      if (cubes > resident_clusters(size, processors) || 2UL * size > steps) continue;
      choices.push_back({plan});
      choices.back().plan.parts = size;
      break;
    }
  }
  return choices;
}

}  // namespace

bool takes_warpgroups(const MatmulProblem& problem, const DeviceProperties& device) {
  // A TMA coordinate has 31 bits, and a key's bucket holds sizes up to its own.
  const std::uint64_t longest =
      bucket(std::max({problem.m, problem.n, problem.k, problem.batches}));
  return device.target.supports.warpgroup_products && problem.operand != type_of<F32> &&
         problem.operand != type_of<F64> && problem.out.rank() <= max_box_rank &&
         longest <= 1U << 30U;
}

void add_warpgroup_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                              MatmulCandidates& candidates) {
  if (!takes_warpgroups(problem, device)) return;
  // `check` has few multiprocessors, and must test split-K all the same.
  const std::uint64_t processors = device.is_gpu ? device.multiprocessors : 8;
  std::vector<Choice> choices = choices_for(problem, processors);
  for (Choice& choice : choices) choice.cost = cost_of(choice, problem, processors);
  std::ranges::sort(choices, {}, &Choice::cost);
  constexpr std::size_t worth_measuring = 5;
  if (!problem.wants_all && choices.size() > worth_measuring) choices.resize(worth_measuring);
  const auto add = [&](const Choice& choice) {
    candidates.push_back({choice.name(), [=](const Stream& stream, const MatmulProblem& given) {
                            run(choice, stream, given);
                          }});
  };
  for (const Choice& choice : choices) add(choice);
  if (!problem.epilogue || !can_store_by_tma(problem)) return;
  for (const Choice& choice : std::span(choices).first(problem.wants_all ? choices.size() : 3)) {
    if (choice.plan.fills_strips() && choice.parts == 1) add({choice.plan, 1, true});
  }
}

}  // namespace cubist::kernels
