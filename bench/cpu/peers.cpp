#include "cpu/peers.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <thread>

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
  run_command("g++ -O3 -march=" + architecture + " -ffast-math -fopenmp -fPIC -c -o " + object +
              " " + shell_word(beside_program("share/bench/openmp_loops.cpp")));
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

PeerArray::PeerArray(std::span<const float> values)
    : memory_(static_cast<float*>(std::aligned_alloc(
                  huge_page, (values.size_bytes() + huge_page - 1) / huge_page * huge_page)),
              std::free),
      size_(values.size()) {
  if (data() == nullptr) throw std::bad_alloc();
  madvise(data(), values.size_bytes(), MADV_HUGEPAGE);
  std::ranges::copy(values, data());
}

double take_turn(const Task& work) {
  constexpr double long_enough = 0.01;
  // The other side's threads spin for a while before they sleep; this side's must then wake.
  std::this_thread::sleep_for(std::chrono::milliseconds(25));
  const double first = seconds(work);
  if (first > 5 * long_enough) return first;
  return seconds_each(1 + static_cast<int>(long_enough / first), work, [] {});
}

Times time_beside(const Task& ours, const Task& theirs) {
  return take_turns(7, [&] { return take_turn(ours); }, [&] { return take_turn(theirs); });
}

}  // namespace cubist::bench
