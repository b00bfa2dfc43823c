// Elementwise kernels, one scalar a unit, against the same loops under OpenMP.

#include <dlfcn.h>
#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>
#include <thread>

#include "host.hpp"
#include "kernels.hpp"

namespace cubist::bench {
namespace {

/// Larger than any cache.
constexpr std::size_t count = std::size_t{1} << 26;
constexpr double array_bytes = count * sizeof(float);
constexpr double target = 0.9;
constexpr const char* peer_name = "g++ -O3 OpenMP loop";

/// Compiles the peers here and now, because `-march=native` must mean the machine that runs them.
void* build_peers() {
  compiler_version("g++");
  const ScratchFolder scratch;
  const std::string object = shell_word(scratch.path() / "loops.o");
  run_command("g++ -O3 -march=native -ffast-math -fopenmp -fPIC -c -o " + object + " " +
              shell_word(beside_program("share/bench/openmp_loops.cpp")));
  // Linked without -ffast-math, which would make the whole process flush subnormal numbers.
  run_command("g++ -shared -fopenmp " + object + " -o " + shell_word(scratch.path() / "loops.so"));
  return load_library(scratch.path() / "loops.so");
}

template <class Function>
Function* peer(const char* name) {
  static void* const library = build_peers();
  return reinterpret_cast<Function*>(dlsym(library, name));
}

/// The peer's memory at its best: aligned, and in huge pages where the system has them.
class PeerArray {
 public:
  explicit PeerArray(const std::vector<float>& values) {
    if (data() == nullptr) throw std::bad_alloc();
    madvise(data(), count * sizeof(float), MADV_HUGEPAGE);
    std::ranges::copy(values, data());
  }
  [[nodiscard]] float* data() const { return memory_.get(); }
  [[nodiscard]] std::span<const float> span() const { return {data(), count}; }

 private:
  static constexpr std::size_t huge_page = 2 << 20;
  std::unique_ptr<float, void (*)(void*)> memory_{
      static_cast<float*>(std::aligned_alloc(huge_page, count * sizeof(float))), std::free};
};

Times time_loops(const Device& device, const std::function<void()>& ours,
                 const std::function<void()>& theirs) {
  const auto turn = [&](const std::function<void()>& loop) {
    // The other side's threads spin for a while before they sleep; this side's must then wake.
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    loop();
    device.sync();
    return seconds_each(3, loop, [&] { device.sync(); });
  };
  return take_turns(15, [&] { return turn(ours); }, [&] { return turn(theirs); });
}

std::vector<Row> time_gelu(const Device& device) {
  const auto loop = peer<void(const float*, float*, std::size_t)>("gelu");
  const std::vector<float> input = random_floats(count, gelu_input_limit);
  const Buffer<float> in = device.upload(input);
  const Buffer<float> out = device.zeros<float>(count);
  const PeerArray peer_in(input);
  const PeerArray peer_out(input);
  const auto ours = [&] {
    launch<gelu>(device, cover(count), in.vectorized(1), out.vectorized(1));
  };
  const auto theirs = [&] { loop(peer_in.data(), peer_out.data(), count); };

  ours();
  require_gelu("Cubist", input, out.read());
  theirs();
  require_gelu(peer_name, input, peer_out.span());
  return {
      bandwidth_row("gelu", peer_name, 2 * array_bytes, time_loops(device, ours, theirs), target)};
}

std::vector<Row> time_saxpy(const Device& device) {
  const auto loop = peer<void(float, const float*, float*, std::size_t)>("saxpy");
  constexpr float a = 0.75F;
  const std::vector<float> host_x = random_floats(count, 1);
  const std::vector<float> host_y = random_floats(count, 1);
  const Buffer<float> x = device.upload(host_x);
  const Buffer<float> y = device.upload(host_y);
  const PeerArray peer_x(host_x);
  const PeerArray peer_y(host_y);
  const auto ours = [&] { launch<saxpy>(device, cover(count), a, x, y); };
  const auto theirs = [&] { loop(a, peer_x.data(), peer_y.data(), count); };

  const auto expected = [&](std::size_t i) { return (double{a} * host_x[i]) + host_y[i]; };
  ours();
  require_close("Cubist", y.read(), 2e-7, expected);
  theirs();
  require_close(peer_name, peer_y.span(), 2e-7, expected);
  return {
      bandwidth_row("saxpy", peer_name, 3 * array_bytes, time_loops(device, ours, theirs), target)};
}

const Registration gelu_row({.name = "gelu", .backend = "cpu", .run = time_gelu});
const Registration saxpy_row({.name = "saxpy", .backend = "cpu", .run = time_saxpy});

}  // namespace
}  // namespace cubist::bench
