// Runs the library's main calls at real sizes on the default device, for a driver that only
// compiles. The scripts beside it judge what that makes of them. With the argument `others` it runs
// the other families, and with `rest` the kernel functions that neither of those reaches.

#include <cstdio>
#include <exception>
#include <string_view>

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

void run_remaining_products(const Device& device) {
  const auto of = [&](Type type, const Dimensions& shape) { return empty(device, type, shape); };
  const auto floats = [&](const Dimensions& shape) { return of(type_of<F32>, shape); };
  const auto square = [&](Type type) { return of(type, {256, 256}); };

  matmul(device, square(type_of<F64>), square(type_of<F64>), square(type_of<F64>));
  matmul(device, floats({1, 256}), floats({256, 256}), floats({1, 256}));
  matmul(device, floats({4, 4}), floats({4, 4}), floats({4, 4}), {.algorithm = "direct"});
  constexpr int overflowing = 1 << 18;
  matmul(device, of(type_of<I8>, {1, overflowing}),
         of(type_of<I8>, {1, overflowing}).permute({1, 0}), floats({1, 1}));
  complex_matmul(device, floats({1, 255, 2}), floats({255, 255, 2}), floats({1, 255, 2}));
  const auto codes = QuantizedTensor::empty(device, {256, 256}, {.block = {1, 32}});
  matmul(device, codes, codes.transposed(), floats({256, 256}));
  dequantize(device, codes, floats({256, 256}));

  constexpr int unaligned = 15;
  const auto heads = [&] { return floats({1, 2, 256, unaligned}); };
  const auto log_sum_exp = floats({1, 2, 256});
  attention(device, heads(), heads(), heads(), heads(),
            {.mask_function = [](const Index& query, const Index& key) { return key <= query; },
             .key_lengths = of(type_of<I32>, {1})});
  const auto token = [&] { return floats({1, 1, 1, 16}); };
  attention(device, token(), token(), token(), token(), {.algorithm = "direct"});
  attention_backward(
      device, heads(), heads(), heads(), heads(), {heads(), heads(), heads(), heads()},
      {.algorithm = "direct", .bias = floats({256, 256}), .log_sum_exp = log_sum_exp});

  const auto image = [&] { return channels_first(of(type_of<F16>, {1, 16, 16, 32})); };
  const auto weights = channels_first(of(type_of<F16>, {32, 3, 3, 32}));
  convolve(device, image(), weights, image(), {.padding = 1, .algorithm = "direct"});
  convolve(device, floats({1, 0, 4}), floats({2, 0, 1}), floats({1, 2, 4}), {.bias = floats({2})});
  for (const char* algorithm : {"", "direct"}) {
    convolve_weight_gradient(device, image(), image(), weights,
                             {.padding = 1, .algorithm = algorithm});
  }
}

void run_remaining_kernels(const Device& device) {
  const auto floats = [&](const Dimensions& shape) { return empty(device, type_of<F32>, shape); };
  const auto integers = [&](const Dimensions& shape) { return empty(device, type_of<I32>, shape); };
  const auto rows = [&] { return floats({64, 64}); };
  const auto image = [&](int side) { return floats({1, 4, side, side}); };

  run_remaining_products(device);
  rfft(device, floats({4, 64}), floats({4, 33, 2}));
  constexpr int prime = 101;
  irfft(device, floats({4, (prime / 2) + 1, 2}), floats({4, prime}));
  interpolate(device, image(8), image(16));
  pool_backward(device, image(16), image(8), image(16), Pooling::max, {.window = 2});
  softmax(device, floats({1 << 22}), floats({1 << 22}));
  softmax_backward(device, rows(), rows(), rows());
  reduce(device, rows(), integers({64}), Reduction::argmax, {.axes = {1}});
  scan(device, floats({1 << 16, 64}), floats({1 << 16, 64}), Reduction::sum, {.axis = 0});
  sort(device, rows(), rows());
  argsort(device, floats({4096}), integers({4096}), {.offsets = integers({9})});
  for (const Update update : {Update::replace, Update::add})
    scatter(device, rows(), integers({64, 1}), rows(), {.update = update});
  random_bits(device, DeviceRandomSource(device, {}), integers({64}));

  // In a warm-up, the tuner makes up the lengths for its trials. A stored winner needs none.
  const Device tuned = Device::open("", {.cache_folder = "off", .tune = true});
  const auto heads = [&](int tokens) { return empty(tuned, type_of<F32>, {1, 1, tokens, 16}); };
  warm_up([&] {
    attention(tuned, heads(1), heads(16), heads(16), heads(1),
              {.key_lengths = empty(tuned, type_of<I32>, {1})});
  });
}

}  // namespace
}  // namespace cubist::kernels

int main(int count, char** arguments) {
  const std::string_view part = count > 1 ? arguments[1] : "main";
  try {
    const cubist::Device device = cubist::Device::open("", {.tune = false});
    const cubist::Target& target = device.properties().target;
    std::printf("planes of %d, %s matrices\n", target.plane_size,
                target.has(cubist::Feature::f16_matrices) ? "with" : "without");
    if (part == "main") cubist::kernels::run_main_kernels(device);
    if (part == "others") cubist::kernels::run_other_kernels(device);
    if (part == "rest") cubist::kernels::run_remaining_kernels(device);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
