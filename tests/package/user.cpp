#include <vector>

#include <cubist/cubist.hpp>

using namespace cubist;

void twice(Slice<F32> values) { values[absolute_pos()] *= 2; }

int main() {
  const Device device = Device::open();
  const Buffer<float> values = device.upload({1.0F, 2.5F});
  launch<twice>(device, cover(2), values);
  return values.read() == std::vector{2.0F, 5.0F} ? 0 : 1;
}
