#pragma once

// Autotuning candidates: the configurations among which a dispatcher lets the tuner choose.

#include <functional>
#include <string>
#include <vector>

#include "cubist/lang/plane_matrix.hpp"
#include "cubist/runtime/lazy_tuner.hpp"
#include "cubist/runtime/profile.hpp"
#include "kernels/dispatch/checks.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/numerics/rounding.hpp"

namespace cubist::kernels {

/// Runs one configuration of an algorithm. The winner is kept for later problems with the same
/// tuning key, so it must capture nothing of the problem that it was made for.
template <class Problem>
using Algorithm = std::function<void(const Stream& stream, const Problem& problem)>;
template <class Problem>
using Candidates = std::vector<Candidate<Algorithm<Problem>>>;

template <class Problem>
std::vector<std::string> names_of(const Candidates<Problem>& candidates) {
  std::vector<std::string> names;
  names.reserve(candidates.size());
  for (const auto& each : candidates) names.push_back(each.name);
  return names;
}

template <class Problem>
void run_named(const Checker& check, const Candidates<Problem>& candidates, const std::string& name,
               const Stream& stream, const Problem& problem) {
  std::string known;
  for (const auto& each : candidates) {
    if (each.name == name) return each.choice(stream, problem);
    known += (known.empty() ? "" : ", ") + each.name;
  }
  check.refuse("the algorithm \"" + name + "\" is not among those for this call: " + known);
}

/// Rounds a size up to four significant bits. Which tiles fill a GPU changes within an octave.
inline std::uint64_t fine_bucket(std::uint64_t size) {
  constexpr std::uint64_t least_step = 16;
  if (size <= least_step) return bucket(size);
  const std::uint64_t step = std::max(bucket(size) / 16, least_step);
  return divide_up(size, step) * step;
}

/// A guess that is right to within a factor of ten, for `LazyTuning`.
inline double rough_seconds(const Work& work, const DeviceProperties& device) {
  const auto processors = static_cast<double>(processors_of(device));
  const bool has_tensor_cores = has_matrix_products(device.target, {work.element});
  const double operations_each = has_tensor_cores ? 2e12 : device.is_gpu ? 2e11 : 5e10;
  constexpr double bytes_each = 1e10;
  constexpr double launch = 3e-6;
  return launch +
         (std::max(work.operations / operations_each, work.bytes / bytes_each) / processors);
}

/// `cp.async` needs a second stage to fill. Copies through registers gain nothing from a third.
inline bool suits_copies(int stages, bool is_asynchronous) {
  return is_asynchronous ? stages > 1 : stages <= 2;
}

/// Whether to use tensor cores (`mma.sync`, or cooperative matrices). Their emulation is slow, and
/// is taken only so that `check` can test the algorithm.
inline bool takes_plane_matrices(const DeviceProperties& device, Type operand) {
  return has_matrix_products(device.target, operand) ||
         (imitates_a_gpu(device) && operand != type_of<F32> && operand != type_of<F64>);
}

}  // namespace cubist::kernels
