#include "families/race.hpp"

#include <cmath>

#include "torch_peer.hpp"

namespace cubist::bench {

void prepare(const Entrant& ours) {
  warm_up(ours.run);
  ours.run();
  ours.check();
}

Times beside_torch(const Device& device, const std::string& name,
                   const std::vector<std::int64_t>& sizes, const Entrant& ours) {
  static std::array<std::optional<TorchPeer>, 2> peers;  // each takes seconds to start
  const bool is_gpu = device.properties().is_gpu;
  const Device theirs = is_gpu ? cuda_beside(device) : device;
  if (!is_gpu && device.properties().name != "cpu") throw Skipped("it is a software driver");
  prepare(ours);
  std::optional<TorchPeer>& torch = peers.at(is_gpu ? 1 : 0);
  if (torch) {
    torch->switch_to(name, sizes);
  } else {
    torch.emplace(theirs, name, sizes);
  }
  torch->wait_until_ready();
  const Batch our_batch = batch_on(device, ours.run);
  const Batch their_batch = [&](int count) { return torch->seconds_each(count); };
  if (is_gpu) return time_batches(our_batch, their_batch, false);
  return take_turns(
      9, [&] { return take_turn_on_cpu(our_batch); },
      [&] { return take_turn_on_cpu(their_batch); });
}

Row beside_copy(const Device& device, std::string name, double bytes, const Entrant& ours,
                double target) {
  constexpr std::uint64_t floats = 1 << 26;
  prepare(ours);
  const AnyTensor from = random_tensor(device, type_of<F32>, {floats});
  const AnyTensor to = kernels::empty(device, type_of<F32>, {floats});
  Times times = time_batches(batch_on(device, ours.run),
                             batch_on(device, [&] { kernels::copy(device, from, to); }), false);
  times.theirs *= bytes / (8.0 * floats);
  return bandwidth_row(std::move(name), "a copy", bytes, times, target);
}

void add_mean(std::vector<Row>& rows, std::string name, double target) {
  double logarithms = 0;
  for (const Row& row : rows) logarithms += std::log(row.ratio);
  const double mean = std::exp(logarithms / static_cast<double>(rows.size()));
  rows.push_back({std::move(name), rows.front().peer, "x", mean, 1, mean, target,
                  "geometric, of " + std::to_string(rows.size()) + " shapes"});
}

double on_cuda(const Device& device, double target) {
  return device.properties().target.backend == "cuda" ? target : 0;
}

Type fastest_float(const Device& device) {
  const std::string& backend = device.properties().target.backend;
  return backend == "cuda" ? type_of<BF16> : backend == "vulkan" ? type_of<F16> : type_of<F32>;
}

std::int64_t torch_number(Type type) {
  return type == type_of<F32> ? 0 : type == type_of<F16> ? 1 : type == type_of<BF16> ? 2 : 3;
}

bool register_family(const std::string& name, std::initializer_list<const char*> backends,
                     std::vector<Row> (*run)(const Device&)) noexcept {
  for (const char* backend : backends) benchmarks().push_back({"family-" + name, backend, run});
  return true;
}

}  // namespace cubist::bench
