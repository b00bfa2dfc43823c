// The kernel that measures a driver, and the host's verdict on its results.

#include "calibration/probe.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include "base/float_environment.hpp"
#include "calibration/run_cube.hpp"
#include "cubist/cubist.hpp"

namespace cubist::calibration {
namespace {

using enum Behaviour;

/// The kernel's first buffer.
struct Counts {
  std::uint32_t trips;  ///< Of the long loop, which leaves `state`.
  std::uint32_t state;
  std::uint32_t has_run;
  std::uint32_t strays;  ///< Units that are not in the plane that their position implies.
};

/// The operands and results of one trial.
// clang-format off
enum Slot : std::uint8_t {
  a, b, c,
  sum, product, fused, quotient, root,
  product_then_sum, sum_then_difference,
  slots,
};
// clang-format on
template <class Real>
using Trial = std::array<Real, slots>;

constexpr std::size_t trial_count = 1024;
constexpr std::uint32_t long_loop_trips = (1U << 16U) + 64;

template <class Word>
Word next_state(const Word& state) {
  return (state ^ (state >> 7U)) * 1'664'525U + 1U;
}

/// No two results share a step, which could keep a driver from rewriting it.
template <class Real>
void compute(const auto& get, const auto& put) {
  using std::abs, std::fma, std::sqrt;
  const Real x = get(a);
  const Real y = get(b);
  const Real z = get(c);
  put(sum, x + y);
  put(product, y * z);
  put(fused, fma(x, y, z));
  put(quotient, x / y);
  put(root, sqrt(abs(x)));
  // Through memory, where the host's compiler cannot fuse it.
  const std::conditional_t<std::is_floating_point_v<Real>, volatile Real, Real> rounded = x * z;
  put(product_then_sum, rounded + y);
  put(sum_then_difference, (x + z) - x);
}

// The device

template <class Real, class Stored>
void run_trials(const Slice<Stored>& trials) {
  for (const Index k : range(unit_pos(), Index(trial_count), cube_dim())) {
    const auto place = [&](Slot slot) { return k * int{slots} + int{slot}; };
    compute<Real>([&](Slot slot) { return cast<Real>(trials[place(slot)]); },
                  [&](Slot slot, const Real& value) { trials[place(slot)] = cast<Stored>(value); });
  }
}

void probe_kernel() {
  const Slice<U32> counts = next_buffer<U32>();
  const Slice<F32> singles = next_buffer<F32>();
  const Slice<F32> flexible = next_buffer<F32>();
  const Support& supports = target().supports;
  const StrictMath strict;
  if (supports.planes) {
    const Index first = unit_pos() - unit_pos_plane();
    const Index last = min(first + plane_dim(), cube_dim()) - 1;
    if_ ((plane_broadcast(unit_pos(), 0) != first) | (plane_max(unit_pos()) != last))
      counts.as<Atomic<U32>>()[3].fetch_add(1);
  }
  run_trials<F32>(singles);
  run_trials<Flex32>(flexible);
  if (supports.float64) run_trials<F64>(next_buffer<F64>());
  // Last, since lavapipe's limit is on the iterations of all loops together.
  if_ (unit_pos() == 0) {
    U32 state = counts[1];
    for ([[maybe_unused]] const U32 trip : range(counts[0]).unrolled(1)) state = next_state(state);
    counts[1] = state;
    counts[2] = 1;
  }
}

// The host

/// The first trials are every pair of these. The rest are random, and stay among normal numbers.
template <class Real>
constexpr auto edge_values() {
  using Limits = std::numeric_limits<Real>;
  return std::to_array<Real>({0, -Real{0}, 1, -2, Limits::infinity(), -Limits::infinity(),
                              Limits::quiet_NaN(), 3 * Limits::denorm_min(), Limits::min(), 0.25});
}
constexpr std::size_t edge_trials = edge_values<float>().size() * edge_values<float>().size();

template <class Real>
std::vector<Trial<Real>> make_trials() {
  std::vector<Trial<Real>> trials;
  for (const Real x : edge_values<Real>()) {
    for (const Real y : edge_values<Real>()) trials.push_back({x, y, x});
  }
  std::mt19937_64 engine(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): the verdict must repeat
  const auto any = [&] {
    const std::uint64_t bits = engine();
    const double digits = 1 + std::ldexp(static_cast<double>(bits >> 12U), -52);
    return static_cast<Real>(
        std::ldexp(bits % 2 == 0 ? digits : -digits, static_cast<int>(bits / 2 % 16) - 8));
  };
  while (trials.size() < trial_count) {
    const Real x = any();
    const Real y = any();
    // Only a fused `fma` gives the rounding error of its own product.
    trials.push_back({x, y, trials.size() % 2 == 0 ? any() : -(x * y)});
  }
  return trials;
}

template <class Real>
bool is_subnormal(Real x) {
  return std::fpclassify(x) == FP_SUBNORMAL;
}

template <class Real>
Behaviours judge(const std::vector<Trial<Real>>& trials) {
  Behaviours found;
  for (std::size_t k = 0; k < trials.size(); ++k) {
    const Trial<Real>& trial = trials[k];
    const auto compare = [&](Slot slot, Real right) {
      const Real given = trial[slot];
      if (std::isnan(right) ? std::isnan(given)
                            : given == right && std::signbit(given) == std::signbit(right))
        return;
      if (k >= edge_trials) {
        static constexpr std::array tested{rounds_to_nearest, rounds_to_nearest, fused_fma,
                                           exact_division,    exact_division,    strict_arithmetic,
                                           strict_arithmetic};
        found.set(tested[slot - sum], false);
      } else if (slot == sum || slot == product) {
        const bool is_tiny =
            is_subnormal(trial[a]) || is_subnormal(trial[b]) || is_subnormal(right);
        found.set(!is_tiny            ? special_values
                  : sizeof(Real) == 4 ? f32_subnormals
                                      : f64_subnormals,
                  false);
      }
    };
    compute<Real>([&](Slot slot) { return trial[slot]; }, compare);
  }
  return found;
}

}  // namespace

Behaviours probe(hal::Device& device, const Target& target) {
  const base::DefaultFloatEnvironment environment;
  Counts counts{.trips = long_loop_trips, .state = 0, .has_run = 0, .strays = 0};
  auto singles = make_trials<float>();
  auto flexible = singles;
  auto doubles = make_trials<double>();
  const std::size_t used = target.supports.float64 ? 4 : 3;
  constexpr std::array types{type_of<U32>, type_of<F32>, type_of<F32>, type_of<F64>};
  const std::array<std::span<std::byte>, 4> buffers{
      std::as_writable_bytes(std::span(&counts, 1)), std::as_writable_bytes(std::span(singles)),
      std::as_writable_bytes(std::span(flexible)), std::as_writable_bytes(std::span(doubles))};
  // The last plane is half full.
  run_cube(device, target, probe_kernel, std::min(target.plane_size * 5 / 2, target.max_units),
           std::span(types).first(used), std::span(buffers).first(used));

  Behaviours found = judge(singles);
  if (target.supports.float64) found &= judge(doubles);
  const Behaviours relaxed = judge(flexible);
  found.set(exact_flex32, relaxed.has(rounds_to_nearest) && relaxed.has(fused_fma) &&
                              relaxed.has(exact_division));
  std::uint32_t state = 0;
  for (std::uint32_t trip = 0; trip < long_loop_trips; ++trip) state = next_state(state);
  found.set(runs_kernels, counts.has_run == 1);
  found.set(long_loops, counts.state == state);
  found.set(consecutive_planes, counts.strays == 0);
  return found;
}

}  // namespace cubist::calibration
