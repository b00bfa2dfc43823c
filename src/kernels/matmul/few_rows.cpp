// One to eight rows by a large matrix, as in decoding; or that matrix by a few columns. Memory is
// the limit, so the *weights* are read once, as they lie, with many wide loads in flight.

#include <algorithm>

#include "kernels/hardware/multiply_add.hpp"
#include "kernels/matmul/output.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

constexpr std::uint64_t most_rows = 8;
/// Of one unit's additions. The rest of a block is for its team's.
constexpr std::uint64_t longest_chain = product_block - 64;

struct Plan {
  Type sum;
  int rows;
  int width;     ///< Of a load of weights.
  int lines;     ///< The lines of K-major weights that a team takes; else a unit's vectors.
  int unrolled;  ///< The steps along K whose loads are issued together.
  int team;      ///< The units that share out K.
  int group;     ///< The units that take neighbouring vectors of weights that are not K-major.
  bool is_swapped;
};

/// A kernel's parameter.
struct Operands {
  /// The row `row` of `few`, or its last. It is dense.
  [[nodiscard]] Index start_of_row(const Index& batch, int row) const {
    const int axis = few.rank() - 2;
    return output.start_of(few, batch) + (min(few.shape(axis) - 1, row) * few.stride(axis));
  }
  [[nodiscard]] Index line_stride() const {
    return weights.stride(weights.rank() - 2) / plan->width;
  }
  [[nodiscard]] Index lines() const { return weights.shape(weights.rank() - 2); }
  [[nodiscard]] Index vectors_in_line() const {
    return weights.shape(weights.rank() - 1) / plan->width;
  }

  void store(const Vec<Number>& sums, const Index& batch, const Index& row,
             const Index& column) const {
    if (!plan->is_swapped) return output.store(sums, batch, row, column);
    for (int lane = 0; lane < sums.width(); ++lane)
      output.store({sums.type().lane(), sums[lane]}, batch, column + lane, row);
  }

  Tensor<const Number> few;      ///< `{..., rows, K}`
  Tensor<const Number> weights;  ///< With its dense axis last.
  MatmulOutput output;
  Divisor cubes_each;  ///< For one batch.
  Comptime<Plan> plan;
};

Slice<const Vec<Number>> vectors_of(const Tensor<const Number>& tensor, int width) {
  return tensor.data().as<Vec<Number>>(tensor.element_type().with_width(width));
}

/// Calls `step(first, count)` for this unit's steps, which lie `stride` apart.
void unrolled_loop(const Index& start, const Index& end, int stride, int unrolled,
                   const std::function<void(const Index&, int)>& step) {
  const Index whole = end / (stride * unrolled) * (stride * unrolled);
  for (const Index first : range(0, whole, stride * unrolled)) step(first + start, unrolled);
  for (const Index first : range(whole + start, end, stride)) step(first, 1);
}

/// For K-major weights. The units of a plane share out the dot products of a few of their lines.
void matmul_few_dots(Operands given) {
  start_early();
  const OwnCode own_code;
  const Plan& plan = given.plan;
  const Index batch = cube_pos() / given.cubes_each;
  const Index member = plan.team > 1 ? unit_pos_plane() : Index(0);
  const Index first_line = ((cube_pos() % given.cubes_each * (cube_dim() / plan.team)) +
                            (plan.team > 1 ? plane_pos() : unit_pos())) *
                           plan.lines;
  const auto few = vectors_of(given.few, plan.width);
  const auto weights = vectors_of(given.weights, plan.width);
  std::vector<Index> rows;
  std::vector<Index> lines;
  for (int row = 0; row < plan.rows; ++row)
    rows.push_back(given.start_of_row(batch, row) / plan.width);
  for (int line = 0; line < plan.lines; ++line)
    lines.push_back((given.output.start_of(given.weights, batch) / plan.width) +
                    (min(first_line + line, given.lines() - 1) * given.line_stride()));

  std::vector sums(rows.size() * lines.size(), Number(plan.sum, 0));
  unrolled_loop(
      member, given.vectors_in_line(), plan.team, plan.unrolled,
      [&](const Index& first, int count) {
        std::vector<Vec<Number>> loaded;
        for (int k = 0; k < count * plan.lines; ++k)
          loaded.push_back(weights[lines[k % plan.lines] + first + (k / plan.lines * plan.team)]);
        for (int k = 0; k < count * plan.rows; ++k) {
          const auto [step, row] = std::div(k, plan.rows);
          const Vec<Number> x = cast(plan.sum, few[rows[row] + first + (step * plan.team)]);
          for (int line = 0; line < plan.lines; ++line) {
            const Vec<Number> w = cast(plan.sum, loaded[(step * plan.lines) + line]);
            Number& sum = sums[(row * plan.lines) + line];
            for (int lane = 0; lane < plan.width; ++lane)
              sum = multiply_add(x[lane], Number(w[lane]), sum);
          }
        }
      });

  const auto count = static_cast<int>(sums.size());
  for (int first = 0; first < count; first += plan.team) {
    Number own(plan.sum, 0);
    for (int k = first; k < std::min(first + plan.team, count); ++k)
      own = select(member == k - first, plan.team > 1 ? plane_sum(sums[k]) : sums[k], own);
    const Index which = member + first;
    if_ (which < count)
      given.store({plan.sum, own}, batch, which / plan.lines, first_line + (which % plan.lines));
  }
}

