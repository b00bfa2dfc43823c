// What many uses of large math routines cost to compile, and to run.

#include <sstream>

#include "benchmark.hpp"
#include "host.hpp"

namespace cubist::bench {
namespace {

/// A driver reads these when it starts, so the kernels need a process of their own.
constexpr const char* without_caches =
    "CUBIST_CACHE=off CUDA_CACHE_DISABLE=1 __GL_SHADER_DISK_CACHE=0 MESA_SHADER_CACHE_DISABLE=true";

std::vector<Row> time_math_kernel(const Device& device) {
  std::istringstream probe(run_command(std::string(without_caches) + " " +
                                       shell_word(beside_program("lib/bench/math-kernel")) + " " +
                                       device.properties().name));
  probe.exceptions(std::ios::failbit);
  Times first{};
  Times run{};
  std::size_t units = 0;
  probe >> first.ours >> first.theirs >> run.ours >> run.theirs >> units;

  constexpr const char* peer = "one use in a loop";
  std::vector rows{latency_row("compile-math", peer, milliseconds, first, 0.25),
                   latency_row("compile-math-run", peer, microseconds, run, 0.9)};
  rows[0].note = "64 uses of sin + tgamma, from launch to result with no cache";
  rows[1].note = "that kernel's run time on " + std::to_string(units) + " units";
  return rows;
}

const bool registered = [] {
  for (const char* backend : {"check", "cpu", "cuda", "vulkan", "webgpu"})
    benchmarks().push_back({.name = "compile-math", .backend = backend, .run = time_math_kernel});
  return true;
}();

}  // namespace
}  // namespace cubist::bench
