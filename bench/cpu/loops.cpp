// Elementwise kernels, one scalar a unit, against the same loops under OpenMP.

#include "cpu/peers.hpp"
#include "kernels.hpp"

namespace cubist::bench {
namespace {

/// Larger than any cache.
constexpr std::size_t count = std::size_t{1} << 26;
constexpr double array_bytes = count * sizeof(float);
constexpr double target = 0.9;

std::vector<Row> time_gelu(const Device& device) {
  const auto loop = openmp_loop<void(const float*, float*, std::size_t)>(device, "gelu");
  const std::vector<float> input = random_floats(count, gelu_input_limit);
  const Buffer<float> in = device.upload(input);
  const Buffer<float> out = device.zeros<float>(count);
  const PeerArray peer_in(input);
  const PeerArray peer_out(input);
  const auto ours = [&] {
    launch<gelu>(device, cover(count), in.vectorized(1), out.vectorized(1));
    device.sync();
  };
  const auto theirs = [&] { loop(peer_in.data(), peer_out.data(), count); };

  ours();
  require_gelu("Cubist", input, out.read());
  const std::vector<Peer> peers = openmp_peers(device, theirs, [&](const std::string& whose) {
    require_gelu(whose, input, peer_out.span());
    std::ranges::copy(input, peer_out.data());
  });
  return {bandwidth_row("gelu", time_beside(ours, peers), 2 * array_bytes, target)};
}

std::vector<Row> time_saxpy(const Device& device) {
  const auto loop = openmp_loop<void(float, const float*, float*, std::size_t)>(device, "saxpy");
  constexpr float a = 0.75F;
  const std::vector<float> host_x = random_floats(count, 1);
  const std::vector<float> host_y = random_floats(count, 1);
  const Buffer<float> x = device.upload(host_x);
  const Buffer<float> y = device.upload(host_y);
  const PeerArray peer_x(host_x);
  const PeerArray peer_y(host_y);
  const auto ours = [&] {
    launch<saxpy>(device, cover(count), a, x, y);
    device.sync();
  };
  const auto theirs = [&] { loop(a, peer_x.data(), peer_y.data(), count); };

  const auto expected = [&](std::size_t i) { return (double{a} * host_x[i]) + host_y[i]; };
  ours();
  require_close("Cubist", y.read(), 2e-7, expected);
  const std::vector<Peer> peers = openmp_peers(device, theirs, [&](const std::string& whose) {
    require_close(whose, peer_y.span(), 2e-7, expected);
    std::ranges::copy(host_y, peer_y.data());
  });
  return {bandwidth_row("saxpy", time_beside(ours, peers), 3 * array_bytes, target)};
}

const Registration gelu_row({.name = "gelu", .backend = "cpu", .run = time_gelu});
const Registration saxpy_row({.name = "saxpy", .backend = "cpu", .run = time_saxpy});

}  // namespace
}  // namespace cubist::bench
