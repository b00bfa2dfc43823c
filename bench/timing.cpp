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

}  // namespace cubist::bench
