// Runs the library's main calls at real sizes on the default device, for a driver that only
// compiles. The scripts beside it judge what that makes of them.

#include <cstdio>
#include <exception>

#include <cubist/cubist.hpp>
#include <cubist/kernels.hpp>

namespace cubist::kernels {
namespace {

void run_main_kernels(const Device& device) {
  const auto of = [&](Type type, const Dimensions& shape) { return empty(device, type, shape); };
  const Type f16 = type_of<F16>;
  const Type f32 = type_of<F32>;
  const auto square = [&](Type type) { return of(type, {2048, 2048}); };

  matmul(device, square(f32), square(f32), square(f32));
  matmul(device, square(f16), square(f16).permute({1, 0}), square(f16));
  matmul(device, square(type_of<I8>), square(type_of<I8>).permute({1, 0}), square(type_of<I32>));
  matmul(device, of(f16, {1, 2048}), square(f16).permute({1, 0}), of(f16, {1, 2048}));

  for (const int head : {64, 128}) {
    const auto heads = [&](int tokens) { return of(f16, {1, 16, tokens, head}); };
    attention(device, heads(1024), heads(1024), heads(1024), heads(1024), {.causal = head == 64});
    if (head == 128) attention(device, heads(1), heads(1024), heads(1024), heads(1));
  }

  const auto image = [&] { return channels_first(of(f16, {4, 56, 56, 64})); };
  convolve(device, image(), channels_first(of(f16, {64, 3, 3, 64})), image(), {.padding = 1});
  fft(device, of(f32, {256, 1024, 2}), of(f32, {256, 1024, 2}));

  softmax(device, square(f16), square(f16));
  layer_norm(device, square(f16), square(f16));
  reduce(device, square(f32), of(f32, {2048}), Reduction::sum, {.axes = {1}});
  scan(device, of(f32, {1 << 22}), of(f32, {1 << 22}));
  sort(device, of(f32, {1 << 22}), of(f32, {1 << 22}));
  copy(device, square(f32).permute({1, 0}), square(f32));
}

}  // namespace
}  // namespace cubist::kernels

int main() {
  try {
    const cubist::Device device = cubist::Device::open("", {.tune = false});
    const cubist::Target& target = device.properties().target;
    std::printf("planes of %d, %s matrices\n", target.plane_size,
                target.has(cubist::Feature::f16_matrices) ? "with" : "without");
    cubist::kernels::run_main_kernels(device);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
