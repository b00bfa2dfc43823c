// usage: cache-probe DEVICE FIRST COUNT [tune | unprivileged]
// A process for the tests of the disk cache. It runs COUNT different kernels, fails unless their
// results are right, and prints how it came by them. It is built twice, with different FACTORs.

#include <unistd.h>

#include <iostream>
#include <string>

#include <cubist/cubist.hpp>
#include <cubist/runtime/tuner.hpp>

namespace {

using namespace cubist;

constexpr unsigned size = 64;

U32 helper(U32 x) { return x * FACTOR; }

void numbered(Slice<U32> out, Comptime<unsigned> number) {
  const auto table = constants<U32>(std::vector{*number, *number * 7});
  const Index i = absolute_pos();
  out[i] = helper(cast<U32>(i)) + table[i % 2];
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  const std::string mode = argc > 4 ? words[4] : "";
  const Device device =
      Device::open(words.at(1), mode == "tune" ? DeviceOptions{.tune = true} : DeviceOptions{});
  constexpr uid_t nobody = 65534;  // root may write anything
  if (mode == "unprivileged" && geteuid() == 0 && setuid(nobody) != 0) return 2;

  const Buffer<unsigned> out = device.zeros<unsigned>(size);
  const unsigned first = std::stoul(words.at(2));
  for (unsigned number = first; number < first + std::stoul(words.at(3)); ++number) {
    const auto run = [&](unsigned units) {
      launch<numbered>(device, Grid{.cubes = size / units, .units = units}, out, number);
    };
    if (mode == "tune") {
      static const Tuner<unsigned> tuner("numbered");
      const auto describe = [&] { return Tuning<unsigned>{{{"32", 32}, {"64", 64}}, {out}}; };
      const bool is_stored =
          tuner.run(device, {number}, describe, run).source == TuningReport::Source::stored;
      std::cout << (is_stored ? "stored, " : "measured, ");
    } else {
      run(size);
    }
    const std::vector<unsigned> result = out.read();
    for (unsigned i = 0; i < size; ++i) {
      if (result[i] != (i * FACTOR) + (i % 2 == 0 ? number : number * 7)) return 1;
    }
  }
  const DeviceStatistics statistics = device.statistics();
  std::cout << "compiled " << statistics.kernels_compiled << ", loaded "
            << statistics.kernels_loaded;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
