// Built twice, with the same names and another FACTOR.

#include <algorithm>

#include <cubist/cubist.hpp>
#include <cubist/kernels.hpp>

using namespace cubist;

void scale(Slice<I32> x) { x[0] *= FACTOR; }

struct Scale {
  I32 operator()(I32 x) const { return x * FACTOR; }
};

extern "C" I32 scaled(I32 x) { return x * FACTOR; }

/// Gives a digit for each way of reaching the factor.
extern "C" int run() {
  const Device device = Device::open("cpu");
  const Buffer<int> x = device.upload({1, 1});
  launch<scale>(device, {}, x);
  const AnyTensor second(x.subbuffer(1, 1), {1});
  kernels::map(device, {second}, second, Scale{});
  const Type& type = type_of<I32>;
  const int lanes = std::min(type.width, max_vector_width);
  return (10 * x.read()[0] * lanes) + x.read()[1];
}
