#include "kernel.hpp"

#include <vector>

#include <cubist/cubist.hpp>

using namespace cubist;

namespace {

void scale(Comptime<int> factor, Slice<F32> values) { values[absolute_pos()] *= *factor; }

}  // namespace

float scaled_sum(int factor) {
  const Device device = Device::open();
  const Buffer<float> values = device.upload({1.0F, 2.5F});
  launch<scale>(device, cover(2), factor, values);
  const std::vector<float> scaled = values.read();
  return scaled[0] + scaled[1];
}
