// Kernels written for a GPU, against the fastest code for the same result that is written for a
// CPU.

#include <algorithm>
#include <cmath>

#include <oneapi/tbb/task_arena.h>

#include "cpu/matmul.hpp"
#include "cpu/peers.hpp"
#include "cpu/workloads.hpp"
#include "timing.hpp"

namespace cubist::bench {
namespace {

constexpr double target = 0.9;

/// Our side of a workload, checked.
Task checked_run(const Device& device, const Workload& work) {
  const Workload::Prepared ours = work.prepare(device, work);
  ours.run();
  work.check("Cubist", work, ours.result());
  return ours.run;
}

/// The peers' side of a workload, checked.
std::vector<Peer> checked_peers(const Device& device, const Workload& work) {
  const auto loop = openmp_loop<void(const float*, float*, unsigned)>(device, work.name);
  const auto in = std::make_shared<PeerArray>(work.input);
  const auto out = std::make_shared<PeerArray>(std::vector<float>(work.output_size));
  const auto run = [=, n = work.n] { loop(in->data(), out->data(), n); };
  std::vector<Peer> peers = openmp_peers(device, run, [&](const std::string& whose) {
    work.check(whose, work, out->span());
    std::fill_n(out->data(), work.output_size, 0);
  });
  if (work.name == "tiled_matmul") {
    const MatmulCase c{"gpu-style-tiled_matmul", 0, Element::f32, work.n};
    std::ranges::move(matmul_peers(device, c, Product(device, c)), std::back_inserter(peers));
  }
  return peers;
}

std::vector<Row> time_workloads(const Device& device) {
  std::vector<Row> rows;
  Times product{1, 1};
  for (const auto make : gpu_style_workloads()) {
    const Workload work = make();
    const Fastest fastest = time_beside(checked_run(device, work), checked_peers(device, work));
    rows.push_back(
        latency_row("gpu-style-" + work.name, fastest.peer, milliseconds, fastest.times, target));
    rows.back().note = fastest.others;
    product = {product.ours * fastest.times.ours, product.theirs * fastest.times.theirs};
  }
  const double root = 1 / static_cast<double>(rows.size());
  rows.push_back(latency_row("gpu-style-mean", "the fastest of each", milliseconds,
                             {std::pow(product.ours, root), std::pow(product.theirs, root)},
                             target));
  rows.back().note = "geometric";
  return rows;
}

std::vector<Row> speed_up(const Device& device) {
  const Workload work = nbody_workload(16384);
  const Task ours = checked_run(device, work);
  const std::vector<Peer> peers = checked_peers(device, work);
  const Fastest all = time_beside(ours, peers);

  const auto use_threads = openmp_loop<int(int)>(device, "use_threads");
  const int threads = use_threads(1);
  const Times one = tbb::task_arena(1).execute([&] {
    return take_turns(3, [&] { return seconds(ours); }, [&] { return peers.front().batch(1); });
  });
  use_threads(threads);
  const Times gains{one.ours / all.times.ours, one.theirs / all.times.theirs};
  return {{.name = "openmp-speed-up",
           .peer = all.peer,
           .unit = "times",
           .ours = gains.ours,
           .theirs = gains.theirs,
           .ratio = gains.ours / gains.theirs,
           .target = target,
           .note = "n-body on " + std::to_string(threads) + " threads over one"}};
}

const Registration workload_rows({.name = "gpu-style", .backend = "cpu", .run = time_workloads});
const Registration speed_up_row({.name = "openmp-speed-up", .backend = "cpu", .run = speed_up});

}  // namespace
}  // namespace cubist::bench
