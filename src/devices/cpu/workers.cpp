#include "devices/cpu/workers.hpp"

#include <algorithm>
#include <chrono>

namespace cubist::cpu {
namespace {

using Clock = std::chrono::steady_clock;

/// About what it costs to bring other threads in, and their caches up to date.
constexpr double min_shared_seconds = 20e-6;
constexpr double min_task_seconds = 4e-6;
/// A launch that is kept on one thread looks at the clock this often, in case it is long after all.
constexpr std::uint64_t looks = 4;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Gives the seconds that all threads spent in `run`.
double share(base::Team& team, std::uint64_t first, std::uint64_t end, std::uint64_t grain,
             CubeRun run) {
  std::atomic<Clock::rep> ticks = 0;
  team.parallel_for(first, end, grain, [&](std::uint64_t from, std::uint64_t to) {
    const Clock::time_point start = Clock::now();
    run(from, to);
    ticks.fetch_add((Clock::now() - start).count(), std::memory_order_relaxed);
  });
  return std::chrono::duration<double>(Clock::duration(ticks)).count();
}

}  // namespace

void CubeTime::note(double seconds_each) {
  constexpr double least = 1e-10;
  seconds_.store(std::max({seconds_each, seconds() * 0.75, least}), std::memory_order_relaxed);
}

void run_cubes(base::Team& team, std::uint64_t count, CubeTime& time, CubeRun run) {
  if (count == 1) return run(0, 1);
  const double each = time.seconds();
  const auto cubes = static_cast<double>(count);
  if (each * cubes > min_shared_seconds) {
    const auto grain = static_cast<std::uint64_t>(min_task_seconds / each);
    return time.note(share(team, 0, count, std::max<std::uint64_t>(grain, 1), run) / cubes);
  }

  const Clock::time_point start = Clock::now();
  std::uint64_t done = 0;
  double spent = 0;
  while (done < count && spent < 2 * min_shared_seconds) {
    const std::uint64_t end = std::min(count, done + 1 + (count / looks));
    run(done, end);
    done = end;
    spent = seconds_since(start);
  }
  if (done < count) spent += share(team, done, count, 1, run);
  time.note(spent / cubes);
}

}  // namespace cubist::cpu
