// Kernels written for a GPU, against the same on PoCL and against plain loops under OpenMP.

#include <cmath>

#include <oneapi/tbb/task_arena.h>

#include "cpu/peers.hpp"
#include "cpu/pocl.hpp"
#include "cpu/workloads.hpp"
#include "timing.hpp"

namespace cubist::bench {
namespace {

using Loop = void(const float* in, float* out, unsigned n);

/// Our side of a workload, checked.
Task checked_run(const Device& device, const Workload& work) {
  const Workload::Prepared ours = work.prepare(device, work);
  ours.run();
  work.check("Cubist", work, ours.result());
  return ours.run;
}

struct PeerArrays {
  explicit PeerArrays(const Workload& work)
      : in(work.input), out(std::vector<float>(work.output_size)) {}
  PeerArray in;
  PeerArray out;
};

std::vector<Row> beside_pocl(const Device& device) {
  std::vector<Row> rows;
  Times product{1, 1};
  for (const auto make : gpu_style_workloads()) {
    const Workload work = make();
    const PeerArrays arrays(work);
    const auto bytes = [](const PeerArray& array) {
      return std::as_writable_bytes(std::span(array.data(), array.span().size()));
    };
    const PoclKernel kernel(device, work.name, bytes(arrays.in), bytes(arrays.out), work.n);
    const auto theirs = [&] { kernel.run(work.grid); };
    theirs();
    work.check("PoCL", work, arrays.out.span());
    const Times times = time_beside(checked_run(device, work), theirs);
    rows.push_back(latency_row("pocl-" + work.name, "PoCL", milliseconds, times, 1));
    product = {product.ours * times.ours, product.theirs * times.theirs};
  }
  const double root = 1 / static_cast<double>(rows.size());
  rows.push_back(latency_row("pocl-geometric-mean", "PoCL", milliseconds,
                             {std::pow(product.ours, root), std::pow(product.theirs, root)}, 1.5));
  return rows;
}

/// The peer's side of a workload, checked.
Task checked_loop(const Device& device, const Workload& work, const PeerArrays& arrays) {
  const auto run = [&, loop = openmp_loop<Loop>(device, work.name)] {
    loop(arrays.in.data(), arrays.out.data(), work.n);
  };
  run();
  work.check(openmp_name, work, arrays.out.span());
  return run;
}

std::vector<Row> beside_loops(const Device& device) {
  std::vector<Row> rows;
  for (const auto make : gpu_style_workloads().first(4)) {
    const Workload work = make();
    const PeerArrays arrays(work);
    const Times times = time_beside(checked_run(device, work), checked_loop(device, work, arrays));
    rows.push_back(latency_row("openmp-" + work.name, openmp_name, milliseconds, times, 0.9));
  }
  return rows;
}

std::vector<Row> speed_up(const Device& device) {
  const Workload work = nbody_workload(16384);
  const PeerArrays arrays(work);
  const Task ours = checked_run(device, work);
  const Task theirs = checked_loop(device, work, arrays);
  const Times all = time_beside(ours, theirs);

  const auto use_threads = openmp_loop<int(int)>(device, "use_threads");
  const int threads = use_threads(1);
  const Times one = tbb::task_arena(1).execute([&] {
    return take_turns(3, [&] { return seconds(ours); }, [&] { return seconds(theirs); });
  });
  use_threads(threads);
  const Times gains{one.ours / all.ours, one.theirs / all.theirs};
  return {{.name = "openmp-speed-up",
           .peer = openmp_name,
           .unit = "times",
           .ours = gains.ours,
           .theirs = gains.theirs,
           .ratio = gains.ours / gains.theirs,
           .target = 0.9,
           .note = "n-body on " + std::to_string(threads) + " threads over one"}};
}

const Registration pocl_rows({.name = "pocl", .backend = "cpu", .run = beside_pocl});
const Registration loop_rows({.name = "openmp", .backend = "cpu", .run = beside_loops});
const Registration speed_up_row({.name = "openmp-speed-up", .backend = "cpu", .run = speed_up});

}  // namespace
}  // namespace cubist::bench
