// What a new kernel costs on the CPU, in time and in memory.

#include <sstream>

#include "host.hpp"
#include "kernels.hpp"

namespace cubist::bench {
namespace {

std::vector<Row> time_new_kernel(const Device& device) {
  const NewKernel kernel(device);
  std::vector<double> samples(21);
  std::ranges::generate(samples, [&] { return kernel.sample(); });

  std::vector<double> first_seconds(5);
  double peak_bytes = 0;
  for (double& first : first_seconds) {
    std::istringstream probe(run_command(shell_word(beside_program("lib/bench/first-kernel"))));
    probe.exceptions(std::ios::failbit);
    double bytes = 0;
    probe >> first >> bytes;
    peak_bytes = std::max(peak_bytes, bytes);
  }
  return {budget_row("new-kernel", "ms", median(samples) * 1e3, 30, "from launch to result"),
          budget_row("new-kernel-first", "ms", median(first_seconds) * 1e3, 30,
                     "the first of a process"),
          budget_row("new-kernel-memory", "MB", peak_bytes / 1e6, 150,
                     "that process's peak resident size")};
}

const Registration row({.name = "new-kernel", .backend = "cpu", .run = time_new_kernel});

}  // namespace
}  // namespace cubist::bench
