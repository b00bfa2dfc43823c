#pragma once

// Pictures in the host's memory and in files.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <vector>

namespace photo {

struct Image {
  /// Throws if that is more pixels than any camera takes, as a broken file may claim.
  Image(std::size_t columns, std::size_t rows);

  std::size_t width;
  std::size_t height;
  /// Row by row, each with red in its low byte, then green, blue and alpha.
  std::vector<std::uint32_t> pixels;
  /// What the picture's file holds.
  bool has_colour = true;
  bool has_alpha = false;
};

/// Reads a JPEG or a PNG, turned upright and with 8 bits a channel. An error names the file.
Image read_image(const std::filesystem::path& file);

/// Replaces the file in one step, or leaves it as it was. An error names the file.
void write_png(const Image& image, const std::filesystem::path& file);

}  // namespace photo
