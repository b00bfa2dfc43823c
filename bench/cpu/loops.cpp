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
  theirs();
  require_gelu(openmp_name, input, peer_out.span());
  return {bandwidth_row("gelu", openmp_name, 2 * array_bytes, time_beside(ours, theirs), target)};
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
  theirs();
  require_close(openmp_name, peer_y.span(), 2e-7, expected);
  return {bandwidth_row("saxpy", openmp_name, 3 * array_bytes, time_beside(ours, theirs), target)};
}

const Registration gelu_row({.name = "gelu", .backend = "cpu", .run = time_gelu});
const Registration saxpy_row({.name = "saxpy", .backend = "cpu", .run = time_saxpy});

}  // namespace
}  // namespace cubist::bench
