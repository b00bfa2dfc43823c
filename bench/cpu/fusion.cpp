// A fused chain of elementwise operations against the speed of memory.

#include "fusion.hpp"

#include <cstring>

#include <oneapi/tbb/parallel_for.h>

#include "data.hpp"
#include "timing.hpp"

namespace cubist::bench {
namespace {

std::vector<Row> time_fusion(const Device& device) {
  constexpr std::size_t count = std::size_t{1} << 26;
  const std::vector<float> source = random_floats(count, 1);
  std::vector<float> copy(count);
  const auto copy_part = [&](const tbb::blocked_range<std::size_t>& part) {
    std::memcpy(&copy[part.begin()], &source[part.begin()], part.size() * sizeof(float));
  };
  const auto theirs = [&] {
    tbb::parallel_for(tbb::blocked_range<std::size_t>(0, count), copy_part,
                      tbb::static_partitioner());
  };
  theirs();
  require_close("the copy", copy, 0, [&](std::size_t i) { return source[i]; });

  const std::function<void()> ours = checked_fusion(device, count);
  const auto turn = [&](const auto& work) { return seconds_each(3, work, [&] { device.sync(); }); };
  const Times times = take_turns(15, [&] { return turn(ours); }, [&] { return turn(theirs); });
  return {bandwidth_row("fusion", "memcpy on all threads", 2.0 * count * sizeof(float), times,
                        fusion_target)};
}

const Registration row({.name = "fusion", .backend = "cpu", .run = time_fusion});

}  // namespace
}  // namespace cubist::bench
