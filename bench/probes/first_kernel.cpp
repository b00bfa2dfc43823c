// A process that runs one small kernel on the CPU. Prints the seconds from its launch to its
// result, and the process's peak resident bytes.

#include <fstream>
#include <iostream>
#include <string>

#include "kernels.hpp"

int main() {
  const double seconds = cubist::bench::NewKernel(cubist::Device::open("cpu")).sample();

  // getrusage would count the parent's pages, which this process had before its exec.
  std::ifstream status("/proc/self/status");
  status.exceptions(std::ios::failbit);
  for (std::string word; word != "VmHWM:";) status >> word;
  std::size_t kibibytes = 0;
  status >> kibibytes;
  std::cout << seconds << ' ' << kibibytes * 1024 << '\n';
}