/// For weights whose rows are dense. A unit keeps a few vectors of columns, and the rows of the
/// cube share out K. The last groups of units move back inside the edge, and store only what is
/// their own.
void matmul_few_sums(Operands given) {
  start_early();
  const OwnCode own_code;
  const Plan& plan = given.plan;
  const Index batch = cube_pos() / given.cubes_each;
  const Index own = ((cube_pos() % given.cubes_each * cube_dim_x()) + unit_pos_x()) / plan.group *
                    (plan.group * plan.lines);
  const Index vector =
      min(own, given.vectors_in_line() - (plan.group * plan.lines)) + (unit_pos_x() % plan.group);
  const Index start = (given.output.start_of(given.weights, batch) / plan.width) + vector;
  const auto weights = vectors_of(given.weights, plan.width);
  const Type type = plan.sum.with_width(plan.width);

  std::vector sums(static_cast<std::size_t>(plan.rows) * plan.lines, Vec<Number>(type, 0));
  const Index way = plan.team > 1 ? unit_pos_y() : Index(0);
  unrolled_loop(way, given.lines(), plan.team, plan.unrolled, [&](const Index& first, int count) {
    std::vector<Vec<Number>> loaded;
    for (int k = 0; k < count * plan.lines; ++k)
      loaded.push_back(
          weights[start + ((first + (k / plan.lines * plan.team)) * given.line_stride()) +
                  (k % plan.lines * plan.group)]);
    for (int k = 0; k < count * plan.rows; ++k) {
      const auto [step, row] = std::div(k, plan.rows);
      const Number x = cast(
          plan.sum, given.few.data()[given.start_of_row(batch, row) + first + (step * plan.team)]);
      for (int line = 0; line < plan.lines; ++line) {
        Vec<Number>& sum = sums[(row * plan.lines) + line];
        sum = multiply_add(x, cast(plan.sum, loaded[(step * plan.lines) + line]), sum);
      }
    }
    // A CPU then takes all planes along these lines before it goes on to the next.
    if (planes_are_registers(target()) && count > 1) sync_cube();
  });

  const auto parts = shared<Vec<Number>>(type, plan.team > 1 ? cube_shape().volume() : 1);
  for (int k = 0; k < plan.rows * plan.lines; ++k) {
    if (plan.team > 1) {
      parts[unit_pos()] = sums[k];
      sync_cube();
      if_ (way == 0) {
        for (const Index other : range(1, plan.team))
          sums[k] += parts[unit_pos() + (other * cube_dim_x())];
      }
      sync_cube();
    }
    const Index place = vector + (k % plan.lines * plan.group);
    if_ ((place >= own) & (way == 0))
      given.store(sums[k], batch, k / plan.lines, place * plan.width);
  }
}

/// The two operands, in the roles that the kernels give them.
struct Roles {
  /// `problem` may be a slice of `whole`, too short to show its layout.
  Roles(const MatmulProblem& problem, const MatmulProblem& whole)
      : is_swapped(bucket(problem.m) > most_rows),
        few(is_swapped ? transposed(problem.b) : problem.a),
        weights(is_swapped ? transposed(problem.a) : problem.b),
        is_k_major(is_column_major(is_swapped ? transposed(whole.a) : whole.b)),
        rows(static_cast<int>(bucket(is_swapped ? problem.n : problem.m))),
        columns(is_swapped ? problem.m : problem.n) {
    if (is_k_major) weights = transposed(weights);
  }

  bool is_swapped;
  AnyTensor few;
  AnyTensor weights;
  bool is_k_major;
  int rows;
  std::uint64_t columns;
};

/// Whether the weights take less time to read than a second kernel takes, so that narrow cubes
/// beat split-K.
bool is_small(const Roles& roles) {
  constexpr std::uint64_t most_bytes = 8 << 20;
  return roles.weights.size() * roles.weights.element_type().bytes() <= most_bytes;
}

struct Shape {
  Plan plan;
  Extent units;
  std::uint64_t cubes_each;
};

