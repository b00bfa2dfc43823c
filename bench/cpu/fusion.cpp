// A fused chain of elementwise operations against the speed of memory.

#include "fusion.hpp"

#include "cpu/threaded_copy.hpp"
#include "timing.hpp"

namespace cubist::bench {
namespace {

std::vector<Row> time_fusion(const Device& device) {
  constexpr std::size_t count = std::size_t{1} << 26;
  ThreadedCopy copy(count);
  const auto theirs = std::ref(copy);
  const std::function<void()> ours = checked_fusion(device, count);
  const auto turn = [&](const auto& work) { return seconds_each(3, work, [&] { device.sync(); }); };
  const Times times = take_turns(15, [&] { return turn(ours); }, [&] { return turn(theirs); });
  return {bandwidth_row("fusion", ThreadedCopy::name, copy.bytes(), times, fusion_target)};
}

const Registration row({.name = "fusion", .backend = "cpu", .run = time_fusion});

}  // namespace
}  // namespace cubist::bench
