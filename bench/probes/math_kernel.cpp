// usage: math-kernel DEVICE
// A process that runs 64 uses of `sin + tgamma`: written out, and as one use in a loop. Prints the
// seconds from launch to first result of each, then of a longer run of each, then that run's units.

#include <iostream>

#include "kernels.hpp"

namespace cubist::bench {
namespace {

constexpr int uses = 64;
constexpr float spacing = 1.0F / 32;
constexpr float offset = 1;

void math_sum(Slice<const F32> in, Slice<F32> out, I32 count, Comptime<bool> written_out) {
  const F32 first = in[absolute_pos()] + offset;
  F32 total = 0;
  const auto add = [&](const F32& x) { total += sin(x) + tgamma(x); };
  if (*written_out) {
    for (int k = 0; k < uses; ++k) add(first + (k * spacing));
  } else {
    for (I32 k : range(count)) add(first + (cast<F32>(k) * spacing));
  }
  out[absolute_pos()] = total;
}

class MathSum {
 public:
  MathSum(const Device& device, std::size_t units, bool written_out)
      : device_(device),
        input_(random_floats(units, 0.5F)),
        in_(device.upload(input_)),
        out_(device.zeros<float>(units)),
        written_out_(written_out) {}

  void operator()() const {
    launch<math_sum>(device_, cover(input_.size()), in_, out_, uses, written_out_);
  }

  /// The seconds from a launch to its result on the host, which is then checked.
  [[nodiscard]] double checked_seconds() const {
    std::vector<float> result;
    const double elapsed = seconds([&] {
      (*this)();
      result = out_.read();
    });
    // The host is slow at this, so beyond the first cube it checks a sample.
    require_close("Cubist", result, 1e-3, [&](std::size_t i) {
      if (i >= 256 && i % 61 != 0) return double{result[i]};
      double total = 0;
      for (int k = 0; k < uses; ++k) {
        const double x = input_[i] + offset + (static_cast<float>(k) * spacing);
        total += std::sin(x) + std::tgamma(x);
      }
      return total;
    });
    return elapsed;
  }

 private:
  Device device_;
  std::vector<float> input_;
  Buffer<float> in_;
  Buffer<float> out_;
  bool written_out_;
};

void measure(const Device& device) {
  static_cast<void>(NewKernel(device).sample());  // the first kernel also starts the compilers
  const double first_looped = MathSum(device, 256, false).checked_seconds();
  const double first_written_out = MathSum(device, 256, true).checked_seconds();

  const DeviceProperties& properties = device.properties();
  const std::size_t on_host = properties.target.backend == "check" ? 256 : 1 << 16;
  const std::size_t units = properties.is_gpu ? 1 << 20 : on_host;
  const MathSum written_out(device, units, true);
  const MathSum looped(device, units, false);
  static_cast<void>(written_out.checked_seconds());
  static_cast<void>(looped.checked_seconds());
  const Times run = time_batches(batch_on(device, std::cref(written_out)),
                                 batch_on(device, std::cref(looped)), !properties.is_gpu);
  std::cout << first_written_out << ' ' << first_looped << ' ' << run.ours << ' ' << run.theirs
            << ' ' << units << '\n';
}

}  // namespace
}  // namespace cubist::bench

int main(int argc, char** argv) {
  cubist::bench::measure(cubist::Device::open(argc > 1 ? argv[1] : ""));
}
