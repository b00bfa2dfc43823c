// An elementwise kernel against the speed of memory.

#include "cuda/peer.hpp"
#include "kernels.hpp"

namespace cubist::bench {
namespace {

constexpr std::size_t count = std::size_t{1} << 28;

struct Shape {
  std::string name;
  int width;
  Grid grid;
};

std::vector<Row> time_shapes(const Device& device, const std::vector<Shape>& shapes) {
  const std::vector<float> input = random_floats(count, gelu_input_limit);
  const PeerStream stream(device);
  const PeerCopy theirs(stream, input);
  std::vector<float> result(count);

  const Buffer<float> in = device.upload(input);
  std::vector<Row> rows;
  for (const Shape& shape : shapes) {
    const Buffer<float> out = device.zeros<float>(count);
    const auto ours = [&] {
      launch<gelu>(device, shape.grid, in.vectorized(shape.width), out.vectorized(shape.width));
    };
    ours();
    out.read(result);
    require_gelu(shape.name, input, result);
    rows.push_back(bandwidth_row(shape.name, PeerCopy::name, 2.0 * count * sizeof(float),
                                 time_on_gpu(device, ours, stream, theirs), 0.95));
  }
  return rows;
}

std::vector<Row> time_gelu(const Device& device) {
  return time_shapes(device, {{"gelu", 4, cover(count / 4)}});
}

std::vector<Row> tune_gelu(const Device& device) {
  std::vector<Shape> shapes;
  for (const int width : {4, 8}) {
    for (const int units : {128, 256, 512}) {
      shapes.push_back({"gelu " + std::to_string(units) + "u x" + std::to_string(width),
                        width,
                        {.cubes = count / width / units, .units = units}});
    }
  }
  return time_shapes(device, shapes);
}

const Registration row({.name = "gelu", .backend = "cuda", .run = time_gelu});
const Registration tuning(
    {.name = "gelu-shapes", .backend = "cuda", .run = tune_gelu, .on_request = true});

}  // namespace
}  // namespace cubist::bench
