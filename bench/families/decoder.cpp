// One step of a decoder of GPT-2's shape, as a graph of library calls and one elementwise kernel,
// against torch.compile with CUDA graphs. Each sequence has 512 tokens in a cache of 1,024.

#include <cmath>

#include <cubist/runtime/graph.hpp>

#include "families/race.hpp"

namespace cubist::bench {
namespace {

constexpr int layer_count = 12;
constexpr int heads = 12;
constexpr int head_size = 64;
constexpr int width = heads * head_size;
constexpr int vocabulary = 50304;
constexpr int capacity = 1024;
constexpr int length = 512;  // with the new token

using Line = std::vector<double>;

Line line_of(const AnyTensor& dense) {
  const HostCopy host(dense);
  Line values(dense.size());
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = host.element(k);
  return values;
}

struct Finish {
  Tensor<const Number> bias;
  std::optional<Tensor<const Number>> residual;
  Comptime<bool> has_gelu;

  Vec<F32> operator()(Vec<F32> x, const Index& /*batch*/, const Index& row,
                      const Index& column) const {
    for (int lane = 0; lane < x.width(); ++lane) {
      x[lane] += cast<F32>(bias[column + lane]);
      if (residual) x[lane] += cast<F32>((*residual)[{row, column + lane}]);
    }
    return has_gelu ? 0.5F * x * (1 + erf(x * std::sqrt(0.5F))) : x;
  }
};

struct Linear {
  Linear(const Device& device, int inputs, int outputs)
      : weights(random_tensor(device, fastest_float(device), {outputs, inputs}, 0.02F)),
        bias(random_tensor(device, fastest_float(device), {outputs}, 0.02F)) {}

  void operator()(const Stream& stream, const AnyTensor& x, const AnyTensor& y,
                  const std::optional<AnyTensor>& residual = {}, bool has_gelu = false) const {
    kernels::matmul(stream, x, weights.permute({1, 0}), y,
                    {.epilogue = Finish{bias, residual, has_gelu}});
  }
  Line operator()(const Line& x, const Line& residual = {}) const {
    const Line all = line_of(weights);
    Line y = line_of(bias);
    for (std::size_t k = 0; k < y.size(); ++k)
      y[k] += std::inner_product(x.begin(), x.end(), &all[k * x.size()],
                                 residual.empty() ? 0 : residual[k]);
    return y;
  }

  AnyTensor weights;
  AnyTensor bias;
};

struct Norm {
  explicit Norm(const Device& device)
      : weight(random_tensor(device, fastest_float(device), {width})),
        bias(random_tensor(device, fastest_float(device), {width}, 0.1F)) {}

  void operator()(const Stream& stream, const AnyTensor& x, const AnyTensor& y) const {
    kernels::layer_norm(stream, x, y, {.weight = weight, .bias = bias});
  }
  Line operator()(Line x) const {
    const double mean = std::accumulate(x.begin(), x.end(), 0.0) / width;
    for (double& each : x) each -= mean;
    const double deviation =
        std::sqrt((std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / width) + 1e-5);
    const std::array factors{line_of(weight), line_of(bias)};
    for (std::size_t k = 0; k < x.size(); ++k)
      x[k] = (x[k] / deviation * factors[0][k]) + factors[1][k];
    return x;
  }

  AnyTensor weight;
  AnyTensor bias;
};

/// `fresh {batch, 2, heads, size}` into `cache {2, batch, heads, capacity, size}`.
void append(Tensor<const Number> fresh, Slice<const I32> lengths, Tensor<Number> cache) {
  start_early();
  const Index batch = cube_pos_z();
  cache[{cube_pos_y(), batch, cube_pos_x(), lengths[batch] - 1, unit_pos()}] =
      fresh[{batch, cube_pos_y(), cube_pos_x(), unit_pos()}];
}

struct Layer {
  Layer(const Device& device, int batch)
      : before_attention(device),
        before_mlp(device),
        qkv(device, width, 3 * width),
        out(device, width, width),
        up(device, width, 4 * width),
        down(device, 4 * width, width),
        cache(
            random_tensor(device, fastest_float(device), {2, batch, heads, capacity, head_size})) {}