/// `loads` are those that a GPU's unit has in flight.
Shape shape_for(const MatmulProblem& problem, const Roles& roles, const DeviceProperties& device,
                int loads) {
  const Target& target = device.target;
  const bool is_cpu = planes_are_registers(target);
  const auto bytes = static_cast<int>(roles.weights.element_type().bytes());
  const bool is_aligned = roles.weights.buffer().offset_bytes() % vector_bytes == 0;
  const int widest =
      std::min(vector_bytes / bytes, roles.is_k_major ? vector_bytes : 32 / roles.rows);
  Plan plan{.sum = problem.accumulator,
            .rows = roles.rows,
            .width = is_cpu || !is_aligned ? 1 : roles.weights.widest_vector(widest),
            .lines = 1,
            .unrolled = loads,
            .team = 1,
            .group = 1,
            .is_swapped = roles.is_swapped};
  if (roles.is_k_major) {
    plan.team = usable_plane_size(target);
    plan.lines = is_cpu ? std::clamp(target.simd_registers * 3 / 4 / roles.rows, 2, 8)
                        : std::min(2 * roles.rows, loads / 2);
    // With few cubes, a multiprocessor that gets one more than the others ends much later.
    if (!is_cpu && roles.rows == 1 && roles.columns < 64 * processors_of(device)) plan.lines = 1;
    plan.unrolled = is_cpu ? (roles.rows <= 2 ? 2 : 1) : loads / plan.lines;
    const std::uint64_t units = is_cpu ? plan.team : std::min(target.max_units, 128);
    return {plan, units, divide_up(roles.columns, units / plan.team * plan.lines)};
  }
  const std::uint64_t vectors = roles.columns / plan.width;
  if (!is_cpu) {
    Extent units{32, std::min(target.max_units / 32, 8)};
    while (is_small(roles) && units.x > 4 &&
           2 * problem.batches * divide_up(vectors, units.x) < processors_of(device))
      units = {units.x / 2, units.y * 2};
    plan.team = static_cast<int>(units.y);
    return {plan, units, divide_up(vectors, units.x)};
  }
  plan.unrolled = 4;
  if (const int lines = std::min(8 / roles.rows, 4);
      std::cmp_greater_equal(vectors, lines * target.plane_size)) {
    plan.lines = lines;
    plan.group = target.plane_size;
  }
  // Long runs are read fastest, but each thread needs one, and at most an eighth of a cube may
  // idle.
  const std::uint64_t needed = divide_up(vectors, plan.lines);
  const std::uint64_t cubes =
      divide_up(processors_of(device), problem.batches * divide_up(problem.k, longest_chain));
  std::uint64_t units = target.max_units;
  while (std::cmp_greater(units, 2 * target.plane_size) &&
         (units * cubes > needed || divide_up(needed, units) * units * 7 > needed * 8))
    units /= 2;
  return {plan, units, divide_up(needed, units)};
}

void launch_few_rows(const Stream& stream, const MatmulProblem& problem, const Roles& roles,
                     int loads) {
  const Shape shape = shape_for(problem, roles, stream.device().properties(), loads);
  const bool needs_vectors = roles.is_k_major && shape.plan.width > 1;
  const bool is_dense = roles.few.strides()[roles.few.rank() - 1] == 1;
  const Operands operands{
      needs_vectors || !is_dense ? with_aligned_rows(stream, roles.few) : roles.few, roles.weights,
      MatmulOutput::of(problem), shape.cubes_each, shape.plan};
  const Grid grid{.cubes = problem.batches * shape.cubes_each, .units = shape.units};
  if (roles.is_k_major) return launch_matmul<matmul_few_dots>(stream, problem, grid, operands);
  launch_matmul<matmul_few_sums>(stream, problem, grid, operands);
}

/// K is split until each multiprocessor has enough cubes, and no unit adds more than a block.
void run(const Stream& stream, const MatmulProblem& problem, int loads) {
  const DeviceProperties& device = stream.device().properties();
  const Roles roles(problem, problem);
  const Shape shape = shape_for(problem, roles, device, loads);
  const std::uint64_t step =
      std::uint64_t{1} * shape.plan.team * (roles.is_k_major ? shape.plan.width : 1);
  const std::uint64_t wanted = processors_of(device) * (!device.is_gpu           ? 1
                                                        : hides_its_size(device) ? 6
                                                                                 : 3);
  const std::uint64_t cubes = problem.batches * shape.cubes_each;
  const bool has_enough = 4 * cubes >= 3 * wanted ||
                          (device.is_gpu && is_small(roles) && 8 * cubes >= processors_of(device));
  const std::uint64_t parts = has_enough ? 1 : divide_up(wanted, cubes);
  const std::uint64_t shortest = step * (device.is_gpu ? 8 : roles.is_k_major ? 256 : 64);
  const std::uint64_t longest =
      std::min(std::max(divide_up(problem.k, parts), shortest), shape.plan.team * longest_chain);
  run_in_slices(stream, problem, longest, [&](const Stream& queue, const MatmulProblem& part) {
    launch_few_rows(queue, part, {part, problem}, loads);
  });
}

}  // namespace

void add_few_row_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                            MatmulCandidates& candidates) {
  constexpr std::uint64_t fewest_weights = 1024;
  if (bucket(std::min(problem.m, problem.n)) > most_rows) return;
  const Roles roles(problem, problem);
  if (roles.weights.strides()[roles.weights.rank() - 1] != 1 ||
      bucket(roles.columns) * bucket(problem.k) < fewest_weights)
    return;
  const auto add = [&](int loads) {
    candidates.push_back(
        {"few-rows " + std::to_string(loads),
         [loads](const Stream& stream, const MatmulProblem& given) { run(stream, given, loads); }});
  };
  add(4);
  if (device.is_gpu) add(8);
}

}  // namespace cubist::kernels
