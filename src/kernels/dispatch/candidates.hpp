#pragma once

// How a function with several algorithms chooses one.

#include <functional>
#include <string>
#include <vector>

#include "cubist/lang/plane_matrix.hpp"
#include "cubist/runtime/tuner.hpp"
#include "kernels/dispatch/checks.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/numerics/rounding.hpp"

namespace cubist::kernels {

/// One configuration of an algorithm. It is kept, and run for later problems with the same tuning
/// key, so it captures nothing of the problem that it was offered for.
template <class Problem>
using Algorithm = std::function<void(const Stream& stream, const Problem& problem)>;
template <class Problem>
using Offers = std::vector<Candidate<Algorithm<Problem>>>;

template <class Problem>
std::vector<std::string> names_of(const Offers<Problem>& offers) {
  std::vector<std::string> names;
  names.reserve(offers.size());
  for (const auto& offer : offers) names.push_back(offer.name);
  return names;
}

template <class Problem>
void run_named(const Checker& check, const Offers<Problem>& offers, const std::string& name,
               const Stream& stream, const Problem& problem) {
  std::string known;
  for (const auto& offer : offers) {
    if (offer.name == name) return offer.choice(stream, problem);
    known += (known.empty() ? "" : ", ") + offer.name;
  }
  check.refuse("the algorithm \"" + name + "\" is not among those for this call: " + known);
}

/// Asynchronous copies need a second stage to fill. Copies through registers gain nothing from a
/// third.
inline bool suits_copies(int stages, bool is_asynchronous) {
  return is_asynchronous ? stages > 1 : stages <= 2;
}

/// Their emulation is slow, and is taken only where it lets the algorithm be examined.
inline bool takes_plane_matrices(const DeviceProperties& device, Type factor) {
  return has_matrix_products(device.target, factor) ||
         (imitates_a_gpu(device) && factor != type_of<F32>);
}

}  // namespace cubist::kernels
