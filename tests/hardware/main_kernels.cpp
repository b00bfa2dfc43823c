// Runs the library's main calls at real sizes on the default device, for a driver that only
// compiles. The scripts beside it judge what that makes of them. With an argument, it runs the
// other families.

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

/// One call of each other family. These need only compile.
void run_other_kernels(const Device& device) {
  const auto of = [&](Type type, const Dimensions& shape) { return empty(device, type, shape); };
  const auto rows = [&](Type type = type_of<F16>) { return of(type, {512, 512}); };
  const auto floats = [&](int size) { return of(type_of<F32>, {size}); };
  const auto integers = [&](const Dimensions& shape) { return of(type_of<I32>, shape); };

  const auto heads = [&] { return of(type_of<F16>, {1, 4, 512, 64}); };
  attention_backward(device, heads(), heads(), heads(), heads(),
                     {heads(), heads(), heads(), heads()},
                     {.log_sum_exp = of(type_of<F32>, {1, 4, 512})});
  const auto weights =
      QuantizedTensor::empty(device, {512, 512}, {.storage = Storage::i4, .block = {1, 128}});
  quantize(device, rows(), weights);
  matmul(device, of(type_of<F16>, {1, 512}), weights.transposed(), of(type_of<F16>, {1, 512}));
  grouped_matmul(device, rows(), of(type_of<F16>, {4, 512, 512}), integers({5}), rows());
  layer_norm_backward(device, rows(), {rows(), rows(), floats(512)});
  cross_entropy(device, rows(), integers({512}), floats(512));
  top_k(device, rows(), of(type_of<F16>, {512, 8}), integers({512, 8}));
  gather(device, rows(), integers({512, 1}), rows());
  histogram(device, integers({1 << 20}), integers({256}));
  random_normal(device, RandomSource{}, rows());
  compact(device, floats(1 << 16), integers({1 << 16}), floats(1 << 16), integers({1}));
  spmv(device, {integers({513}), integers({1 << 16}), floats(1 << 16)}, floats(512), floats(512));
}

}  // namespace
}  // namespace cubist::kernels

int main(int count, char** /*arguments*/) {
  try {
    const cubist::Device device = cubist::Device::open("", {.tune = false});
    const cubist::Target& target = device.properties().target;
    std::printf("planes of %d, %s matrices\n", target.plane_size,
                target.has(cubist::Feature::f16_matrices) ? "with" : "without");
    count > 1 ? cubist::kernels::run_other_kernels(device)
              : cubist::kernels::run_main_kernels(device);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
