#include "timing.hpp"

#include <algorithm>

namespace cubist::bench {

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

Times take_turns(int rounds, const Sample& ours, const Sample& theirs) {
  ours();
  theirs();
  std::vector<double> our_samples;
  std::vector<double> their_samples;
  for (int round = 0; round < rounds; ++round) {
    our_samples.push_back(ours());
    their_samples.push_back(theirs());
  }
  return {median(our_samples), median(their_samples)};
}

Times time_batches(const Batch& ours, const Batch& theirs, bool is_sweep) {
  const int count = std::clamp(static_cast<int>(10e-3 / ours(2)), 2, 500);
  return take_turns(is_sweep ? 3 : 15, [&] { return ours(count); }, [&] { return theirs(count); });
}

}  // namespace cubist::bench
