// The kernel library on data far larger than the caches, against the speed of memory.

#include "library.hpp"

#include "cpu/threaded_copy.hpp"
#include "timing.hpp"

namespace cubist::bench {
namespace {

std::vector<Row> time_library(const Device& device) {
  constexpr std::uint64_t count = 1 << 28;
  ThreadedCopy copy(count);
  std::vector<Row> rows;
  const auto add = [&](const std::string& name, const Job& job) {
    const auto turn = [&](auto& work) {
      return seconds_each(2, std::ref(work), [&] { device.sync(); });
    };
    Times times = take_turns(9, [&] { return turn(job.run); }, [&] { return turn(copy); });
    times.theirs *= job.bytes / copy.bytes();
    rows.push_back(bandwidth_row("library-" + name, ThreadedCopy::name, job.bytes, times, 0.8));
  };
  add("sum", total_job(device, {1, count}));
  add("scan", scan_job(device, {1, count}));
  add("softmax", softmax_job(device, {count / 4096, 4096}));
  return rows;
}

const Registration row({.name = "library", .backend = "cpu", .run = time_library});

}  // namespace
}  // namespace cubist::bench
