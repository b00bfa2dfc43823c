#include "timing.hpp"

#include <algorithm>
#include <thread>

namespace cubist::bench {

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

std::vector<double> take_turns(int rounds, const std::vector<Sample>& sides) {
  for (const Sample& side : sides) side();
  std::vector<std::vector<double>> samples(sides.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t k = 0; k < sides.size(); ++k) samples[k].push_back(sides[k]());
  }
  std::vector<double> medians(sides.size());
  std::ranges::transform(samples, medians.begin(), median);
  return medians;
}

Times take_turns(int rounds, const Sample& ours, const Sample& theirs) {
  // By reference, as a sample may keep state.
  const std::vector<double> medians = take_turns(rounds, {std::cref(ours), std::cref(theirs)});
  return {medians[0], medians[1]};
}

double take_turn_on_cpu(const Batch& batch) {
  constexpr double long_enough = 0.01;
  // The last side's threads spin for a while before they sleep; this side's must then wake.
  std::this_thread::sleep_for(std::chrono::milliseconds(25));
  const double first = batch(1);
  if (first > 5 * long_enough) return first;
  return batch(1 + static_cast<int>(long_enough / first));
}

Times time_batches(const Batch& ours, const Batch& theirs, bool is_sweep) {
  const int count = std::clamp(static_cast<int>(10e-3 / ours(2)), 2, 500);
  return take_turns(is_sweep ? 3 : 15, [&] { return ours(count); }, [&] { return theirs(count); });
}

}  // namespace cubist::bench
