#pragma once

// How a function with several algorithms chooses one.

#include <functional>
#include <string>
#include <vector>

#include "checks.hpp"
#include "cubist/runtime/tuner.hpp"
#include "rounding.hpp"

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

/// How many cubes can run side by side, at least. WebGPU does not tell.
inline std::uint64_t processors_of(const DeviceProperties& device) {
  return device.is_gpu && device.multiprocessors == 1 ? 64 : device.multiprocessors;
}

}  // namespace cubist::kernels
