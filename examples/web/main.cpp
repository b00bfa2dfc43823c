// Writes a web page that runs the photo program's kernels in the visitor's browser.

#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include <cubist/compile.hpp>

#include "photo/kernels.hpp"

namespace {

using namespace photo;

std::vector<CompiledKernel> compile_kernels() {
  const Target browser = target_named("browser");
  const auto words = [] { return placeholder<std::uint32_t>(); };
  const Size any_size{0, 0};
  const CompileOptions unit_for_each_level{.units = levels};
  return {compile<fractal>(browser, {.units = {32, 8}}, any_size, words()),
          compile<blur>(browser, {.units = blur_units}, any_size, words(), words()),
          compile<count_levels>(browser, unit_for_each_level, words(), words()),
          compile<rank_levels>(browser, unit_for_each_level, words(), placeholder<float>()),
          compile<shift_levels>(browser, {.units = 256}, placeholder<float>(), words())};
}

/// The kernels, and the constants that the page needs for their grids.
std::string describe_program() {
  std::string kernels;
  for (const CompiledKernel& kernel : compile_kernels()) {
    kernels += (kernels.empty() ? "" : ",\n") + kernel.json();
  }
  return "{\"tile\": [" + std::to_string(tile_width) + ", " + std::to_string(tile_height) +
         "], \"levels\": " + std::to_string(levels) +
         ", \"pixels_per_histogram\": " + std::to_string(pixels_per_histogram) +
         ", \"kernels\": [\n" + kernels + "]}\n";
}

void write_site(const std::filesystem::path& folder) {
  const std::map<std::string, std::string> files{
#include "page.inc"
      {"program.json", describe_program()}};
  std::filesystem::create_directories(folder);
  for (const auto& [name, text] : files) {
    if (!(std::ofstream(folder / name) << text << std::flush)) {
      throw std::runtime_error("cannot write " + (folder / name).string());
    }
  }
}

}  // namespace

int main(int count, char** arguments) try {
  const std::string folder = count > 1 ? arguments[1] : "photo-site";
  if (count > 2 || folder.starts_with('-')) {
    std::fputs("usage: web [FOLDER]\n", stderr);
    return 2;
  }
  write_site(folder);
  std::printf(
      "Wrote the page to %s. In that folder, run\n"
      "  python3 -m http.server --bind 127.0.0.1\nand open http://127.0.0.1:8000/\n",
      folder.c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "web: %s\n", error.what());
  return 1;
}
