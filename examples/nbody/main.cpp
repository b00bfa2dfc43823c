// Two galaxies collide. Writes a picture for each frame, and checks that the physics holds.

#include <array>
#include <cstdio>
#include <exception>
#include <numbers>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "nbody/kernels.hpp"
#include "photo/image/image.hpp"

namespace nbody {
namespace {

struct Options {
  std::size_t stars = 2048;
  int frames = 4;
  int side = 768;
  std::string prefix = "nbody";
};

using HostPoint = std::array<float, 3>;
struct HostStar {
  HostPoint at;
  float mass;
};

struct Sky {
  std::vector<HostStar> stars;
  std::vector<HostPoint> velocities;
};

/// Even stars circle one heavy core, and odd ones the other, whose disc is tilted.
Sky make_galaxies(std::size_t count) {
  constexpr float core_mass = 4, disc_mass = 1;
  std::mt19937 random(1);
  std::uniform_real_distribution<float> share;
  Sky sky;
  for (std::size_t k = 0; k < count; ++k) {
    const float side = k % 2 == 0 ? -1 : 1, tilt = k % 2 == 0 ? 0 : 0.9F;
    const float inside = share(random), angle = 2 * std::numbers::pi_v<float> * share(random);
    const float radius = k < 2 ? 0 : 0.3F + (1.3F * inside);
    const float speed = k < 2 ? 0 : std::sqrt((core_mass + (disc_mass * inside)) / radius);
    const float x = std::cos(angle), y = std::sin(angle);
    const float mass = k < 2 ? core_mass : 2 * disc_mass / static_cast<float>(count);
    const float flat = std::cos(tilt), up = std::sin(tilt);
    sky.stars.push_back(
        {{(3 * side) + (radius * x), (1.2F * side) + (radius * y * flat), radius * y * up}, mass});
    sky.velocities.push_back(
        {(-0.65F * side) - (speed * y), (0.15F * side) + (speed * x * flat), speed * x * up});
  }
  return sky;
}

/// Checks the device's force on a few stars against a double-precision sum on the host.
void check_gravity(const Device& device, const Grid& grid, const std::vector<HostStar>& stars) {
  const Buffer<HostPoint> pulls = device.zeros<HostPoint>(stars.size());
  launch<accelerate>(device, grid, device.upload(stars), pulls, 1.0F);
  const std::vector<HostPoint> found = pulls.read();
  for (std::size_t own = 0; own < stars.size(); own += (stars.size() / 16) + 1) {
    double expected = 0, magnitudes = 0;
    for (const HostStar& other : stars) {
      const auto apart = [&](int axis) { return double{other.at[axis]} - stars[own].at[axis]; };
      const double distance = std::hypot(apart(0), apart(1), apart(2));
      const double pull = other.mass * apart(0) / std::pow((distance * distance) + softening, 1.5);
      expected += pull;
      magnitudes += std::abs(pull);
    }
    if (!(std::abs(found[own][0] - expected) <= 1e-3 * magnitudes)) {
      throw std::runtime_error("star " + std::to_string(own) + " is pulled by " +
                               std::to_string(found[own][0]) + ", not " + std::to_string(expected));
    }
  }
}

/// About the z axis. Gravity conserves it.
double angular_momentum(const Sky& sky) {
  double total = 0;
  for (std::size_t k = 0; k < sky.stars.size(); ++k) {
    const auto& [at, mass] = sky.stars[k];
    total += mass * ((at[0] * sky.velocities[k][1]) - (at[1] * sky.velocities[k][0]));
  }
  return total;
}

void photograph(const Device& device, const Buffer<HostStar>& stars, int side,
                const std::string& file) {
  photo::Image image(side, side);
  const Buffer<std::uint32_t> light = device.zeros<std::uint32_t>(2 * image.pixels.size());
  const Buffer<std::uint32_t> pixels = device.empty<std::uint32_t>(image.pixels.size());
  const float exposure =
      0.0005F * static_cast<float>(pixels.size()) / static_cast<float>(stars.size());
  launch<shine>(device, cover(stars.size()), stars, light, side);
  launch<develop>(device, cover(pixels.size()), light, pixels, exposure);
  pixels.read(image.pixels);
  photo::write_png(image, file);
}

void simulate(const Options& options) {
  constexpr float duration = 6;
  const int steps = std::max(1, 600 / options.frames);  // in a frame
  const float step = duration / static_cast<float>(steps * options.frames);
  const Device device = Device::open();
  const Sky start = make_galaxies(options.stars);
  const Buffer<HostStar> stars = device.upload(start.stars);
  const Buffer<HostPoint> velocities = device.upload(start.velocities);
  const Grid grid{.cubes = (options.stars + cube_size - 1) / cube_size, .units = cube_size};
  check_gravity(device, grid, start.stars);

  double seconds = 0;
  for (int frame = 0; frame < options.frames; ++frame) {
    seconds += device.time([&] {
      for (int k = 0; k < steps; ++k) {
        launch<accelerate>(device, grid, stars, velocities, step);
        launch<drift>(device, grid, stars, velocities, step);
      }
    });
    photograph(device, stars, options.side,
               options.prefix + "-" + std::to_string(1000 + frame).substr(1) + ".png");
  }

  const double kept = angular_momentum({stars.read(), velocities.read()}) / angular_momentum(start);
  const double pairs = std::pow(options.stars, 2) * steps * options.frames;
  std::printf("%s: %.1f billion pairs a second; wrote %s-000.png and %d more\n",
              device.properties().name.c_str(), pairs / seconds / 1e9, options.prefix.c_str(),
              options.frames - 1);
  std::printf("the angular momentum is %.5f of what it was\n", kept);
  if (!(std::abs(kept - 1) < 1e-3)) throw std::runtime_error("it should not have changed");
}

}  // namespace
}  // namespace nbody

int main(int argc, char** argv) {
  nbody::Options options;
  CLI::App app("Collides two galaxies. On a GPU, try --stars 100000 --frames 200.", "nbody");
  app.option_defaults()->always_capture_default();
  app.add_option("--stars", options.stars)->check(CLI::Range(2, 1 << 24));
  app.add_option("--frames", options.frames, "Pictures of the same six seconds")
      ->check(CLI::Range(1, 1000));
  app.add_option("--side", options.side, "Of a picture, in pixels")->check(CLI::Range(16, 8192));
  app.add_option("PREFIX", options.prefix, "The pictures are PREFIX-000.png and so on");
  CLI11_PARSE(app, argc, argv);
  try {
    nbody::simulate(options);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "nbody: %s\n", error.what());
    return 1;
  }
}
