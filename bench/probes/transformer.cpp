// A process that serves a 12-layer transformer of GPT-2's shape on a device, with random weights.
// Prints the seconds until the first token, of the slowest later pass, and of a steady decoding
// step. With a second argument it tunes everything first.

#include <algorithm>
#include <iostream>

#include <cubist/kernels.hpp>

#include "random_tensor.hpp"
#include "timing.hpp"

namespace cubist::bench {
namespace {

constexpr std::uint64_t width = 768;
constexpr std::uint64_t heads = 12;
constexpr std::uint64_t head = width / heads;
constexpr std::uint64_t context = 1024;
constexpr std::uint64_t vocabulary = 50257;

struct Epilogue {
  Slice<const F32> bias;
  std::optional<Tensor<const Number>> residual;
  Comptime<bool> has_gelu;

  Vec<F32> operator()(Vec<F32> x, const Index& /*batch*/, const Index& row,
                      const Index& column) const {
    for (int lane = 0; lane < x.width(); ++lane) {
      x[lane] += bias[column + lane];
      if (residual) x[lane] += cast<F32>((*residual)[{row, column + lane}]);
    }
    if (has_gelu) x = 0.5F * x * (1 + tanh(0.7978845608F * (x + (0.044715F * x * x * x))));
    return x;
  }
};

class Transformer {
 public:
  explicit Transformer(const Device& device)
      : device_(device),
        type_(has_matrix_products(device.properties().target, type_of<F16>) ? type_of<F16>
                                                                            : type_of<F32>),
        embeddings_(weights({vocabulary, width})),
        bias_(random_tensor(device, type_of<F32>, {4 * width}, 0.02F).buffer().as<float>()) {
    for (int layer = 0; layer < 12; ++layer) {
      layers_.push_back({weights({width, 3 * width}), weights({width, width}),
                         weights({width, 4 * width}), weights({4 * width, width}),
                         weights({context, 3 * width})});
    }
  }

  /// Queues a pass over the tokens that follow `past` others, and gives the next.
  [[nodiscard]] Buffer<int> next(const Buffer<int>& tokens, std::uint64_t past) const {
    const std::uint64_t count = tokens.size();
    const AnyTensor x = empty({count, width});
    const AnyTensor y = empty({count, width});
    const AnyTensor normed = empty({count, width});
    const AnyTensor hidden = empty({count, 4 * width});
    kernels::gather(device_, embeddings_, {tokens, {count, 1}}, x);
    for (const Layer& layer : layers_) {
      kernels::layer_norm(device_, x, normed);
      linear(normed, layer.qkv, layer.cache.slice(0, past, count), {bias_, {}, false});
      const auto part = [&](int which, std::uint64_t first, std::uint64_t length) {
        return by_heads(layer.cache.slice(0, first, length).slice(1, which * width, width));
      };
      kernels::attention(device_, part(0, past, count), part(1, 0, past + count),
                         part(2, 0, past + count), by_heads(normed), {.causal = true});
      linear(normed, layer.projection, y, {bias_, x, false});
      kernels::layer_norm(device_, y, normed);
      linear(normed, layer.up, hidden, {bias_, {}, true});
      linear(hidden, layer.down, x, {bias_, y, false});
    }
    const AnyTensor logits = kernels::empty(device_, type_of<F32>, {1, vocabulary});
    kernels::matmul(device_, x.slice(0, count - 1, 1), embeddings_.permute({1, 0}), logits);
    Buffer<int> token = device_.empty<int>(1);
    kernels::reduce(device_, logits, {token, {1, 1}}, kernels::Reduction::argmax);
    return token;
  }

 private:
  struct Layer {
    AnyTensor qkv, projection, up, down, cache;
  };

  static AnyTensor by_heads(const AnyTensor& rows) {
    return {rows.buffer(), {1, heads, rows.shape()[0], head}, {0, head, rows.strides()[0], 1}};
  }
  [[nodiscard]] AnyTensor weights(const Dimensions& shape) const {
    return random_tensor(device_, type_, shape, 0.02F);
  }
  [[nodiscard]] AnyTensor empty(const Dimensions& shape) const {
    return kernels::empty(device_, type_, shape);
  }
  void linear(const AnyTensor& x, const AnyTensor& w, const AnyTensor& y,
              const Epilogue& epilogue) const {
    kernels::matmul(device_, x, w, y, {.epilogue = epilogue});
  }

  Device device_;
  Type type_;
  AnyTensor embeddings_;
  Buffer<float> bias_;
  std::vector<Layer> layers_;
};

void serve(const Device& device, bool tunes_first) {
  const Transformer model(device);
  const auto pass = [&](std::uint64_t count, std::uint64_t past) {
    const Buffer<int> tokens = device.upload(std::vector<int>(count, 7));
    return seconds([&] { std::ignore = model.next(tokens, past).read(); });
  };
  constexpr std::uint64_t steady_past = 900;
  if (tunes_first) warm_up([&] { std::ignore = model.next(device.zeros<int>(1), steady_past); });
  device.sync();
  const double first = pass(5, 0);
  double slowest = 0;
  for (const std::uint64_t prompt : {5, 20, 200, 800}) {
    if (tunes_first) break;
    slowest = std::max(slowest, pass(prompt, 0));
    for (std::uint64_t k = 0; k < 20; ++k) slowest = std::max(slowest, pass(1, prompt + k));
  }
  for (double spent = 0; spent < 6;) {
    const double step = pass(1, steady_past);
    slowest = std::max(slowest, step);
    spent += step;
  }
  std::vector<double> steps(201);
  std::ranges::generate(steps, [&] { return pass(1, steady_past); });
  std::cout << first << ' ' << slowest << ' ' << median(steps) << '\n';
}

}  // namespace
}  // namespace cubist::bench

int main(int count, char** words) {
  cubist::bench::serve(cubist::Device::open(words[1]), count > 2);
}
