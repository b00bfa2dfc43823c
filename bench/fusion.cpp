#include "fusion.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "data.hpp"
#include "fusion/fuse.hpp"

namespace cubist::bench {

std::function<void()> checked_fusion(const Device& device, std::size_t copied_floats) {
  const fusion::Expression chain = fusion::parse("tanh(max(a * b + c, 0) * 0.5 - a) * b + 1");
  const std::size_t count = copied_floats / 2;  // three inputs and an output
  const std::vector<float> a = random_floats(count, 1);
  const std::vector<float> b = random_floats(count, 1);
  const std::vector<float> c = random_floats(count, 1);
  const std::vector inputs{device.upload(a), device.upload(b), device.upload(c)};
  const Buffer<float> out = device.zeros<float>(count);
  auto run = [=] { fusion::fuse(device, chain, inputs, out); };
  run();
  require_close("Cubist", out.read(), 1e-6, [&](std::size_t i) {
    return (std::tanh((std::max((double{a[i]} * b[i]) + c[i], 0.0) * 0.5) - a[i]) * b[i]) + 1;
  });
  return run;
}

}  // namespace cubist::bench