  void operator()(const Stream& stream, const AnyTensor& x, const AnyTensor& y,
                  const AnyTensor& lengths) const {
    const std::uint64_t batch = x.shape()[0];
    const auto rows = [&](int columns) {
      return kernels::empty(stream, x.element_type(), {batch, columns});
    };
    const std::array all{rows(width), rows(3 * width), rows(width), rows(width), rows(4 * width)};
    const auto& [normal, projected, attended, middle, hidden] = all;
    before_attention(stream, x, normal);
    qkv(stream, normal, projected);
    const AnyTensor parts = projected.reshape({batch, 3, heads, head_size});
    launch<append>(stream, {{heads, 2, batch}, head_size}, parts.slice(1, 1, 2), lengths.buffer(),
                   cache);
    const Dimensions one_query{batch, heads, 1, head_size};
    kernels::attention(stream, parts.fix(1, 0).reshape(one_query), cache.fix(0, 0), cache.fix(0, 1),
                       attended.reshape(one_query), {.key_lengths = lengths});
    out(stream, attended, middle, x);
    before_mlp(stream, middle, normal);
    up(stream, normal, hidden, {}, true);
    down(stream, hidden, y, middle);
  }

  /// For the first sequence.
  Line operator()(const Line& x) const {
    const Line projected = qkv(before_attention(x));
    Line attended(width);
    for (std::size_t head = 0; head < heads; ++head) {
      std::array cached{line_of(cache.fix(0, 0).fix(0, 0).fix(0, head)),
                        line_of(cache.fix(0, 1).fix(0, 0).fix(0, head))};
      const double* query = &projected[head * head_size];
      for (const std::size_t k : {0, 1})
        std::copy_n(query + ((k + 1) * width), head_size,
                    &cached[k][std::size_t{length - 1} * head_size]);
      Line weights;
      for (std::size_t key = 0; key < length; ++key)
        weights.push_back(std::exp(
            std::inner_product(query, query + head_size, &cached[0][key * head_size], 0.0) /
            std::sqrt(head_size)));
      const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
      for (std::size_t k = 0; k < weights.size() * head_size; ++k)
        attended[(head * head_size) + (k % head_size)] +=
            weights[k / head_size] / total * cached[1][k];
    }
    const Line middle = out(attended, x);
    Line hidden = up(before_mlp(middle));
    for (double& each : hidden) each *= 0.5 * (1 + std::erf(each * std::sqrt(0.5)));
    return down(hidden, middle);
  }

  Norm before_attention;
  Norm before_mlp;
  Linear qkv;
  Linear out;
  Linear up;
  Linear down;
  AnyTensor cache;
};

std::vector<Row> time_steps(const Device& device) {
  const Type type = fastest_float(device);
  std::vector<Row> rows;
  for (const int batch : {1, 16}) {
    std::vector<Layer> layers;
    for (int k = 0; k < layer_count; ++k) layers.emplace_back(device, batch);
    const Norm last(device);
    const Linear head(device, width, vocabulary);
    const AnyTensor embedded = random_tensor(device, type, {batch, width});
    const AnyTensor logits = random_tensor(device, type, {batch, vocabulary});
    const AnyTensor lengths(device.upload(std::vector(batch, length)), {batch});
    const auto queue = [&] {
      AnyTensor x = embedded;
      for (const Layer& layer : layers) {
        const AnyTensor y = kernels::empty(device, type, x.shape());
        layer(device, std::exchange(x, y), y, lengths);
      }
      last(device, x, x);
      head(device, x, logits);
    };
    const Graph step = Graph::capture(device, queue);
    const auto check = [&] {
      Line x = line_of(embedded.fix(0, 0));
      for (const Layer& layer : layers) x = layer(x);
      const Line expected = head(last(x));
      const Line found = line_of(logits.fix(0, 0));
      for (std::size_t k = 0; k < found.size(); ++k)
        require_within("Cubist", {k}, found[k], expected[k], 0.06);
    };
    rows.push_back(latency_row(
        "decoder-step-" + std::to_string(batch), "torch.compile", microseconds,
        beside_torch(device, "decoder_step", {batch}, {[&] { step.replay(device); }, check}), 1.2));
  }
  return rows;
}

const bool registered = register_family("decoder", {"cuda"}, time_steps);

}  // namespace
}  // namespace cubist::bench
