// Renders spheres of glass, metal and clay to a PNG, after checking that energy is conserved.

#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "pathtracer/kernels.hpp"
#include "photo/image/image.hpp"

namespace pathtracer {
namespace {

struct Options {
  unsigned width = 640;
  unsigned samples = 32;
  std::string file = "spheres.png";
};

struct HostSphere {
  std::array<float, 3> centre;
  float radius;
  std::array<float, 3> colour;
  Material material;
};
using Spheres = std::vector<HostSphere>;

Spheres make_spheres() {
  Spheres spheres{{{0, -200, 0}, 200, {0.6F, 0.6F, 0.55F}, matte},
                  {{-2.1F, 1, 1}, 1, {0.8F, 0.25F, 0.15F}, matte},
                  {{0, 1, 0.5F}, 1, {1, 1, 1}, glass},
                  {{2.1F, 1, 1}, 1, {0.9F, 0.75F, 0.5F}, mirror}};
  std::mt19937 random(3);
  const auto share = [&] { return std::uniform_real_distribution<float>()(random); };
  for (int k = 0; k < 14; ++k) {
    const float x = (0.42F * static_cast<float>(k)) - 2.7F;
    const float z = (k % 2 == 0 ? -1.2F : -2.4F) + (0.6F * share());
    spheres.push_back(
        {{x, 0.18F, z}, 0.2F, {share(), share(), share()}, k % 5 == 0 ? mirror : matte});
  }
  return spheres;
}

/// For each pixel, the sum of its samples and their number.
Buffer<float> render(const Device& device, const Scene& scene, unsigned width, unsigned height,
                     unsigned samples) {
  const Buffer<float> sums = device.zeros<float>(std::size_t{4} * width * height);
  for (unsigned done = 0; done < samples; done += 16) {
    launch<trace>(device, cover(width, height), scene, {sums, {height, 4 * width}}, done,
                  std::min(16U, samples - done));
  }
  return sums;
}

/// The white furnace test: under a uniform white sky, white objects of any material are as bright
/// as the sky. Black ones must hide part of it.
void check_in_a_furnace(const Device& device, Spheres spheres) {
  const auto mean_with = [&](float whiteness) {
    for (HostSphere& sphere : spheres) sphere.colour.fill(whiteness);
    const Scene scene{device.upload(spheres), {1, 1, 1}, {1, 1, 1}};
    const std::vector<float> sums = render(device, scene, 64, 36, 4).read();
    double total = 0;
    for (std::size_t k = 0; k < sums.size(); k += 4) total += sums[k] / sums[k + 3];
    return total / (64 * 36);
  };
  const double white = mean_with(1), black = mean_with(0);
  if (white > 0.99 && white <= 1.0001 && black > 0.1 && black < 0.4) return;
  throw std::runtime_error("under a sky of 1, a white scene has a brightness of " +
                           std::to_string(white) + " and a black one of " + std::to_string(black));
}

void run(const Options& options) {
  const Device device = Device::open();
  const Spheres spheres = make_spheres();
  check_in_a_furnace(device, spheres);

  photo::Image image(options.width, options.width * 9 / 16);
  const Scene scene{device.upload(spheres), {1, 0.95F, 0.9F}, {0.3F, 0.55F, 1}};
  Buffer<float> sums;
  const double seconds = device.time(
      [&] { sums = render(device, scene, options.width, image.height, options.samples); });
  const Buffer<std::uint32_t> pixels = device.empty<std::uint32_t>(image.pixels.size());
  launch<develop>(device, cover(pixels.size()), sums, pixels);
  pixels.read(image.pixels);
  photo::write_png(image, options.file);
  std::printf("%s: %.1f million paths a second; wrote %s\n", device.properties().name.c_str(),
              static_cast<double>(pixels.size()) * options.samples / seconds / 1e6,
              options.file.c_str());
}

}  // namespace
}  // namespace pathtracer

int main(int argc, char** argv) {
  pathtracer::Options options;
  CLI::App app("Renders spheres. On a GPU, try --width 3840 --samples 1000.", "pathtracer");
  app.option_defaults()->always_capture_default();
  app.add_option("--width", options.width, "In pixels")->check(CLI::Range(16, 16384));
  app.add_option("--samples", options.samples, "Paths for each pixel")
      ->check(CLI::Range(1, 1 << 20));
  app.add_option("OUT", options.file, "The PNG to write");
  CLI11_PARSE(app, argc, argv);
  try {
    pathtracer::run(options);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "pathtracer: %s\n", error.what());
    return 1;
  }
}
