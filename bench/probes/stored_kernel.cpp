// usage: stored-kernel DEVICE
// A process that runs one small kernel, always the same. Prints the seconds from its launch to its
// result, and how many kernels came from the disk cache.

#include <iostream>

#include "kernels.hpp"

int main(int argc, char** argv) {
  using namespace cubist;
  const Device device = Device::open(argc > 1 ? argv[1] : "");
  const bench::NewKernel kernel(device);
  static_cast<void>(device.zeros<float>(1).read());  // the first read sets up its staging
  std::cout << kernel.sample(2) << ' ' << device.statistics().kernels_loaded << '\n';
}
