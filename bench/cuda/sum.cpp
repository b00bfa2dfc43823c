// A reduction against CUB's.

#include <numeric>

#include "cuda/peer.hpp"
#include "cuda/toolkit.hpp"
#include "kernels.hpp"

namespace cubist::bench {
namespace {

struct Shape {
  int units;
  int loads;
  int cubes_per_multiprocessor;  ///< A multiple of 4, so that their sums are whole `Quad`s.
};

std::vector<Row> time_shapes(const Device& device, const std::vector<Shape>& shapes) {
  constexpr int count = 1 << 28;
  const std::vector<float> input = random_floats(count, 1);
  const double exact = std::accumulate(input.begin(), input.end(), 0.0);
  const auto require_sum = [&](std::string_view whose, const std::vector<float>& result) {
    // Rounding adds up to about 0.01, and a single lost element to about 0.5.
    require_close(whose, result, 0.1, [&](std::size_t) { return exact; });
  };

  const PeerStream stream(device);
  const PeerBuffer peer_in(stream, input);
  const PeerBuffer peer_out(stream, 1);
  const auto cub = [&](void* scratch, std::size_t bytes) {
    return cub_sum(scratch, bytes, peer_in.pointer(), peer_out.pointer(), count, stream.get());
  };
  const PeerBuffer scratch(stream, (cub(nullptr, 0) / sizeof(float)) + 1);
  const auto theirs = [&] { cub(scratch.pointer(), scratch.bytes()); };
  theirs();
  require_sum("CUB", peer_out.read());

  const Buffer<float> in = device.upload(input);
  std::vector<Row> rows;
  for (const Shape& shape : shapes) {
    const int cubes = shape.cubes_per_multiprocessor * device.properties().multiprocessors;
    const Buffer<float> sums = device.zeros<float>(cubes);
    const Buffer<float> out = device.zeros<float>(1);
    const auto ours = [&] {
      launch<cube_sums>(device, Grid{.cubes = cubes, .units = shape.units}, in.vectorized(4), sums,
                        shape.loads);
      launch<cube_sums>(device, Grid{.cubes = 1, .units = 512}, sums.vectorized(4), out, 4);
    };
    ours();
    require_sum("Cubist", out.read());
    rows.push_back(bandwidth_row("sum", "CUB", 1.0 * count * sizeof(float),
                                 time_on_gpu(device, ours, stream, theirs), 0.97));
    rows.back().note = std::to_string(shape.units) + " units, " + std::to_string(shape.loads) +
                       " loads, " + std::to_string(cubes) + " cubes";
  }
  return rows;
}

std::vector<Row> time_sum(const Device& device) { return time_shapes(device, {{256, 4, 32}}); }

std::vector<Row> tune_sum(const Device& device) {
  std::vector<Shape> shapes;
  for (const int units : {256, 512}) {
    for (const int loads : {2, 4, 8}) {
      for (const int waves : {1, 4, 16}) shapes.push_back({units, loads, waves * 2048 / units});
    }
  }
  return time_shapes(device, shapes);
}

const Registration row({.name = "sum", .backend = "cuda", .run = time_sum});
const Registration tuning(
    {.name = "sum-shapes", .backend = "cuda", .run = tune_sum, .on_request = true});

}  // namespace
}  // namespace cubist::bench
