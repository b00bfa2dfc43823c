#include "cpu/peers.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <iomanip>
#include <new>
#include <sstream>

#include "host.hpp"
#include "timing.hpp"

namespace cubist::bench {
namespace {

constexpr std::size_t huge_page = 2 << 20;

/// Compiles the loops here and now, because `-march=native` must mean the machine that runs them.
void* build_loops(const std::string& architecture) {
  compiler_version("g++");
  const ScratchFolder scratch;
  const std::string object = shell_word(scratch.path() / "loops.o");
  // On Intel's processors g++ uses only half of an AVX-512 register unless it is told otherwise.
  run_command("g++ -std=c++20 -O3 -march=" + architecture +
              " -mprefer-vector-width=512 -ffast-math -fopenmp -fPIC -c -o " + object + " " +
              shell_word(beside_program("share/bench/openmp_loops.cpp")));
  // Linked without -ffast-math, which would make the whole process flush subnormal numbers.
  run_command("g++ -shared -fopenmp " + object + " -o " + shell_word(scratch.path() / "loops.so"));
  return load_library(scratch.path() / "loops.so");
}

}  // namespace

bool is_held_to_avx2(const Device& device) {
  const Device native = Device::open("cpu", {.instruction_set = InstructionSet::native});
  return device.properties().target.simd_bytes < native.properties().target.simd_bytes;
}

void* openmp_symbol(const Device& device, const std::string& name) {
  static void* const library = build_loops(is_held_to_avx2(device) ? "skylake" : "native");
  return dlsym(library, name.c_str());
}

PeerArray::PeerArray(std::span<const std::byte> bytes)
    : memory_(static_cast<float*>(std::aligned_alloc(
                  huge_page, (bytes.size() + huge_page - 1) / huge_page * huge_page)),
              std::free),
      size_(bytes.size() / sizeof(float)) {
  if (data() == nullptr) throw std::bad_alloc();
  madvise(data(), bytes.size(), MADV_HUGEPAGE);
  std::memcpy(data(), bytes.data(), bytes.size());
}

Batch batch_of(const Task& work) {
  return [work](int count) { return seconds_each(count, work, [] {}); };
}

std::vector<Peer> openmp_peers(const Device& device, const Task& loop,
                               const std::function<void(const std::string& whose)>& check) {
  const auto use_schedule = openmp_loop<void(bool)>(device, "use_schedule");
  std::vector<Peer> peers;
  for (const bool is_dynamic : {false, true}) {
    const Task run = [=] {
      use_schedule(is_dynamic);
      loop();
    };
    peers.push_back({is_dynamic ? "OpenMP SIMD, dynamic" : "OpenMP SIMD, static", batch_of(run)});
    run();
    check(peers.back().name);
  }
  return peers;
}

Fastest time_beside(const Task& ours, const std::vector<Peer>& peers, int rounds) {
  std::vector<Sample> sides;
  for (const Peer& peer : peers) sides.emplace_back([&] { return take_turn_on_cpu(peer.batch); });
  sides.emplace_back([&] { return take_turn_on_cpu(batch_of(ours)); });
  std::vector<double> times = take_turns(rounds, sides);
  const double our_time = times.back();
  times.pop_back();

  const std::size_t best = std::ranges::min_element(times) - times.begin();
  std::ostringstream others;
  others << std::fixed << std::setprecision(2);
  for (std::size_t k = 0; k < peers.size(); ++k) {
    if (k == best) continue;
    others << (others.tellp() > 0 ? "; " : "") << times[k] / our_time << " of " << peers[k].name;
  }
  return {peers[best].name, {our_time, times[best]}, others.str()};
}

Row bandwidth_row(std::string name, const Fastest& fastest, double bytes, double target) {
  Row row = bandwidth_row(std::move(name), fastest.peer, bytes, fastest.times, target);
  row.note = fastest.others;
  return row;
}

}  // namespace cubist::bench
