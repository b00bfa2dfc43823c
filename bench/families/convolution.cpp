// The convolutions of ResNet-50 and of a U-Net, with channels last, forwards and both gradients.

#include <cmath>

#include "families/race.hpp"

namespace cubist::bench {
namespace {

struct Layer {
  int batch;
  int side;
  int channels;
  int outputs;
  int taps;
  int stride;
};

constexpr std::array<Layer, 14> layers{{{128, 224, 3, 64, 7, 2},
                                        {128, 56, 64, 64, 3, 1},
                                        {128, 56, 64, 256, 1, 1},
                                        {128, 56, 128, 128, 3, 2},
                                        {128, 28, 128, 128, 3, 1},
                                        {128, 28, 512, 128, 1, 1},
                                        {128, 28, 512, 1024, 1, 2},
                                        {128, 14, 256, 256, 3, 1},
                                        {128, 14, 256, 1024, 1, 1},
                                        {128, 7, 512, 512, 3, 1},
                                        {8, 256, 64, 64, 3, 1},
                                        {8, 128, 128, 128, 3, 1},
                                        {8, 64, 320, 320, 3, 1},
                                        {8, 32, 1024, 512, 3, 1}}};

enum Role : std::uint8_t { of_output, of_input, of_weights };

/// In the order of `Role`, each as `{first, side, side, last}`.
using Tensors = std::array<AnyTensor, 3>;

/// All three are sums over the same products.
void require_right(const Layer& layer, const Tensors& tensors, Role written) {
  const std::array hosts{HostCopy(tensors[0]), HostCopy(tensors[1]), HostCopy(tensors[2])};
  const Dimensions& pixels = tensors[of_output].shape();
  const auto taps = static_cast<std::uint64_t>(layer.taps);
  for (const Dimensions& at :
       sample_positions(tensors[written].shape(), written == of_weights ? 3 : 12)) {
    double sum = 0;
    double squares = 0;
    const auto add = [&](std::uint64_t image, std::uint64_t y, std::uint64_t x,
                         std::uint64_t output, std::uint64_t i, std::uint64_t j,
                         std::uint64_t channel) {
      const std::array<Dimensions, 3> places{Dimensions{image, y, x, output},
                                             {image, (y * layer.stride) + i - (taps / 2),
                                              (x * layer.stride) + j - (taps / 2), channel},
                                             {output, i, j, channel}};
      if (std::cmp_greater_equal(std::max(places[of_input][1], places[of_input][2]), layer.side) ||
          std::max(y, x) >= pixels[1] || places[written] != at)
        return;
      const double term = hosts[(written + 1) % 3][places[(written + 1) % 3]] *
                          hosts[(written + 2) % 3][places[(written + 2) % 3]];
      sum += term;
      squares += term * term;
    };
    const std::uint64_t count =
        written == of_weights
            ? pixels[0] * pixels[1] * pixels[2]
            : taps * taps * (written == of_output ? layer.channels : layer.outputs);
    for (std::uint64_t k = 0; k < count; ++k) {
      const std::uint64_t i = k / taps % taps;
      const std::uint64_t j = k % taps;
      if (written == of_output) add(at[0], at[1], at[2], at[3], i, j, k / taps / taps);
      if (written == of_input)
        add(at[0], (at[1] + (taps / 2) - i) / layer.stride, (at[2] + (taps / 2) - j) / layer.stride,
            k / taps / taps, i, j, at[3]);
      if (written == of_weights)
        add(k / pixels[1] / pixels[2], k / pixels[2] % pixels[1], k % pixels[2], at[0], at[1],
            at[2], at[3]);
    }
    require_within("Cubist", at, hosts[written][at], sum, 0x1p-6 * std::sqrt(squares));
  }
}

Row time_layer(const Device& device, Layer layer, Role written) {
  static constexpr std::array names{"convolve", "input-gradient", "weight-gradient"};
  const Type type = fastest_float(device);
  if (!device.properties().is_gpu) layer.batch /= 8;
  const auto [batch, side, channels, outputs, taps, stride] = layer;
  const Tensors tensors{random_tensor(device, type, {batch, side / stride, side / stride, outputs}),
                        random_tensor(device, type, {batch, side, side, channels}),
                        random_tensor(device, type, {outputs, taps, taps, channels}, 0.1F)};
  const AnyTensor y = kernels::channels_first(tensors[of_output]);
  const AnyTensor x = kernels::channels_first(tensors[of_input]);
  const AnyTensor w = kernels::channels_first(tensors[of_weights]);
  const kernels::ConvolutionOptions options{.stride = stride, .padding = taps / 2};
  const auto run = [&] {
    if (written == of_output) convolve(device, x, w, y, options);
    if (written == of_input) convolve_input_gradient(device, y, w, x, options);
    if (written == of_weights) convolve_weight_gradient(device, x, y, w, options);
  };
  const Times times =
      beside_torch(device, "convolution",
                   {batch, side, channels, outputs, taps, stride, written, torch_number(type)},
                   {run, [&] { require_right(layer, tensors, written); }});
  return throughput_row(names.at(written) + ("-" + std::to_string(side)) + "-" +
                            std::to_string(channels) + "-" + std::to_string(outputs) + "-" +
                            std::to_string(taps) + "/" + std::to_string(stride),
                        device.properties().is_gpu ? "cuDNN" : "oneDNN",
                        2.0 * static_cast<double>(y.size()) * channels * taps * taps, times, 0);
}

/// A shader takes every third layer, since its kernels are slow to tune.
std::vector<Row> time_layers(const Device& device, std::initializer_list<Role> roles,
                             const char* name, double target) {
  const std::size_t step = device.properties().is_gpu && on_cuda(device, 1) == 0 ? 3 : 1;
  std::vector<Row> rows;
  for (const Role role : roles) {
    for (std::size_t k = step == 1 ? 0 : 1; k < layers.size(); k += step) {
      if (role != of_input || k != 0)
        rows.push_back(time_layer(device, layers[k], role));  // an image needs no gradient
    }
  }
  add_mean(rows, name, device.properties().is_gpu ? on_cuda(device, target) : 0.7);
  return rows;
}

const bool registered =
    register_family("convolution-forward", {"cuda", "vulkan", "webgpu", "cpu"},
                    [](const Device& device) {
                      return time_layers(device, {of_output}, "convolve-mean", 0.85);
                    }) &&
    register_family("convolution-gradients", {"cuda"}, [](const Device& device) {
      return time_layers(device, {of_input, of_weights}, "gradients-mean", 0.7);
    });

}  // namespace
}  // namespace cubist::bench
