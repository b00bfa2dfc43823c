// Blurs a picture, equalises its histogram and writes a PNG, on the best device.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <optional>
#include <string>

#include <CLI/CLI.hpp>

#include "photo/image/image.hpp"
#include "photo/studio.hpp"

namespace photo {
namespace {

void run(const std::optional<std::string>& in_file, const std::filesystem::path& out_file) {
  // So that `photo *.jpg` cannot write over the second photograph.
  if (out_file.extension() != ".png" && out_file.extension() != ".PNG") {
    throw std::runtime_error(out_file.string() + ": the name of the output must end in .png");
  }
  Image image = in_file ? read_image(*in_file) : Image(1920, 1080);

  const Device device = Device::open();
  const Studio studio(device, image.width, image.height);
  const Pixels original = in_file ? device.upload(image.pixels) : studio.render_fractal();
  const Pixels result = device.empty<std::uint32_t>(original.size());
  const auto develop = [&] {
    const auto start = std::chrono::steady_clock::now();
    studio.blur(original, result);
    studio.equalise(result);
    device.sync();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  develop();  // compiles the kernels
  const double seconds = std::min({develop(), develop(), develop()});
  result.read(image.pixels);
  write_png(image, out_file);

  const DeviceStatistics statistics = device.statistics();
  std::printf("device:   %s (%s)\n", device.properties().name.c_str(),
              device.properties().description.c_str());
  if (statistics.kernels_compiled > 0) {
    std::printf("compile:  %.0f ms for %zu kernels\n", statistics.compile_seconds * 1e3,
                statistics.kernels_compiled);
  }
  if (statistics.kernels_loaded > 0) {
    std::printf("load:     %.0f ms for %zu kernels from the disk cache\n",
                statistics.load_seconds * 1e3, statistics.kernels_loaded);
  }
  std::printf("run:      %.3f ms for %zu x %zu pixels, %.1f GB/s\n", seconds * 1e3, image.width,
              image.height, Studio::bytes_per_pixel * result.size() / seconds / 1e9);
  std::printf("wrote:    %s\n", out_file.c_str());
}

}  // namespace
}  // namespace photo

int main(int argc, char** argv) {
  std::optional<std::string> in;
  std::optional<std::string> out;
  CLI::App app("Blurs a picture and equalises its histogram.", "photo");
  app.add_option("IN", in, "A JPEG or a PNG; without one, a fractal goes to fractal.png");
  app.add_option("OUT", out, "The PNG to write; NAME-equalised.png by default");
  CLI11_PARSE(app, argc, argv);
  if (!out)
    out = in ? std::filesystem::path(*in).stem().string() + "-equalised.png" : "fractal.png";
  try {
    photo::run(in, *out);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "photo: %s\n", error.what());
    return 1;
  }
}
